"""The one reader for delimited text.

Text is cut into chunks of whole lines, which Arrow parses in the thread pool. A chunk that is not
regular (ragged, commented or wrong) is split line by line, which also names the line at fault.
"""

import io
import itertools
import logging
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from grisk_cli.data.texts import as_mask
from grisk_cli.errors import EmptyFileError, GriskError, counted, suggestion
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows
from grisk_cli.formats.text.dialect import (
    WHITESPACE,
    Dialect,
    HeaderTest,
    column_key,
    find_header,
    headerless_dialect,
    is_blank,
    is_comment,
    squeezed,
)
from grisk_cli.formats.text.streams import open_input, reading_errors
from grisk_cli.runtime.files import STANDARD, Path, display_name
from grisk_cli.runtime.parallel import ordered_map, settings

log = logging.getLogger(__name__)

Result = TypeVar("Result")
_HEAD_ROWS = 40
_LONGEST_LINE = 1 << 21


def _lines(data: bytes) -> list[str]:
    return list(io.StringIO(data.decode("utf-8-sig"), newline=None))


class TextTable:
    """A table whose first lines have been read. Its rows can be read once.

    `is_header` recognises the header from its column keys; if no line passes, the table has none.
    `fixed` instead names the columns of a PLINK file: split on whitespace, never quoted, extras ignored.
    """

    def __init__(self, path: Path, is_header: HeaderTest = lambda keys: False, fixed: list[str] | None = None) -> None:
        self.source, self._fixed = display_name(path), fixed is not None
        self._stream, self._is_ours, self._stated_rows = open_input(path), False, -1
        with reading_errors(self.source):
            self._head = self._read_head()
        if all(map(is_blank, self._head)):
            hint = "; if a command feeds it, that command has failed" if path == STANDARD else ""
            raise EmptyFileError(f"{self.source} is empty{hint}")
        header = None if fixed else find_header(self._head, is_header)
        self.has_header = header is not None
        if fixed:
            self._start, self._dialect, self.names = 0, Dialect(), fixed
        elif header:
            self._start, self._dialect = header[0] + 1, header[1]
            self.names = self._header_names()
        else:
            self._dialect, width = headerless_dialect(self._head)
            self._start = next((at for at, line in enumerate(self._head) if not is_comment(line)), 0)
            self.names = [f"column {place + 1}" for place in range(width)]
        self._keys = [column_key(name) for name in self.names]

    def _read_head(self) -> list[str]:
        head, rows = b"", 0
        while rows < _HEAD_ROWS and len(head) < 1 << 22 and (line := self._rest_of_line()):
            head += line
            rows += not line.startswith(b"#") and bool(line.strip())
        return _lines(head)

    def _rest_of_line(self) -> bytes:
        """Up to the next line feed, which is the whole file where lines end in CR alone."""
        parts = [self._stream.readline(_LONGEST_LINE)]
        while len(parts[-1]) == _LONGEST_LINE and not parts[-1].endswith(b"\n"):
            self._refuse_long_lines(parts[-1])
            parts.append(self._stream.readline(_LONGEST_LINE))
        return b"".join(parts)

    def _refuse_long_lines(self, data: bytes) -> None:
        for start in range(0, len(data) - _LONGEST_LINE + 1, _LONGEST_LINE // 4):
            if all(data.find(ending, start, start + _LONGEST_LINE) < 0 for ending in (b"\n", b"\r")):
                raise GriskError(
                    f"{self.source} has a line of over 2 MB, which is the limit; put each row on its own line"
                )

    def require_whole(self, rows: int = -1) -> None:
        """For a table that grisk wrote: it must end in a newline, and have the rows that its header states."""
        self._is_ours, self._stated_rows = True, rows

    def _check_rows(self, count: int) -> None:
        if self._stated_rows not in (-1, count):
            cause = "it is cut off, or rows were removed" if count < self._stated_rows else "rows were added"
            raise GriskError(
                f"{self.source} has {counted(count, 'row')} and its header states {self._stated_rows:,}: {cause}; "
                "write or copy it again"
            )

    def _header_names(self) -> list[str]:
        names = [" ".join(name.split()) for name in self._dialect.split(self._head[self._start - 1])]
        sample = self.sample()
        if len(sample) > 1 and all(len(cells) == len(names) + 1 for cells in sample):
            ends_in_delimiter = not any(cells[-1] for cells in sample)
            if ends_in_delimiter or self._dialect.quoted:  # or else it is R's row names
                return [*names, ""] if ends_in_delimiter else ["", *names]
        return names

    @property
    def is_tabbed(self) -> bool:
        return self._dialect.delimiter == "\t"

    def sample(self) -> list[list[str]]:
        """The cells of the first rows."""
        return [self._dialect.split(line) for line in self._head[self._start :] if not is_blank(line)]

    def notes(self) -> list[str]:
        """The comment lines above the table, without their # and any padding from a spreadsheet."""
        lines = [line for line in self._head[: self._start] if is_comment(line)]
        cells = (self._dialect.split(line)[0] if line.startswith('"') else line for line in lines)
        return [cell.lstrip("#").strip().rstrip("\t,;") for cell in cells]

    def skip_titles(self) -> None:
        """Pass over the lines above a headerless table that are not as wide as its rows."""
        titles = list(itertools.takewhile(self._is_title, self._head[self._start :]))
        self._start += len(titles)
        for title in (title.strip() for title in titles if not is_blank(title) and not is_comment(title)):
            log.warning(f"{self.source}: skipped the line {title[:60]!r} above the table")

    def _is_title(self, line: str) -> bool:
        cells = self._dialect.split(line)
        return (
            len(cells) < len(self.names)
            or any(cells[len(self.names) :])
            or (len(self.names) > 1 and not any(cells[1:]))
        )

    def _pass_row(self) -> None:
        self._start = next(at for at in range(self._start, len(self._head)) if not is_blank(self._head[at])) + 1

    def take_header(self) -> None:
        """Read the first row as the header after all."""
        self._pass_row()
        self.has_header, self.names = True, self._header_names()
        self._keys = [column_key(name) for name in self.names]

    def take_types(self) -> list[str] | None:
        """The line of column types below a .sample's header, which is then no longer a row; None if there is none."""
        first = self.sample()[:1]
        if not self.has_header or not first or first[0][0] != "0" or not set(first[0]) <= {*"0DCPB", ""}:
            return None
        self._pass_row()
        return first[0]

    def rename(self, place: int, name: str) -> None:
        self.names[place], self._keys[place] = name, column_key(name)

    def find(self, *names: str) -> int | None:
        """The place of the first of these columns that the table has."""
        for key in map(column_key, names):
            if self._keys.count(key) > 1:
                exact = [place for place, name in enumerate(self.names) if name in names]
                if len(exact) != 1:
                    raise GriskError(
                        f"{self.source} has several columns named {self.names[self._keys.index(key)]}; rename one"
                    )
                return exact[0]
            if key in self._keys:
                return self._keys.index(key)
        return None

    def place(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            raise GriskError(f"{self.source} has no column {name}; {suggestion(name, filter(None, self.names))}")
        return found

    def map(
        self, convert: Callable[[Rows], Result], text: Collection[int], numeric: Collection[int] = ()
    ) -> Iterator[Result]:
        """Convert each chunk's rows, in threads. `numeric` columns are parsed sooner, but cannot be read as text."""

        def run(chunk: tuple[int, bytes]) -> tuple[int, Result]:
            rows = self._parse(*chunk, text, numeric)
            return len(rows), convert(rows)

        with self._stream, reading_errors(self.source):
            count = 0
            for size, result in ordered_map(run, self._chunks(settings.text_bytes)):
                count += size
                yield result
            self._check_rows(count)

    def read(self, text: Collection[int]) -> Rows:
        """All the rows at once."""
        with self._stream, reading_errors(self.source):
            rows = self._parse(*next(self._chunks(-1)), text, ())
        self._check_rows(len(rows))
        return rows

    def words(self) -> pa.Array:
        """Every cell of a headerless list, however its lines are filled."""
        with self._stream, reading_errors(self.source):
            text = next(self._chunks(-1))[1].decode().replace(self._dialect.delimiter, " ")
        return pc.ascii_trim(pa.array(text.split(), pa.string()), '",;')

    def _chunks(self, size: int) -> Iterator[tuple[int, bytes]]:
        """The number of lines before each chunk, and its text."""
        before = self._start
        data = "".join(self._head[before:]).encode() + self._stream.read(size) + self._rest_of_line()
        while True:
            self._refuse_long_lines(data)
            if self._is_ours and not (data or self._head[-1].encode()).endswith((b"\n", b"\r")):
                raise GriskError(
                    f"{self.source} lacks its final newline: the table is cut off, or the command that wrote it failed"
                )
            yield before, data
            before += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            if not (data := self._stream.read(size) + self._rest_of_line()):
                return

    def _parse(self, before: int, data: bytes, text: Collection[int], numeric: Collection[int]) -> Rows:
        wanted = sorted({*text, *numeric})
        columns = self._parse_regular(data, wanted, set(numeric) - set(text))
        if columns is None and numeric:
            columns = self._parse_regular(data, wanted, set())
        if columns is None:
            cells = [cells for _, cells in self._split(before, data)]
            columns = [pa.array([row[place] for row in cells], pa.string()) for place in wanted]

        def line_of(row: int) -> int:
            return next(itertools.islice(self._split(before, data), row, None))[0]

        return Rows(self.source, self.names, dict(zip(wanted, columns, strict=True)), line_of, self._dialect.delimiter)

    def _parse_regular(self, data: bytes, wanted: list[int], numeric: set[int]) -> list[pa.Array] | None:
        """Arrow's reading of a chunk, unless `_split` would read it otherwise."""
        delimiter, spaced = self._dialect.delimiter, b" " in data
        if delimiter == WHITESPACE:
            mixed = spaced and b"\t" in data
            data, delimiter = data.replace(b"\t", b" ") if mixed else data, " " if spaced else "\t"
            size, data = len(data), squeezed(data, delimiter)
            if self._dialect.quoted and (mixed or len(data) < size):  # the spaces may be a cell's own
                return None
        names = [str(place) for place in range(len(self.names))]
        types = {names[place]: pa.float64() if place in numeric else pa.string() for place in wanted}
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(use_threads=False, column_names=names, block_size=min(len(data) + 1, 1 << 30)),
                csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char='"' if self._dialect.quoted else False,
                    newlines_in_values=self._dialect.quoted,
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
        lines, width = _lines(data), len(self.names)
        for number, cells in self._dialect.rows(lines):
            if not any(cells) or (self.has_header and cells == self.names):
                continue
            if len(cells) == width or (len(cells) > width and (self._fixed or not any(cells[width:]))):
                yield before + number, cells
            elif not is_comment(lines[number - 1]):
                cut = len(cells) < width and not lines[number - 1].endswith("\n")
                cause = (
                    "the table is cut off, or the command that wrote it failed" if cut else "mend or remove the line"
                )
                raise GriskError(
                    f"{self.source}, line {before + number}: {len(cells)} fields where {width} are expected; {cause}"
                )
