"""Manhattan and QQ plots. Only one point per pixel is drawn, so millions of variants take no longer."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grisk_cli.association.summary import GENOME_WIDE, Summary
from grisk_cli.data.chromosomes import NUMBERED_AFTER_AUTOSOMES
from grisk_cli.data.texts import index_in, is_among
from grisk_cli.errors import counted
from grisk_cli.reports.cells import short
from grisk_cli.reports.figures import COLOURS, GREY, new_figure

_UNPLACED = "unplaced"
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


def _label_hits(axes: Axes, hits: list[tuple[int, str]], x: np.ndarray, evidence: np.ndarray) -> None:
    """The best of each peak, where there is room."""
    labelled, width, height = list[int](), np.ptp(x), evidence.max()
    for row, name in sorted(hits, key=lambda hit: -evidence[hit[0]]):
        apart, below = np.abs(x[labelled] - x[row]), evidence[labelled] - evidence[row]
        if len(labelled) < 12 and not ((apart <= width / 100) | ((apart < width / 9) & (below < height / 16))).any():
            axes.annotate(
                short(name), (x[row], evidence[row]), (0, 3), textcoords="offset points", ha="center", fontsize=7
            )
            labelled.append(row)


def _manhattan(axes: Axes, summary: Summary, evidence: np.ndarray) -> None:
    labels = pa.concat_arrays([chrom for chrom, _ in summary.sites])
    pos = np.concatenate([pos for _, pos in summary.sites]).astype(float)
    placed = (known := (pos > 0) & ~is_among(labels, ["0"])).mean() > 0.5
    if placed and not known.all():
        labels = pc.if_else(known, labels, _UNPLACED)
        pos[~known] = np.linspace(1, np.ptp(pos[known]) * min(len(labels.unique()) / 40, 1) + 2, (~known).sum())
    order = {name: place for place, name in enumerate(NUMBERED_AFTER_AUTOSOMES)}
    names = sorted(
        labels.unique().to_pylist(),
        key=lambda name: (name == _UNPLACED, not name.isdecimal(), order.get(name, len(order)), name.zfill(9)),
    )
    chrom = index_in(labels, pa.array(names))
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
    axes.axhline(GENOME_WIDE, color=COLOURS[1], linestyle="--", linewidth=0.8)
    _label_hits(axes, summary.hits, x / unit, evidence)
    if len(names) == 1:
        axes.set_xlabel(f"Position on chromosome {names[0]} (Mb)" if placed else "Variant, in file order")
    else:
        middles, ticks = starts + (high - low) / 2, [0]
        for i in range(1, len(names)):
            ticks += [i] if middles[i] - middles[ticks[-1]] > lengths.sum() / 36 else []
        if names[-1] == _UNPLACED:
            ticks = [i for i in ticks if middles[-1] - middles[i] > lengths.sum() / 16] + [len(names) - 1]
            axes.axvline(starts[-1] - (high - low).sum() / 400, color=GREY, linewidth=0.6)
        axes.set_xticks(middles[ticks], [names[i] for i in ticks], fontsize=8)
        axes.set_xlabel("Chromosome")
    axes.set(ylabel=_EVIDENCE, ylim=(0, 1.1 * max(evidence.max(), GENOME_WIDE)), xmargin=0.01)


def _quantiles(axes: Axes, evidence: np.ndarray, inflation: float) -> None:
    from scipy.special import betaincinv

    ranks = np.unique(np.geomspace(1, len(evidence), 200).round())
    band = -np.log10(betaincinv(ranks, len(evidence) + 1 - ranks, np.array([[0.025], [0.975]])))
    axes.fill_between(-np.log10((ranks - 0.5) / len(evidence)), *band, color=GREY, alpha=0.25, linewidth=0)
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
