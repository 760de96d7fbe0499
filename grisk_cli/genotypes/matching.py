"""Matching a model's variants to a fileset's. The one matcher, for every kind of model."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.chromosomes import distinct_labels
from grisk_cli.data.copies import allele_frequency
from grisk_cli.data.texts import as_mask, has_sign, is_among, kernel_text, matches, read_only, repeated
from grisk_cli.data.variants import Variants
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import Match
from grisk_cli.genotypes.ploidy import has_y, is_male_only
from grisk_cli.genotypes.subsets import Subsets
from grisk_cli.kernels import joining
from grisk_cli.kernels.joining import FLIPPED, NO_ALLELES, OTHER_ALLELES, PALINDROME, SWAPPED
from grisk_cli.runtime.parallel import run_all, spans

log = logging.getLogger(__name__)
LEAST_PEOPLE = 50  # for a frequency or a distribution to be taken from the scored cohort
_MOST_MAF = 0.4  # for a frequency to show the strand
_LEAST_WITNESSES = 20
_LIST, _MOST_ALLELES = "[,/]", 4
_LAST_TWO_ALLELES = "^.*[:_]([ACGT]+)[:_/]([ACGT]+)$"


def _listing(variants: Variants) -> joining.Listing:
    """Some files name the pseudo-autosomal regions apart, but their positions are X's."""
    chrom = variants.chrom
    if "XY" in distinct_labels(chrom).to_pylist():
        chrom = pc.if_else(pc.equal(chrom, "XY"), "X", chrom)
    return (
        kernel_text(chrom),
        read_only(np.ascontiguousarray(variants.pos)),
        *map(kernel_text, (variants.id, variants.a1, variants.a2)),
    )  # type: ignore[return-value]


def _readings(variants: Variants) -> Iterator[tuple[np.ndarray, Variants]]:
    """The rows with a list of alleles, such as G/T, as they read with each list's first, then its second..."""
    rows = np.flatnonzero(matches(variants.a1, _LIST) | matches(variants.a2, _LIST))
    some = variants[rows]
    for skipped in range(_MOST_ALLELES if len(rows) else 0):
        pattern = f"^(?:[^,/]+[,/]){{0,{skipped}}}([^,/]+).*$"
        a1, a2 = (pc.replace_substring_regex(alleles, pattern, r"\1") for alleles in (some.a1, some.a2))
        yield rows, replace(some, a1=a1, a2=a2)


def _are_other_indels(ours: Variants, theirs: Variants) -> np.ndarray:
    """An insertion and a deletion at one position have the same two alleles, so only their IDs can tell them apart."""
    numbered = matches(ours.id, r"^rs\d+$") & matches(theirs.id, r"^rs\d+$") & as_mask(pc.not_equal(ours.id, theirs.id))
    spelled, turned = (
        pc.replace_substring_regex(ids, _LAST_TWO_ALLELES, order)
        for ids, order in ((ours.id, r"\1 \2"), (theirs.id, r"\2 \1"))
    )
    return numbered | (matches(ours.id, _LAST_TWO_ALLELES) & as_mask(pc.equal(spelled, turned)))


