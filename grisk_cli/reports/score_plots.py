"""Plots of scores against a trait. Each function draws one panel."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from grisk_cli.data.frames import Row
from grisk_cli.evaluation.quantiles import deciles
from grisk_cli.evaluation.ranking import best_rows, curves, headline, labelled
from grisk_cli.evaluation.results import Results
from grisk_cli.reports.cells import short
from grisk_cli.reports.figures import COLOURS, GREY, line_style, new_figure, size_axis
from grisk_cli.stats.roc import Z_95
from grisk_cli.stats.units import standard_deviation

MOST_LINES = 7


def leading_rows(rows: list[Row]) -> list[Row]:
    """The few rows that a plot has room for, best first."""
    usable = [row for row in best_rows(rows) if not np.isnan(row[headline(row)])]
    return sorted(usable, key=lambda row: -row[headline(row)])[:MOST_LINES]


def draw_sizes(axes: Axes, rows: list[Row]) -> None:
    """AUC, or R2, against the number of variants."""
    nested, measure = dict(list(curves(rows).items())[:MOST_LINES]), headline(rows[0])
    lines, labels = list[Artist](), []
    for number, (name, sizes) in enumerate(nested.items()):
        x, y, style = [row["VARIANTS"] for row in sizes], [row[measure] for row in sizes], line_style(number)
        lines += axes.plot(x, y, linewidth=1.4, **style)
        peak = best_rows(sizes)[0]
        axes.plot(peak["VARIANTS"], peak[measure], "o", color=style["color"], markersize=5)
        labels.append(f"{short(name)}: {peak[measure]:.3f} at {peak['VARIANTS']:,}")
        if len(nested) == 1 and measure == "AUC":
            low, high = ([row[end] for row in sizes] for end in ("AUC_LO", "AUC_HI"))
            lines.append(axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0))
            labels.append("95% interval")
    size_axis(axes, [row["VARIANTS"] for sizes in nested.values() for row in sizes])
    axes.set_ylabel(measure)
    axes.legend(lines, labels, loc="best")


def draw_rocs(axes: Axes, results: Results) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    groups, lines, labels, shown = list(results.groups()), list[Artist](), [], 0
    for group, own in groups:
        names = [row["MODEL"] for row in leading_rows(own.rows)][
            : max(1, (3 if own.covariates else MOST_LINES) // len(groups))
        ]
        shown += len(names)
        for name, roc in own.roc_curves(names):
            _, sensitivity, specificity = roc.points()
            lines += axes.plot(1 - specificity, sensitivity, linewidth=1.4, **line_style(len(lines)))
            labels.append(f"{short(labelled(name, group))}: AUC {roc.area():.3f}")
    title = f"The best {shown} of {total}" if shown < (total := len(best_rows(results.rows))) else None
    axes.legend(lines, labels, loc="lower right", title=title, fontsize=8)
    axes.set(
        xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01), aspect="equal"
    )


def draw_means(axes: Axes, results: Results) -> None:
    """A quantity's mean, with its 95% interval, in each tenth of the score."""
    shown, lines, groups = leading_rows(results.rows), [], dict(results.groups())
    for number, row in enumerate(shown):
        score, outcome = results.scores.paired(row["MODEL"], groups[row.get("GROUP")].trait)
        points = [
            (tenth, outcome[members].mean(), Z_95 * standard_deviation(outcome) / members.sum() ** 0.5)
            for tenth, members in deciles(score)
        ]
        x, y, error = np.array(points).T
        lines.append(
            axes.errorbar(x + 0.06 * number, y, error, marker="o", markersize=4, elinewidth=0.8, **line_style(number))
        )
    axes.legend(
        lines,
        [f"{short(labelled(row['MODEL'], row.get('GROUP')))}: R {row['R']:.3f}" for row in shown],
        loc="upper left",
    )
    axes.set(xlabel="Decile of the score", ylabel=f"Mean {short(results.trait.name)}", xticks=range(1, 11))


def draw_distributions(axes: Axes, score: np.ndarray, outcome: np.ndarray) -> None:
    distinct = np.unique(score)
    edges = np.linspace(score.min(), score.max(), int(np.clip(len(score) ** 0.5 / 2, 5, 40)) + 1)
    if 1 < len(distinct) <= 60 and (distinct == distinct.round()).all() and np.ptp(distinct) < 100:  # allele counts
        edges = np.arange(distinct[0] - 0.5, distinct[-1] + 1)
    for number, (label, value) in enumerate((("Controls", 0), ("Cases", 1))):
        axes.stairs(
            np.histogram(score[outcome == value], edges, density=True)[0],
            edges,
            label=label,
            linewidth=1.4,
            **line_style(number),
        )
    axes.set(xlabel="Score", ylabel="Density", ymargin=0.3, ylim=(0, None))
    axes.legend(loc="upper left", ncols=2)


def draw_odds_ratios(axes: Axes, rows: list[Row]) -> None:
    """From a score's rows of quantiles."""
    tenths = [row for row in rows if row["QUANTILE"].startswith("decile")]
    x = [int(row["QUANTILE"].partition("_")[2]) for row in tenths]
    ratio, low, high = (np.array([row[name] for row in tenths]) for name in ("OR", "OR_LO", "OR_HI"))
    axes.axhline(1, color=GREY, linewidth=0.8)
    axes.errorbar(x, ratio, [ratio - low, high - ratio], fmt="o", color=COLOURS[0], markersize=4, elinewidth=0.8)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:.3g}"))
    against = tenths[0]["AGAINST"].replace("_", " ")
    axes.set(xlabel="Decile of the score", ylabel=f"Odds ratio against {against}", xticks=range(1, 11))


def draw_calibration(axes: Axes, chance: np.ndarray, outcome: np.ndarray, label: str) -> None:
    """The share of cases, with Wilson's interval, against the mean probability in each tenth."""
    x, y, people = np.array(
        [(chance[members].mean(), outcome[members].mean(), members.sum()) for _, members in deciles(chance)]
    ).T
    pull = Z_95**2 / people
    centre, margin = (y + pull / 2) / (1 + pull), np.sqrt(pull * y * (1 - y) + pull**2 / 4) / (1 + pull)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axes.errorbar(
        x,
        y,
        np.abs([y - centre + margin, centre + margin - y]),
        fmt="o",
        color=COLOURS[0],
        markersize=4,
        elinewidth=0.8,
    )
    top = min(1.0, 1.05 * max(x.max(), (centre + margin).max()))
    axes.set(xlabel=label, ylabel="Observed share of cases", xlim=(0, top), ylim=(0, top))


def evaluation_figure(results: Results) -> Figure:
    """The curve over sizes for nested scores; else ROC curves, or a quantity's means."""
    rows, trait = results.rows, results.trait
    figure = new_figure(5.5, 4) if curves(rows) or not trait.binary else new_figure(4.6, 4.6)
    if curves(rows):
        draw_sizes(figure.subplots(), rows)
    else:
        (draw_rocs if trait.binary else draw_means)(figure.subplots(), results)
    return figure
