"""The statistics table: its shape in memory, and its text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from grisk_cli.genotypes.parallel import ordered_map, spans
from grisk_cli.genotypes.variants import GrowingVariants, Variants, repeated
from grisk_cli.tables.streams import Path, write_text
from grisk_cli.tables.writing import format_header, format_rows

ADDITIVE = ("A1_FREQ", "N", "BETA", "SE", "P", "NEG_LOG10_P")
GENOTYPIC = ("BETA_HET", "BETA_HOM", "P_GENO")
COUNTS = ("CASE0", "CASE1", "CASE2", "CONTROL0", "CONTROL1", "CONTROL2")
FROM_COUNTS = (*ADDITIVE, *GENOTYPIC, "LOG10_BF", *COUNTS)
FITS = ("ok", "firth", "monomorphic", "no_calls", "one_class", "collinear", "too_few", "no_convergence")
OK, FIRTH, MONOMORPHIC, NO_CALLS, ONE_CLASS, COLLINEAR, TOO_FEW, NO_CONVERGENCE = range(len(FITS))
_P_COLUMNS = ("P", "P_GENO")


@dataclass(frozen=True)
class Statistics:
    """Columns by their names in the table, except that P and P_GENO hold -log10 of theirs."""

    variants: Variants
    columns: dict[str, np.ndarray]
    fit: np.ndarray  # indexes into FITS
    trait: str | None = None  # unknown for another program's table
    covariates: int = 0  # how many a quantitative trait was adjusted for

    def __len__(self) -> int:
        return len(self.variants)

    def __getitem__(self, rows: slice | np.ndarray) -> "Statistics":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, variants=self.variants[rows], columns=columns, fit=self.fit[rows])

    @staticmethod
    def join(parts: Iterable["Statistics"]) -> "Statistics":
        """Of one trait. Only the columns that all the parts have are kept."""
        growing = GrowingVariants()
        for part in parts:
            growing.add(part.variants, {**part.columns, "FIT": part.fit})
        variants, columns = growing.whole()
        return replace(part, variants=variants, fit=columns.pop("FIT"), columns=columns)

    @property
    def has_counts(self) -> bool:
        return all(name in self.columns for name in COUNTS)

    @property
    def counts(self) -> np.ndarray:
        """(variants, 2, 3): cases then controls, by copies of A1. NaN on X, Y and MT."""
        return np.stack([self.columns[name] for name in COUNTS], axis=1, dtype=float).reshape(-1, 2, 3)


def format_statistics(statistics: Statistics, shard: str | None = None) -> tuple[bytes, bytes]:
    """The header and the rows."""
    from grisk_cli.kernels import digits

    variants, count = statistics.variants, len(statistics)
    whole = ("N", *COUNTS)
    styles = [
        digits.NEG_LOG10 if name in _P_COLUMNS else digits.WHOLE if name in whole else digits.ROUNDED
        for name in statistics.columns
    ]
    offsets, text = digits.format_rows(np.array(list(statistics.columns.values()), float), np.array(styles))
    numbers = pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(text))
    constants = {"TRAIT": statistics.trait or "NA", "COVARIATES": statistics.covariates, "SHARD": shard}
    constants = {name: value for name, value in constants.items() if value}
    ending = repeated("\t".join(map(str, constants.values())), count)
    rows = format_rows([*variants.columns().values(), numbers, pa.array(FITS).take(statistics.fit), ending])
    return format_header([*variants.columns(), *statistics.columns, "FIT", *constants]), rows


def write_formatted(path: Path, parts: Iterable[tuple[bytes, bytes]]) -> None:
    """Write the results of `format_statistics` under the first one's header."""

    def blocks() -> Iterator[bytes]:
        for number, (header, rows) in enumerate(parts):
            yield rows if number else header + rows

    write_text(path, blocks())


def write_statistics(path: Path, statistics: Statistics) -> None:
    parts = spans(len(statistics), 8192) or [slice(0, 0)]
    write_formatted(path, ordered_map(lambda part: format_statistics(statistics[part]), parts))
