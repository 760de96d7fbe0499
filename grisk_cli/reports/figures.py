"""The look of every plot, and writing one to a file."""

import io
import os
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from grisk_cli.runtime.files import Path, write_bytes

# Okabe and Ito's colours. Lines also differ in dashes, so that no plot needs colour vision.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#999999"
_DASHES = ("-", (0, (5, 2)), (0, (1, 1)), (0, (6, 2, 1, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (10, 3)), (0, (2, 3)))
_NO_TIME: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names are text
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "pdf.fonttype": 42,
    "svg.hashsalt": "grisk",
}


def new_figure(width: float, height: float) -> Figure:
    matplotlib.rcParams.update(_STYLE)
    return Figure((width, height), layout="constrained")


def line_style(number: int) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": _DASHES[(number + number // len(COLOURS)) % len(_DASHES)],
    }


def render(figure: Figure, kind: str, dpi: int = 200) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=_NO_TIME[kind])
    return buffer.getvalue()


def write_figure(path: Path, figure: Figure) -> None:
    """PNG, SVG or PDF, by the file's extension."""
    write_bytes(path, render(figure, os.path.splitext(path)[1][1:].lower()))


def size_axis(axes: Axes, sizes: list[int]) -> None:
    axes.set_xlabel("Variants in the model")
    if max(sizes) > 300 * min(sizes):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
