"""Matching a model's variants to a fileset's. The one matcher, for every kind of model."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from grisk_cli.data.chromosomes import chromosome_names
from grisk_cli.data.copies import allele_frequency
from grisk_cli.data.texts import text_buffers
from grisk_cli.data.variants import Variants
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.ploidy import has_y, is_male_only
from grisk_cli.kernels import joining
from grisk_cli.kernels.joining import BY_POSITION, FLIPPED, OTHER_ALLELES, PALINDROME, SEVERAL, SWAPPED, UNCALLED
from grisk_cli.runtime.parallel import run_all, spans

log = logging.getLogger(__name__)
LEAST_PEOPLE = 50  # for a frequency or a distribution to be taken from the scored cohort
_MOST_MAF = 0.4  # for a frequency to show the strand
_LEAST_WITNESSES = 20
_REPEATED, _UNUSABLE = 128, 256
_UNMATCHED_FATES = {
    _UNUSABLE: "unusable",
    _REPEATED: "repeated",
    PALINDROME: "ambiguous_strand",
    SEVERAL: "several_matches",
    OTHER_ALLELES: "other_alleles",
}
FATES = ("matched", "swapped", "flipped", "flipped_swapped", *_UNMATCHED_FATES.values(), "absent")
_FATE_OF_LOST = np.select(
    [np.arange(2 * _UNUSABLE) & flag != 0 for flag in _UNMATCHED_FATES],
    [FATES.index(fate) for fate in _UNMATCHED_FATES.values()],
    FATES.index("absent"),
).astype(np.uint8)


@dataclass(frozen=True)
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
        return self.flags & _REPEATED != 0

    @property
    def by_position(self) -> np.ndarray:
        return self.flags & BY_POSITION != 0

    @property
    def in_place_with_other_alleles(self) -> np.ndarray:
        return ~self.found & (self.flags & OTHER_ALLELES != 0)

    @property
    def witnesses(self) -> np.ndarray:
        """The matches whose alleles show their strand."""
        return self.found & (self.flags & (PALINDROME | UNCALLED) == 0)

    @property
    def shows_flips(self) -> bool:
        return bool((self.flags[self.witnesses] & FLIPPED).any())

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

    def drop_repeats(self, rows: np.ndarray) -> None:
        self.rows[rows], self.flags[rows] = -1, _REPEATED

    def drop_unusable(self, rows: np.ndarray) -> None:
        self.rows[rows], self.flags[rows] = -1, _UNUSABLE

    def fates(self) -> np.ndarray:
        """Indexes into FATES."""
        fates = (self.flags & (SWAPPED | FLIPPED)).astype(np.uint8)
        lost = ~self.found
        fates[lost] = _FATE_OF_LOST[self.flags[lost]]
        return fates


def _frozen(array: np.ndarray) -> np.ndarray:
    """Read-only, like Arrow's own buffers, so that the kernel is compiled once."""
    view = array.view()
    view.flags.writeable = False
    return view


def _text(strings: pa.Array) -> joining.Text:
    offsets, data = text_buffers(strings)
    return _frozen(offsets), _frozen(data)


def _listing(variants: Variants, chrom: pa.Array) -> joining.Listing:
    return (
        _text(chrom),
        _frozen(np.ascontiguousarray(variants.pos)),
        _text(variants.id),
        _text(variants.a1),
        _text(variants.a2),
    )


