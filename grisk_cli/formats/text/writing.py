"""The one writer of tables: tabs, a header, NA for missing, and floats that read back exactly."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.texts import text_buffers
from grisk_cli.formats.text.streams import write_text
from grisk_cli.runtime.files import Path
from grisk_cli.runtime.parallel import ordered_map, spans

_CELLS_AT_A_TIME = 200_000


def _as_text(column: Any) -> pa.Array:
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        column = pa.array(column + 0.0, mask=np.isnan(column))  # the sum turns -0 into 0
    return (column if isinstance(column, pa.Array) else pa.array(column)).cast(pa.string())


def format_rows(columns: Iterable[Any]) -> bytes:
    """Lines from numpy or Arrow columns."""
    *others, last = map(_as_text, columns)
    ended = pc.binary_join_element_wise(last, "", "\n", null_handling="replace", null_replacement="NA")
    lines = pc.binary_join_element_wise(*others, ended, "\t", null_handling="replace", null_replacement="NA")
    offsets, data = text_buffers(lines)
    return data[: offsets[-1]].tobytes()


def format_header(names: Iterable[str], notes: Mapping[str, object] | None = None) -> bytes:
    """The column names, below any #key=value lines. No value can add a line or a column."""
    lines = [f"#{key}={' '.join(str(value).split())}" for key, value in (notes or {}).items()]
    return "\n".join([*lines, "\t".join(" ".join(name.split()) for name in names), ""]).encode(errors="replace")


def write_table(path: Path, columns: Mapping[str, Any], notes: Mapping[str, object] | None = None) -> None:
    parts = spans(len(next(iter(columns.values()))), _CELLS_AT_A_TIME // len(columns))
    blocks = ordered_map(lambda part: format_rows(column[part] for column in columns.values()), parts)
    write_text(path, itertools.chain([format_header(columns, notes)], blocks))


def record_columns(records: list[dict[str, Any]], names: Iterable[str] | None = None) -> dict[str, pa.Array]:
    """The columns of a small table's rows. None and NaN are missing."""
    columns = {name: [record.get(name) for record in records] for name in names or records[0]}
    return {
        name: pa.array([None if cell is None or cell != cell else str(cell) for cell in cells], pa.string())
        for name, cells in columns.items()
    }


def write_records(path: Path, records: list[dict[str, Any]]) -> None:
    """Measures, to seven significant digits. Cut points keep all of theirs, so that they divide people as stated."""

    def rounded(name: str, cell: Any) -> Any:
        return float(f"{cell:.7g}") if isinstance(cell, float) and name not in ("THRESHOLD", "FROM", "TO") else cell

    write_table(path, record_columns([{name: rounded(name, cell) for name, cell in row.items()} for row in records]))
