"""Where each of a model's variants is in a fileset, or why it is nowhere."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from grisk_cli.data.variants import Variants
from grisk_cli.kernels.joining import BY_POSITION, FLIPPED, NO_ALLELES, OTHER_ALLELES, PALINDROME, SEVERAL, SWAPPED

REPEATED, CONFLICTING, UNUSABLE, WITHOUT_CALLS, LOW_INFO = 128, 256, 512, 1024, 2048  # after the kernel's flags
_STRAY_FLIPS = 0.05  # the share of a file's variants that may be mistakes and not a strand problem

_UNMATCHED_FATES = {
    LOW_INFO: "low_info",
    WITHOUT_CALLS: "no_calls",
    UNUSABLE: "unusable",
    CONFLICTING: "conflicting",
    REPEATED: "repeated",
    PALINDROME: "ambiguous_strand",
    SEVERAL: "several_matches",
    OTHER_ALLELES: "other_alleles",
}

FATES = ("matched", "swapped", "flipped", "flipped_swapped", *_UNMATCHED_FATES.values(), "absent")

_FATE_OF_LOST = np.select(
    [np.arange(2 * LOW_INFO) & flag != 0 for flag in _UNMATCHED_FATES],
    [FATES.index(fate) for fate in _UNMATCHED_FATES.values()],
    FATES.index("absent"),
).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Match:
    rows: np.ndarray  # for each of the model's variants, its number in the fileset or -1
    flags: np.ndarray

    def __getitem__(self, part: slice | np.ndarray) -> "Match":
        return Match(self.rows[part], self.flags[part])

    @property
    def found(self) -> np.ndarray:
        return self.rows >= 0

    @property
    def swapped(self) -> np.ndarray:
        """Whether the model's A1 is the fileset's second allele."""
        return self.flags & SWAPPED != 0

    @property
    def repeated(self) -> np.ndarray:
        return self.flags & REPEATED != 0

    @property
    def by_position(self) -> np.ndarray:
        return self.flags & BY_POSITION != 0

    @property
    def in_place_with_other_alleles(self) -> np.ndarray:
        return ~self.found & (self.flags & OTHER_ALLELES != 0)

    @property
    def witnesses(self) -> np.ndarray:
        """The matches whose alleles show their strand."""
        return self.found & (self.flags & (PALINDROME | NO_ALLELES) == 0)

    @property
    def shows_flips(self) -> bool:
        """One flip among ten or more is a stray, and so are a few among many."""
        witnesses = self.witnesses
        flips, count = np.count_nonzero(witnesses & (self.flags & FLIPPED != 0)), np.count_nonzero(witnesses)
        return bool(flips > max(_STRAY_FLIPS * int(count), 1 if count >= 10 else 0))

    def repeats(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that found the same variant as an earlier row, and for each the first such row."""
        taken = np.zeros(self.rows.max(initial=0) + 2, bool)
        taken[self.rows] = True
        if np.count_nonzero(taken[:-1]) == np.count_nonzero(self.found):
            return np.empty(0, np.int32), np.empty(0, np.int32)
        found = np.flatnonzero(self.found).astype(np.int32)
        owner = np.empty(len(taken), np.int32)
        owner[self.rows[found[::-1]]] = found[::-1]
        first = owner[self.rows[found]]
        return found[first != found], first[first != found]

    def drop(self, rows: np.ndarray, reason: int) -> None:
        self.rows[rows], self.flags[rows] = -1, reason

    def on_their_strand(self, ours: Variants, theirs: Variants) -> Variants:
        """Our matched variants, with the alleles of the flipped ones as the fileset writes them."""
        flipped, swapped = self.flags & FLIPPED != 0, self.swapped
        a1, a2 = pc.if_else(swapped, theirs.a2, theirs.a1), pc.if_else(swapped, theirs.a1, theirs.a2)
        return replace(ours, a1=pc.if_else(flipped, a1, ours.a1), a2=pc.if_else(flipped, a2, ours.a2))

    def fates(self) -> np.ndarray:
        """Indexes into FATES."""
        fates = (self.flags & (SWAPPED | FLIPPED)).astype(np.uint8)
        lost = ~self.found
        fates[lost] = _FATE_OF_LOST[self.flags[lost]]
        return fates
