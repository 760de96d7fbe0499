"""Checking a table's allele frequencies against genotypes. They are the one sign that its alleles were misread."""

import logging

import numpy as np

from grisk_cli.data.copies import allele_frequency, oriented
from grisk_cli.data.origin import Origin
from grisk_cli.errors import GriskError, option
from grisk_cli.genotypes.match import Match
from grisk_cli.genotypes.matching import Matcher

log = logging.getLogger(__name__)

_SAMPLE = 400
_DRIFT = 0.15  # the SD of a frequency between studies, which allows for other ancestries
_CONVINCING = 9.0  # a log likelihood ratio: four variants that are clearly opposite
_MIRRORED = np.array([0, 0.15, 0.3, 0.5, 0.7, 0.85, 1])  # the shares of the variants that may be opposite


def _mirrored_share(stated: np.ndarray, seen: np.ndarray, alleles: np.ndarray) -> float:
    """The likeliest share of variants whose stated frequency is the other allele's; 0 unless that is convincing."""
    spread = np.sqrt(_DRIFT**2 + stated * (1 - stated) / alleles)
    same, mirrored = (
        0.9 * np.exp(-((gap / spread) ** 2) / 2) / (2.5 * spread) + 0.1 for gap in (seen - stated, 1 - seen - stated)
    )
    evidence = np.log1p(_MIRRORED[:, None] * (mirrored / same - 1)).sum(axis=1)
    return float(_MIRRORED[evidence.argmax()]) if evidence.max() > _CONVINCING else 0.0


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if np.ptp(one) > 1e-9 and np.ptp(other) > 1e-9 else 0.0


def frequencies_hold(name: str, matcher: Matcher, match: Match, frequency: np.ndarray, origin: Origin | None) -> bool:
    """False if they are the minor alleles' and not the effect alleles'. Stops if they run opposite to the fileset's."""
    usable = (
        match.witnesses
    )  # A/T and C/G variants may be on the other strand, so they serve only if there are no others
    rows = np.flatnonzero((usable if usable.any() else match.found) & np.isfinite(frequency))
    if len(rows := rows[:: -(-len(rows) // _SAMPLE) or 1]) < 3:
        return True
    counts = oriented(matcher.counts(match.rows[rows])[0], match.swapped[rows])
    called = counts.any(axis=1)
    stated, seen = frequency[rows][called], allele_frequency(counts[called])
    if not (share := _mirrored_share(stated, seen, 2 * counts[called].sum(axis=1))):
        return True
    where, of_minor = matcher.fileset.name, _correlation(np.abs(stated - 0.5), np.abs(seen - 0.5))
    alike = of_minor * len(stated) ** 0.5 > 3.5  # the frequencies are these variants', if not these alleles'
    if origin and origin.at_most_half and share < 1 and (alike or share >= 0.85):
        log.info(f"{name}: the frequencies are the minor alleles' in {where}, so they are not used")
        return False
    if share >= 0.85:
        raise GriskError(
            f"{name}: its allele frequencies run opposite to those in {where} (r = {_correlation(stated, seen):.3f}), "
            f"so every sign may be reversed; {_remedy(origin, bool(usable.any()))}"
        )
    if origin and share >= 0.3 and alike and of_minor > 0.8:
        raise GriskError(
            f"{name}: about {share:.0%} of its allele frequencies are the other allele's in {where}. "
            "If the effect alleles "
            "are right and the frequencies are not theirs, "
            f"read the table with {option('columns', origin.alternatives()[2])}"
        )
    return True


def _remedy(origin: Origin | None, strand_shows: bool) -> str:
    if origin is None or not strand_shows:
        return (
            "the two have their alleles on other strands or under other codes, so align the fileset's with the model's"
        )
    turned, flipped, unused = origin.alternatives()
    alleles = f"with {option('columns', turned)} if its effects are the other allele's, or " if turned else ""
    frequencies = option("columns", unused if origin.at_most_half else flipped)
    return (
        f"read the table {alleles}with {frequencies} if only its frequencies are. "
        "If the table is right, the fileset's two allele columns are swapped"
    )
