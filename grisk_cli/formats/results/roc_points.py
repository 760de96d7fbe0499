"""The table of points on ROC curves."""

from collections.abc import Iterable, Iterator

from grisk_cli.data.texts import repeated
from grisk_cli.formats.text.writing import format_header, format_rows
from grisk_cli.stats.roc import Roc


def roc_table(curves: Iterable[tuple[str, Roc, str | None]], grouped: bool) -> Iterator[bytes]:
    """From each curve's name, points and group."""
    yield format_header(["MODEL", "THRESHOLD", "SENSITIVITY", "SPECIFICITY", *["GROUP"] * grouped])
    for name, roc, group in curves:
        points = roc.points()
        groups = [] if group is None else [repeated(group, len(points[0]))]
        yield format_rows([repeated(name, len(points[0])), *points, *groups])