class Matcher:
    """Indexes of one fileset, built when first needed and shared by all models."""

    def __init__(self, fileset: Fileset) -> None:
        self.fileset = fileset
        self._listing = _listing(fileset.variants)
        self.everyone = fileset.subsets(np.ones((1, len(fileset.people)), bool))
        self._indexes: dict[bool, np.ndarray] = {}
        self._missing = np.zeros(
            len(fileset.variants), np.int32
        )  # each variant's missing calls plus 1; 0 until counted

    def _index(self, by_position: bool) -> np.ndarray:
        if by_position not in self._indexes:
            self._indexes[by_position] = np.zeros(7 * len(self.fileset.variants) // 4 + 2, np.uint32)
            joining.build_index(self._listing, by_position, self._indexes[by_position], np.empty((3, 256), np.int64))
        return self._indexes[by_position]

    def locate(self, variants: Variants, other_ids: pa.Array | None = None) -> Match:
        """By ID where the alleles agree, else by position and alleles. A/T and C/G variants are taken as written."""
        variants = variants.with_autosomes(self.fileset.autosomes)
        match = self._locate(variants)
        if other_ids is not None and len(rows := np.flatnonzero(~match.found & ~is_among(other_ids, ["."]))):
            self._retry(match, rows, replace(variants[rows], id=other_ids.take(rows)))
        if any(has_sign(alleles, mark) for alleles in (variants.a1, variants.a2) for mark in ",/"):
            lost = np.flatnonzero(~match.found)
            for rows, reading in _readings(variants[lost]):
                self._retry(match, lost[rows], reading)
        if len(rows := np.flatnonzero(match.in_place_with_other_alleles)) and has_sign(self.fileset.variants.a2, ","):
            self._among_several(match, rows, variants[rows])
        return match

    def _among_several(self, match: Match, rows: np.ndarray, variants: Variants) -> None:
        """At a site with several alleles, the row that counts the effect allele, if the other is among its rest."""
        again = self._locate(replace(variants, a2=repeated(".", len(variants))))
        found = np.flatnonzero(again.found & (again.flags & (SWAPPED | FLIPPED) == 0))
        others, rests = (
            variants.a2.take(found).to_pylist(),
            self.fileset.variants.a2.take(again.rows[found]).to_pylist(),
        )
        found = found[[other.upper() in rest.upper().split(",") for other, rest in zip(others, rests, strict=True)]]
        match.rows[rows[found]], match.flags[rows[found]] = again.rows[found], again.flags[found]

    def _retry(self, match: Match, rows: np.ndarray, variants: Variants) -> None:
        again = self._locate(variants)
        better = again.found & ~match.found[rows]
        match.rows[rows[better]], match.flags[rows[better]] = again.rows[better], again.flags[better]

    def _locate(self, variants: Variants) -> Match:
        wanted, match = (
            _listing(variants),
            Match(np.full(len(variants), -1, np.int32), np.zeros(len(variants), np.uint16)),
        )
        self._search(wanted, False, np.arange(len(variants), dtype=np.int32), match)
        self._search(wanted, True, todo := np.flatnonzero(~match.found & (variants.pos > 0)).astype(np.int32), match)
        if len(todo) and len(rows := todo[match.found[todo] & variants.indels()[todo]]):
            ours, theirs = variants[rows], self.fileset.variants[match.rows[rows]]
            flipped = match.flags[rows] & FLIPPED != 0  # on the other strand an indel would start at another base
            match.drop(rows[theirs.indels() & (flipped | _are_other_indels(ours, theirs))], OTHER_ALLELES)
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

    def counts(
        self, rows: np.ndarray, count: Callable[[Subsets], np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Counts by copies of the first allele, and how many people could have had a call: on Y, the males.

        `count` is the caller's own way to the rows' expected counts.
        """
        on_y, subsets = self.on_y[rows].astype(int), self.everyone
        if on_y.any():
            subsets = self.fileset.subsets(
                np.array([np.ones(len(self.fileset.people), bool), has_y(self.fileset.people)])
            )
        counts = count(subsets) if count else self.fileset.expected_counts(rows, subsets)
        return counts[np.arange(len(rows)), on_y], subsets.sizes[on_y]

    def note_missing(self, rows: np.ndarray, counts: np.ndarray) -> None:
        """For a pass that has these rows in hand, so that they need not be read again."""
        self._missing[rows] = counts + 1

    def missing_calls(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many calls each variant lacks, and how many it could have had."""
        missing, people = self._missing[rows] - 1, np.full(len(rows), len(self.fileset.people), np.int32)
        if len(todo := np.flatnonzero((missing < 0) | self.on_y[rows])):
            counts, people[todo] = self.counts(rows[todo])
            missing[todo] = people[todo] - counts.sum(axis=1)
        return missing, people

    def has_no_calls(self, rows: np.ndarray) -> np.ndarray:
        missing, people = self.missing_calls(rows)
        return (missing == people) & (people > 0)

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
        warn: bool = True,
    ) -> None:
        """Keep, turn round or drop the matched A/T and C/G variants, whose alleles cannot show their strand."""
        ambiguous = np.flatnonzero(match.found & (match.flags & (PALINDROME | NO_ALLELES) == PALINDROME))
        if policy == "keep" or not len(ambiguous):
            return
        if policy == "auto" and not match.shows_flips:
            if (witnesses := match.witnesses.sum()) < _LEAST_WITNESSES and warn:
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