class Matcher:
    """Indexes of one fileset, built when first needed and shared by all models."""

    def __init__(self, fileset: Fileset) -> None:
        self.fileset = fileset
        self._listing = _listing(fileset.variants, fileset.variants.chrom)
        self._indexes: dict[bool, np.ndarray] = {}

    def _index(self, by_position: bool) -> np.ndarray:
        if by_position not in self._indexes:
            self._indexes[by_position] = np.zeros(7 * len(self.fileset.variants) // 4 + 2, np.uint32)
            joining.build_index(self._listing, by_position, self._indexes[by_position], np.empty((3, 256), np.int64))
        return self._indexes[by_position]

    def locate(self, variants: Variants) -> Match:
        """By ID where the alleles agree, else by position and alleles. A/T and C/G variants are taken as written."""
        wanted = _listing(variants, chromosome_names(variants.chrom, self.fileset.autosomes))
        match = Match(np.full(len(variants), -1, np.int32), np.zeros(len(variants), np.uint16))
        self._search(wanted, False, np.arange(len(variants), dtype=np.int32), match)
        self._search(wanted, True, np.flatnonzero(~match.found & (variants.pos > 0)).astype(np.int32), match)
        return match

    def _search(self, wanted: joining.Listing, by_position: bool, todo: np.ndarray, match: Match) -> None:
        if len(todo):
            index = self._index(by_position)
            run_all(
                lambda part: joining.find_variants(
                    wanted,
                    self._listing,
                    by_position,
                    index,
                    todo[part],
                    match.rows,
                    match.flags,
                    np.empty((3, 256), np.int64),
                ),
                spans(len(todo), 1 << 17),
            )

    @cached_property
    def on_y(self) -> np.ndarray:
        return is_male_only(self.fileset.variants)

    def counts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Counts by copies of the first allele, and how many people could have had a call: on Y, the males."""
        males, on_y = has_y(self.fileset.people), self.on_y[rows]
        subsets = self.fileset.subsets(np.array([np.ones(len(males), bool), males][: 1 + int(on_y.any())]))
        return self.fileset.count(rows, subsets)[np.arange(len(rows)), on_y.astype(int)], subsets.sizes[
            on_y.astype(int)
        ]

    def frequency(self, match: Match) -> np.ndarray:
        """Of the model's A1 among this fileset's people; NaN where unmatched."""
        result = np.full(len(match.rows), np.nan)
        result[match.found] = allele_frequency(self.counts(match.rows[match.found])[0])
        return np.where(match.swapped, 1 - result, result)

    def settle_strands(
        self,
        name: str,
        match: Match,
        frequency: np.ndarray | None,
        policy: str = "auto",
        reference: "Matcher | None" = None,
    ) -> None:
        """Keep, turn round or drop the matched A/T and C/G variants, whose alleles cannot show their strand."""
        ambiguous = np.flatnonzero(match.found & (match.flags & (PALINDROME | UNCALLED) == PALINDROME))
        if policy == "keep" or not len(ambiguous):
            return
        if policy == "auto" and not match.shows_flips:
            if (witnesses := match.witnesses.sum()) < _LEAST_WITNESSES:
                log.warning(
                    f"{name}: {len(ambiguous):,} A/T or C/G variants are taken as written; "
                    f"only {witnesses} others could show the strand"
                )
            return
        settled = np.zeros(len(ambiguous), bool)
        if policy == "auto" and frequency is not None:
            expected, seen = frequency[ambiguous] - 0.5, self._local_frequency(match, ambiguous, reference) - 0.5
            settled = np.minimum(np.abs(expected), np.abs(seen)) > 0.5 - _MOST_MAF
            match.flags[ambiguous[settled & (expected * seen < 0)]] ^= SWAPPED | FLIPPED
        match.rows[ambiguous[~settled]] = -1
        if policy == "auto":
            log.info(
                f"{name}: strands differ; of the A/T and C/G variants {settled.sum():,} were settled "
                f"by frequency and {(~settled).sum():,} dropped"
            )

    def _local_frequency(self, match: Match, ambiguous: np.ndarray, reference: "Matcher | None") -> np.ndarray:
        """From the cohort if it is large enough, else from a reference panel on the cohort's strand."""
        if len(self.fileset.people) >= LEAST_PEOPLE:
            return self.frequency(match[ambiguous])
        if reference is None or reference.locate(self.fileset.variants[match.rows[match.found]]).shows_flips:
            return np.full(len(ambiguous), np.nan)
        of_first = reference.frequency(reference.locate(self.fileset.variants[match.rows[ambiguous]]))
        return np.where(match.swapped[ambiguous], 1 - of_first, of_first)
