"""Plots of how a model was chosen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from grisk_cli.reports.cells import short
from grisk_cli.reports.figures import GREY, line_style, new_figure, size_axis


def steps_figure(steps: Sequence[dict[str, Any]], depth: int) -> Figure:
    """Forward ROC's training and held-out AUC by step."""
    figure = new_figure(5.5, 4.2)
    axes = figure.subplots()
    for number, (column, label, marker) in enumerate((("CV_AUC", "Held out", "o"), ("TRAIN_AUC", "Training", "s"))):
        if not np.isnan(steps[0][column]):
            axes.plot(
                [0.5, *(step[column] for step in steps)], marker=marker, markersize=4, label=label, **line_style(number)
            )
    axes.axvline(depth, color=GREY, linewidth=0.8, label=f"The model: {depth} step{'s' * (depth > 1)}")
    axes.set_xticks(
        range(len(steps) + 1),
        ["0", *(f"{step['STEP']}: {short(step['ID'])}" for step in steps)],
        rotation=40,
        ha="right",
        fontsize=8,
    )
    axes.set(xlabel="Step, and what it splits on", ylabel="AUC")
    axes.legend()
    return figure


def tuning_figure(curve: Sequence[dict[str, Any]], chosen: dict[str, Any]) -> Figure:
    """Each method's held-out accuracy by size, with one standard error."""
    figure = new_figure(6.4, 4)
    axes = figure.subplots()
    measure = "CV_AUC" if "CV_AUC" in chosen else "CV_R"
    for number, method in enumerate(dict.fromkeys(row["METHOD"] for row in curve)):
        x, y, error = np.array(
            [(row["VARIANTS"], row[measure], row["CV_SE"]) for row in curve if row["METHOD"] == method]
        ).T
        style = line_style(number) | ({"linestyle": "none", "markersize": 6} if len(x) == 1 else {"markersize": 3})
        axes.errorbar(x * 1.03**number, y, error, marker="Dso^vP*"[number % 7], elinewidth=0.6, label=method, **style)
    axes.errorbar(
        chosen["VARIANTS"],
        chosen[measure],
        chosen["CV_SE"],
        fmt="o",
        color="black",
        markersize=11,
        fillstyle="none",
        elinewidth=0.6,
        label="chosen",
    )
    size_axis(axes, [row["VARIANTS"] for row in (*curve, chosen)])
    axes.set_ylabel("Held-out AUC" if measure == "CV_AUC" else "Held-out correlation")
    axes.set_title(f"Chosen: {chosen['METHOD']} with {chosen['VARIANTS']:,} variants", loc="left")
    figure.legend(loc="outside right center")
    return figure
