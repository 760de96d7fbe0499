"""Parsed rows of a table, and their cells as text or numbers."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.texts import as_mask, is_among, matches
from grisk_cli.errors import GriskError

MISSING_WORDS = ["", "NA", "na", "Na", "N/A", "n/a", "#NA", "#N/A", "nan", "NaN", "NAN", "NONE", "NULL", "null", "."]
LARGEST = 1e290  # of a weight, so that sums of them stay finite
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def _plain(texts: pa.Array) -> pa.Array:
    """Numbers as a spreadsheet may write them, respelled for the parser."""
    return pc.replace_substring(pc.replace_substring(pc.ascii_trim(texts, '"'), "\N{MINUS SIGN}", "-"), ",", ".")


def looks_numeric(texts: pa.Array) -> np.ndarray:
    return matches(_plain(texts), _NUMBER)


@dataclass(frozen=True, eq=False)
class Rows:
    """Columns are known by their place in the header."""

    source: str
    names: list[str]
    columns: dict[int, pa.Array]
    line_of: Callable[[int], int]
    delimiter: str
    unit: str = "line"  # what `line_of` counts

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def fail(self, row: int, problem: str) -> NoReturn:
        raise GriskError(f"{self.source}, {self.unit} {self.line_of(int(row))}: {problem}")

    def refuse(self, bad: np.ndarray, column: int, problem: str) -> None:
        """Stop at the first `bad` cell, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            cell = self.columns[column][row].as_py()
            self.fail(row, f"{self.names[column]} is {'missing' if cell in (None, '') else repr(cell)[:60]}, {problem}")

    def where(self, kept: np.ndarray) -> "Rows":
        if kept.all():
            return self
        at = np.flatnonzero(kept)
        columns = {place: column.take(at) for place, column in self.columns.items()}
        return replace(self, columns=columns, line_of=lambda row: self.line_of(int(at[row])))

    def text(self, column: int) -> pa.Array:
        return self.columns[column]

    def numbers(self, column: int) -> np.ndarray:
        """Floats, with NaN for missing cells."""
        cells = self.columns[column]
        try:
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            present = ~is_among(cells, MISSING_WORDS)
        self.refuse(present & ~looks_numeric(cells), column, "which is not a number")
        commas = as_mask(pc.match_substring(cells, ","))
        if commas.any():
            points = (as_mask(pc.match_substring(cells, ".")) & present).any()
            if points or (self.delimiter != ";" and matches(cells, _THOUSANDS)[commas].all()):
                self.refuse(commas, column, "whose comma may mark thousands or decimals; write plain numbers")
        return pc.if_else(present, _plain(cells), None).cast(pa.float64()).to_numpy(zero_copy_only=False)

    def numbers_among_remarks(self, column: int) -> np.ndarray:
        """For a text column that a job can do without: any word, such as NR, is missing."""
        cells = self.text(column)
        with contextlib.suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return replace(self, columns={column: pc.if_else(looks_numeric(cells), cells, "")}).numbers(column)

    def finite(self, column: int) -> np.ndarray:
        values = self.numbers(column)
        self.refuse(~(np.abs(values) < LARGEST), column, "but it must be a finite number")
        return values

    def fractions(self, column: int) -> np.ndarray:
        values = self.numbers(column)
        self.refuse((values < 0) | (values > 1), column, "but it must lie between 0 and 1")
        return values

    def positions(self, column: int) -> np.ndarray:
        """Whole numbers from a text column, 0 where missing. They may be written as 1e+05."""
        with contextlib.suppress(pa.ArrowInvalid):
            return self.text(column).cast(pa.int32()).to_numpy()
        values = self.numbers(column)
        values = np.where(np.isnan(values), 0, values)
        self.refuse(
            matches(self.text(column), r"^\d{1,3}\.\d{3}$"),
            column,
            "whose point may mark thousands; write plain numbers",
        )
        self.refuse(
            (np.abs(values) >= 2**31) | (values != np.floor(values)), column, "which is not a position in bases"
        )
        return values.astype(np.int32)
