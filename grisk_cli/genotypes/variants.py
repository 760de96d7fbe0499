"""Lists of variants, and the names of chromosomes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.genotypes.growing import GrowingArray, GrowingText
from grisk_cli.genotypes.resources import require_within_limit

HUMAN_AUTOSOMES = 22
NUMBERED_AFTER_AUTOSOMES = ("X", "Y", "XY", "MT")
NOT_DIPLOID = ("X", "Y", "MT")
HAPLOID = ("Y", "MT")
_ALIASES = {
    "X": "X",
    "Y": "Y",
    "XY": "XY",
    "MT": "MT",
    "M": "MT",
    "PAR1": "XY",
    "PAR2": "XY",
    "": "0",
    "NA": "0",
    ".": "0",
}


def chromosome_name(label: str, autosomes: int | None = None) -> str:
    """`chr01` is `1`. Given the number of autosomes, the next four numbers are X, Y, XY and MT."""
    bare = label.upper().removeprefix("CHR")
    if number := re.fullmatch(r"([0-9]{1,9})(\.0*)?", bare):
        code = int(number[1])
        if autosomes is not None and autosomes < code <= autosomes + len(NUMBERED_AFTER_AUTOSOMES):
            return NUMBERED_AFTER_AUTOSOMES[code - autosomes - 1]
        return str(code)
    return _ALIASES.get(bare, label)


def distinct_labels(labels: pa.Array) -> pa.Array:
    """Chromosomes come in runs, so this is far faster than hashing every label."""
    return pc.run_end_encode(labels).values.unique()


def chromosome_names(labels: pa.Array, autosomes: int | None = None) -> pa.Array:
    distinct = distinct_labels(labels)
    names = pa.array([chromosome_name(label, autosomes) for label in distinct.to_pylist()], pa.string())
    return labels if names.equals(distinct) else names.take(pc.index_in(labels, distinct))


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def is_among(texts: pa.Array, values: Any) -> np.ndarray:
    return as_mask(pc.is_in(texts, pa.array(values, pa.string())))


def repeated(text: str, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.string()), count)


@dataclass(frozen=True)
class Variants:
    """Text columns are Arrow strings. An unknown chromosome is `0`, position 0, ID or allele `.`."""

    chrom: pa.Array
    pos: np.ndarray
    id: pa.Array
    a1: pa.Array
    a2: pa.Array

    def __len__(self) -> int:
        return len(self.pos)

    def __getitem__(self, rows: slice | np.ndarray) -> "Variants":
        if isinstance(rows, slice):
            return Variants(self.chrom[rows], self.pos[rows], self.id[rows], self.a1[rows], self.a2[rows])
        at = pa.array(np.flatnonzero(rows) if rows.dtype == bool else rows)
        return Variants(self.chrom.take(at), self.pos[rows], self.id.take(at), self.a1.take(at), self.a2.take(at))

    @staticmethod
    def from_rows(rows: Sequence[tuple[str, int, str, str, str]]) -> "Variants":
        chrom, ids, a1, a2 = (pa.array([row[i] for row in rows], pa.string()) for i in (0, 2, 3, 4))
        return Variants(chrom, np.array([row[1] for row in rows], np.int32), ids, a1, a2)

    def on(self, *chromosomes: str) -> np.ndarray:
        runs = pc.run_end_encode(self.chrom)
        return np.repeat(is_among(runs.values, chromosomes), np.diff(runs.run_ends.to_numpy(), prepend=0))

    def placed(self) -> np.ndarray:
        return (self.pos > 0) & ~self.on("0")

    def name(self, row: int) -> str:
        """For messages and rules: the ID, or the position where there is none."""
        name = self.id[int(row)].as_py()
        return f"{self.chrom[int(row)].as_py()}:{self.pos[row]}" if name in (".", "") else name

    def in_allele_order(self) -> tuple["Variants", np.ndarray]:
        """With A1 the alphabetically later allele, as in every table we write; and which were swapped."""
        swap = pc.less(self.a1, self.a2)
        later, earlier = pc.if_else(swap, self.a2, self.a1), pc.if_else(swap, self.a1, self.a2)
        return Variants(self.chrom, self.pos, self.id, later, earlier), as_mask(swap)

    def columns(self) -> dict[str, Any]:
        return {"CHROM": self.chrom, "POS": self.pos, "ID": self.id, "A1": self.a1, "A2": self.a2}


class GrowingVariants:
    """Variants, with any arrays that have a row for each."""

    def __init__(self) -> None:
        self.count = 0
        self._texts, self._pos = [GrowingText() for _ in range(4)], GrowingArray()
        self._arrays: defaultdict[str, GrowingArray] = defaultdict(GrowingArray)

    def add(self, variants: Variants, arrays: Mapping[str, np.ndarray] | None = None) -> None:
        self.count += len(variants)
        require_within_limit(self.count, "variants")
        self._pos.add(variants.pos)
        for text, column in zip(self._texts, (variants.chrom, variants.id, variants.a1, variants.a2), strict=True):
            text.add(column)
        for name, rows in (arrays or {}).items():
            self._arrays[name].add(rows)

    def whole(self) -> tuple[Variants, dict[str, np.ndarray]]:
        """With the arrays that every chunk had."""
        chrom, ids, a1, a2 = (text.whole() for text in self._texts)
        arrays = {name: array.whole() for name, array in self._arrays.items()}
        return Variants(chrom, self._pos.whole(), ids, a1, a2), {
            name: rows for name, rows in arrays.items() if len(rows) == self.count
        }


def gather(chunks: Iterable[tuple[Variants, Mapping[str, np.ndarray]]]) -> tuple[Variants, dict[str, np.ndarray]]:
    growing = GrowingVariants()
    for chunk in chunks:
        growing.add(*chunk)
    return growing.whole()
