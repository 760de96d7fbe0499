"""The one reader for delimited text: its header, and its rows in chunks for the thread pool."""

import itertools
import logging
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.errors import EmptyFileError, GriskError, counted, suggestion
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.chunks import ChunkParser, lines_of
from grisk_cli.formats.text.dialect import (
    Dialect,
    HeaderTest,
    column_key,
    find_header,
    headerless_dialect,
    is_blank,
    is_comment,
)
from grisk_cli.formats.text.streams import open_input, reading_errors
from grisk_cli.runtime.files import STANDARD, Path, display_name
from grisk_cli.runtime.parallel import ordered_map, settings

log = logging.getLogger(__name__)

Result = TypeVar("Result")
_HEAD_ROWS = 40
_LONGEST_LINE = 1 << 21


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
        return lines_of(head)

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
        parser = ChunkParser(self.source, self.names, self._dialect, self.has_header, self._fixed)
        return parser.parse(before, data, text, numeric)
