"""Manhattan and QQ plots. Only one point per pixel is drawn, so millions of variants take no longer."""

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grisk_cli.association.summary import Summary
from grisk_cli.data.chromosomes import NUMBERED_AFTER_AUTOSOMES
from grisk_cli.data.texts import index_in
from grisk_cli.errors import counted
from grisk_cli.reports.figures import COLOURS, GREY, new_figure

_EVIDENCE = "\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} P"


def _distinct(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One of the points in each cell of a fine grid."""
    column, row = (
        ((values - values.min()) * (cells / max(np.ptp(values), 1e-9))).astype(int)
        for values, cells in ((x, 900), (y, 300))
    )
    grid = np.full(901 * 301, -1)
    grid[column * 301 + row] = np.arange(len(x))
    return grid[grid >= 0]


def _manhattan(axes: Axes, summary: Summary, evidence: np.ndarray) -> None:
    labels = pa.concat_arrays([chrom for chrom, _ in summary.sites])
    pos = np.concatenate([pos for _, pos in summary.sites]).astype(float)
    order = {name: place for place, name in enumerate(NUMBERED_AFTER_AUTOSOMES)}
    names = sorted(
        labels.unique().to_pylist(), key=lambda name: (not name.isdecimal(), order.get(name, len(order)), name.zfill(9))
    )
    chrom = index_in(labels, pa.array(names))
    placed = (pos > 0).mean() > 0.5
    if not placed:
        pos = np.argsort(np.argsort(chrom, kind="stable")).astype(float)
    low, high = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    np.minimum.at(low, chrom, pos)
    np.maximum.at(high, chrom, pos)
    lengths = high - low + (high - low).sum() / 200 + 1
    starts = np.cumsum(lengths) - lengths
    x = pos if len(names) == 1 else pos + (starts - low)[chrom]
    shown = _distinct(x, evidence)
    unit = 1e6 if len(names) == 1 and placed else 1
    for parity, colour in enumerate((COLOURS[0], GREY)):
        points = shown[chrom[shown] % 2 == parity]
        axes.plot(
            x[points] / unit, evidence[points], ".", color=colour, markersize=4, markeredgewidth=0, rasterized=True
        )
    axes.axhline(-np.log10(5e-8), color=COLOURS[1], linestyle="--", linewidth=0.8)
    if len(names) == 1:
        axes.set_xlabel(f"Position on chromosome {names[0]} (Mb)" if placed else "Variant, in file order")
    else:
        middles, ticks = starts + (high - low) / 2, [0]
        for i in range(1, len(names)):
            ticks += [i] if middles[i] - middles[ticks[-1]] > lengths.sum() / 36 else []
        axes.set_xticks(middles[ticks], [names[i] for i in ticks], fontsize=8)
        axes.set_xlabel("Chromosome")
    axes.set(ylabel=_EVIDENCE, ylim=(0, None), xmargin=0.01)


def _quantiles(axes: Axes, evidence: np.ndarray, inflation: float) -> None:
    observed = np.sort(evidence)[::-1]
    expected = -np.log10((np.arange(len(observed)) + 0.5) / len(observed))
    shown = _distinct(expected, observed)
    axes.plot([0, expected[0]], [0, expected[0]], color=GREY, linewidth=0.8)
    axes.plot(expected[shown], observed[shown], ".", color=COLOURS[0], markersize=4, markeredgewidth=0, rasterized=True)
    axes.text(0.05, 0.95, f"\N{GREEK SMALL LETTER LAMDA} = {inflation:.3f}", transform=axes.transAxes, va="top")
    axes.set(xlabel=f"Expected {_EVIDENCE}", ylabel=f"Observed {_EVIDENCE}", xlim=(0, None), ylim=(0, None))


def scan_figure(summary: Summary, trait: str) -> Figure:
    evidence = np.concatenate(summary.evidence)
    figure = new_figure(11, 3.6)
    left, right = figure.subplots(1, 2, width_ratios=[2.6, 1])
    _manhattan(left, summary, evidence)
    _quantiles(right, evidence, summary.inflation())
    left.set_title(f"Trait {trait}, {counted(len(evidence), 'variant')}", loc="left")
    return figure
