"""A chunk of whole lines, as columns.

Arrow parses it. One that is not regular (ragged, commented or wrong) is split line by line, which also names the line
at fault.
"""

import io
import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from grisk_cli.data.texts import as_mask
from grisk_cli.errors import GriskError
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows
from grisk_cli.formats.text.dialect import (
    WHITESPACE,
    Dialect,
    is_comment,
    squeezed,
)

_EMPTY_CELLS = (b"\t\t", b"\t\n", b"\t\r", b"\n\t")  # if tabs are the delimiter


def lines_of(data: bytes) -> list[str]:
    return list(io.StringIO(data.decode("utf-8-sig"), newline=None))


def _shifts(line: str, words: list[str]) -> bool:
    """Whether an empty cell between tabs is made up for by a space within another."""
    cells = [cell.strip() for cell in line.split("\t")]
    return 1 < sum(map(bool, cells)) < len(cells) == len(words) and all(words)


@dataclass(frozen=True)
class ChunkParser:
    source: str
    names: list[str]
    dialect: Dialect
    has_header: bool
    fixed: bool  # cells after the named ones are ignored

    def parse(self, before: int, data: bytes, text: Collection[int], numeric: Collection[int]) -> Rows:
        wanted = sorted({*text, *numeric})
        columns = self._parse_regular(data, wanted, set(numeric) - set(text))
        if columns is None and numeric:
            columns = self._parse_regular(data, wanted, set())
        if columns is None:
            cells = [cells for _, cells in self._split(before, data)]
            columns = [pa.array([row[place] for row in cells], pa.string()) for place in wanted]

        def line_of(row: int) -> int:
            return next(itertools.islice(self._split(before, data), row, None))[0]

        return Rows(self.source, self.names, dict(zip(wanted, columns, strict=True)), line_of, self.dialect.delimiter)

    def _parse_regular(self, data: bytes, wanted: list[int], numeric: set[int]) -> list[pa.Array] | None:
        """Arrow's reading of a chunk, unless `_split` would read it otherwise."""
        delimiter, spaced = self.dialect.delimiter, b" " in data
        if delimiter == WHITESPACE:
            mixed = spaced and b"\t" in data
            if mixed and not self.fixed and any(gap in data for gap in _EMPTY_CELLS):
                return None
            data, delimiter = data.replace(b"\t", b" ") if mixed else data, " " if spaced else "\t"
            size, data = len(data), squeezed(data, delimiter)
            if self.dialect.quoted and (mixed or len(data) < size):  # the spaces may be a cell's own
                return None
        names = [str(place) for place in range(len(self.names))]
        types = {names[place]: pa.float64() if place in numeric else pa.string() for place in wanted}
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(use_threads=False, column_names=names, block_size=min(len(data) + 1, 1 << 30)),
                csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char='"' if self.dialect.quoted else False,
                    newlines_in_values=self.dialect.quoted,
                ),
                csv.ConvertOptions(include_columns=list(types), column_types=types, null_values=MISSING_WORDS),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        if spaced and delimiter != " ":
            columns = [pc.utf8_trim_whitespace(column) if column.type == pa.string() else column for column in columns]
        return None if self._has_row_to_skip(wanted, columns) else columns

    def _has_row_to_skip(self, wanted: list[int], columns: list[pa.Array]) -> bool:
        """Whether a row may be empty, or a repeat of the header from joined files."""
        suspect = np.ones(len(columns[0]), bool)
        for place, column in zip(wanted, columns, strict=True):
            textual = column.type == pa.string()
            suspect &= as_mask(
                pc.or_(pc.equal(column, ""), pc.equal(column, self.names[place])) if textual else column.is_null()
            )
            if not suspect.any():
                return False
        return True

    def _split(self, before: int, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells."""
        lines, width = lines_of(data), len(self.names)
        for number, cells in self.dialect.rows(lines):
            if not any(cells) or (self.has_header and cells == self.names):
                continue
            if len(cells) == width or (len(cells) > width and (self.fixed or not any(cells[width:]))):
                if self.dialect.delimiter == WHITESPACE and not self.fixed and _shifts(lines[number - 1], cells):
                    raise GriskError(
                        f"{self.source}, line {before + number}: its tabs and its spaces give different columns; "
                        "use tabs alone between cells, in the header too"
                    )
                yield before + number, cells
            elif not is_comment(lines[number - 1]):
                cut = len(cells) < width and not lines[number - 1].endswith("\n")
                cause = (
                    "the table is cut off, or the command that wrote it failed" if cut else "mend or remove the line"
                )
                if len(lines) > 2 and all(len(row) == width + 1 for _, row in self.dialect.rows(lines[:40])):
                    cause = "so have the next rows, as if a column had no name; name it, or leave out any row numbers"
                raise GriskError(
                    f"{self.source}, line {before + number}: {len(cells)} fields where {width} are expected; {cause}"
                )
