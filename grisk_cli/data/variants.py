"""Lists of variants."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.chromosomes import chromosome_names
from grisk_cli.data.growing import GrowingArray, GrowingText
from grisk_cli.data.texts import as_mask, has_sign, is_among, matches, repeats
from grisk_cli.errors import require_rows
from grisk_cli.runtime.resources import require_within_limit

IMPLIED = "the reference allele of a site with several, which the others imply"


@dataclass(frozen=True, eq=False)
class Variants:
    """Text columns are Arrow strings. An unknown chromosome is `0`, position 0, ID or allele `.`."""

    chrom: pa.Array
    pos: np.ndarray
    id: pa.Array
    a1: pa.Array
    a2: pa.Array

    def __post_init__(self) -> None:
        require_rows("variants", len(self.pos), chrom=self.chrom, id=self.id, a1=self.a1, a2=self.a2)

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

    def with_autosomes(self, autosomes: int) -> "Variants":
        """With the numbers that follow a species' autosomes read as X, Y, XY and MT."""
        return replace(self, chrom=chromosome_names(self.chrom, autosomes))

    def placed(self) -> np.ndarray:
        return (self.pos > 0) & ~self.on("0")

    def sites(self) -> np.ndarray:
        """Places on one axis, on which chromosomes are far apart."""
        return self.chrom.dictionary_encode().indices.to_numpy().astype(np.int64) << 33 | self.pos

    def name(self, row: int) -> str:
        """For messages and rules: the ID, or the position where there is none."""
        name = self.id[int(row)].as_py()
        return f"{self.chrom[int(row)].as_py()}:{self.pos[row]}" if name in (".", "") else name

    def repeats(self) -> np.ndarray:
        """The rows that an earlier row already names. Only those that share a position need a closer look.

        A SNP is the same with its alleles in either order; an insertion and a deletion are not.
        """
        pos = np.sort(self.pos)
        if not len(shared := pos[1:][pos[1:] == pos[:-1]]):
            return np.empty(0, int)
        suspects = np.flatnonzero(np.isin(self.pos, shared))
        some = self[suspects]
        ordered, swapped = some.in_allele_order()
        texts = (pc.cast(column, "string") for column in (*ordered.columns().values(), swapped & some.indels()))
        return suspects[repeats(pc.binary_join_element_wise(*texts, "\t"))]

    def references(self) -> np.ndarray:
        """The rows that count the reference allele of a site with several. Each follows one whose rest ends in it."""
        if not has_sign(self.a2, ","):
            return np.empty(0, int)
        rows = np.flatnonzero(matches(self.a2, ","))
        some = self[rows]
        last = pc.replace_substring_regex(some.a2, "^.*,", "")
        return rows[1:][as_mask(pc.equal(last[:-1], some.a1[1:])) & (some.pos[:-1] == some.pos[1:])]

    def indels(self) -> np.ndarray:
        return as_mask(pc.not_equal(pc.binary_length(self.a1), pc.binary_length(self.a2)))

    def in_allele_order(self) -> tuple["Variants", np.ndarray]:
        """With A1 the alphabetically later allele, as in every table we write; and which were swapped."""
        swap = pc.less(self.a1, self.a2)
        if has_sign(self.a2, ","):
            swap = pc.and_not(swap, pc.match_substring(self.a2, ","))  # the rest of a site's alleles stay second
        later, earlier = pc.if_else(swap, self.a2, self.a1), pc.if_else(swap, self.a1, self.a2)
        return Variants(self.chrom, self.pos, self.id, later, earlier), as_mask(swap)

    def columns(self) -> dict[str, Any]:
        return {"CHROM": self.chrom, "POS": self.pos, "ID": self.id, "A1": self.a1, "A2": self.a2}


class GrowingVariants:
    """Variants, with any numpy or Arrow columns that have a row for each."""

    def __init__(self) -> None:
        self.count = 0
        self._texts, self._pos = [GrowingText() for _ in range(4)], GrowingArray()
        self._arrays: dict[str, GrowingArray | GrowingText] = {}

    def add(self, variants: Variants, arrays: Mapping[str, np.ndarray] | None = None) -> None:
        self.count += len(variants)
        require_within_limit(self.count, "variants")
        self._pos.add(variants.pos)
        for text, column in zip(self._texts, (variants.chrom, variants.id, variants.a1, variants.a2), strict=True):
            text.add(column)
        for name, rows in (arrays or {}).items():
            self._arrays.setdefault(name, GrowingText() if isinstance(rows, pa.Array) else GrowingArray()).add(rows)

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
