"""The plot of principal components."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from grisk_cli.population.pca import Components
from grisk_cli.reports.figures import COLOURS, new_figure


def components_figure(components: Components) -> Figure:
    """PC1 against PC2 and PC3 against PC4, as far as there are any, and each one's share of the variance."""
    count, shares = len(components.scores), 100 * components.variances
    pairs = [(0, 1), (2, 3) if count > 3 else (0, 2)][: 1 + (count > 2)]
    figure = new_figure(3.5 * (len(pairs) + 1), 3.8)
    *panels, scree = figure.subplots(1, len(pairs) + 1)
    sets = [(components.scores, COLOURS[0], "o", "These people")]
    if components.reference is not None:
        sets.append((components.reference, COLOURS[5], "x", "The reference"))
    sets.sort(key=lambda one: -one[0].shape[1])  # the fewer on top
    for axes, pair in zip(panels, pairs, strict=True):
        for scores, colour, marker, label in sets:
            points = scores[list(pair)] if count > 1 else [scores[0], np.arange(1, scores.shape[1] + 1)]
            size = float(np.clip(150 / scores.shape[1] ** 0.5, 1.5, 30))
            name = f"{label} ({scores.shape[1]:,})" if axes is panels[0] else None
            axes.scatter(
                *points,
                s=size,
                c=colour,
                marker=marker,
                linewidths=0.6 * (marker == "x"),
                alpha=0.7,
                label=name,
                rasterized=True,
            )
        names = [
            f"PC{number + 1} ({shares[number]:.2g}%)" if number < count else "Row in the fileset" for number in pair
        ]
        axes.set(xlabel=names[0], ylabel=names[1])
        axes.locator_params(nbins=5)
    for real, face, label in ((True, COLOURS[1], "Shows ancestry"), (False, "white", "May be noise")):
        if len(numbers := np.flatnonzero(components.real == real)):
            scree.bar(numbers + 1, shares[numbers], color=face, edgecolor=COLOURS[1], label=label)
    scree.set(xlabel="Component", ylabel="Share of the variance (%)")
    scree.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside lower center", ncols=4, handlelength=1.5)
    return figure
