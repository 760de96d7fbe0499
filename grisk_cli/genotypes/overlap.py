"""Whether any of a fileset's people trained a model.

A fingerprint settles that within the fileset that was trained on. In a copy with other people added or taken out, only
the model's allele frequencies can show it, and only if most people are shared.
"""

import hashlib
import logging

import numpy as np

from grisk_cli.data.copies import allele_frequency, oriented
from grisk_cli.data.fingerprint import PICKS, Fingerprint
from grisk_cli.data.models import Model
from grisk_cli.data.people import Trait
from grisk_cli.data.texts import kernel_text
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import Match
from grisk_cli.genotypes.matching import LEAST_PEOPLE
from grisk_cli.genotypes.ploidy import is_autosomal

log = logging.getLogger(__name__)

_SAMPLE = 1000  # of a model's variants
_APART = 1_000_000  # bases, for two variants' frequencies to be independent


class Roster:
    """Everyone in a fileset's .fam. Their order does not matter."""

    def __init__(self, fileset: Fileset) -> None:
        from grisk_cli.kernels.joining import hash_people

        self._fileset, everyone = fileset, fileset.everyone
        self._hashes = np.empty(len(everyone), np.uint64)
        fid, iid, codes = map(kernel_text, (everyone.fid, everyone.iid, fileset.phenotypes.cells))
        hash_people(fid, iid, codes, everyone.sex, self._hashes)
        secret = self._hashes.sum().tobytes()
        self.digest = hashlib.sha256(secret).hexdigest()[:10]
        self._key = np.frombuffer(hashlib.sha256(b"picks" + secret).digest(), np.uint64)

    def _among_picks(self, chosen: np.ndarray) -> np.ndarray:
        """For each pick, whether they are one of the fileset's people for whom `chosen` holds."""
        ranks, members = (
            (self._hashes ^ self._key[0]) * (self._key[1] | np.uint64(1)),
            np.zeros(len(self._hashes), bool),
        )
        members[self._fileset.places[0][chosen]] = True
        picks = np.argpartition(ranks, min(PICKS, len(ranks)) - 1)[:PICKS]
        return np.pad(members[picks[np.argsort(ranks[picks])]], (0, PICKS - len(picks)))

    def fingerprint(self, trained: np.ndarray) -> Fingerprint:
        everyone = trained.sum() == len(self._hashes)
        return Fingerprint(self.digest, b"" if everyone else np.packbits(self._among_picks(trained)).tobytes())

    def shares(self, fingerprint: Fingerprint, chosen: np.ndarray) -> tuple[float, float]:
        """Roughly, the share of the chosen people who trained, and of everyone. Both are 0 for another fileset."""
        if fingerprint.fileset != self.digest or not chosen.any():
            return 0.0, 0.0
        if not fingerprint.took_part:
            return 1.0, 1.0
        trained, here = np.unpackbits(np.frombuffer(fingerprint.took_part, np.uint8)) > 0, self._among_picks(chosen)
        return (trained & here).sum() / max(here.sum(), 1), trained.sum() / min(PICKS, len(self._hashes))


def fingerprint_of(fileset: Fileset, trait: Trait) -> tuple[Fingerprint, ...]:
    return (Roster(fileset).fingerprint(trait.known),)


def _drift(model: Model, match: Match, fileset: Fileset, members: np.ndarray) -> np.ndarray:
    """Squared gaps between the model's frequencies and these people's, scaled so that one person's variance is 1."""
    if model.frequency is None:
        return np.empty(0)
    variants, stated = model.variants[:_SAMPLE], model.frequency[:_SAMPLE]
    rows = np.flatnonzero(match.found[:_SAMPLE] & (np.abs(stated - 0.5) < 0.45) & is_autosomal(variants))
    places = variants.chrom.dictionary_encode().indices.to_numpy().astype(np.int64) << 32 | variants.pos // _APART
    rows = rows[np.unique(places[rows], return_index=True)[1]][:100]
    counts = oriented(
        fileset.expected_counts(match.rows[rows], fileset.subsets(members[None]))[:, 0], match.swapped[rows]
    )
    gaps = 2 * (allele_frequency(counts) - stated[rows]) ** 2 / (stated[rows] * (1 - stated[rows]))
    return gaps[np.isfinite(gaps)]


def _are_strangers(model: Model, match: Match, fileset: Fileset, share_trained: float) -> bool:
    """Simulated studies can have the same .fam and other genotypes. Their frequencies then differ too much."""
    everyone = len(fileset.everyone)
    if len({source.people for source in fileset.sources}) > 1 or len(model.trained_on) > 1:
        return False
    gaps = _drift(model, match, fileset.with_everyone(), np.ones(everyone, bool)) * everyone
    same, other = 1.1 / share_trained - 1, 1 / share_trained + 1
    return bool((gaps / same - gaps / other + np.log(same / other)).sum() / 2 > 5)


def share_who_trained(model: Model, match: Match, roster: Roster, fileset: Fileset, chosen: np.ndarray) -> float:
    """Roughly; above 0 only if some of the chosen people did."""
    for fingerprint in model.trained_on:
        share, of_everyone = roster.shares(fingerprint, chosen)
        if share and not _are_strangers(model, match, fileset, of_everyone):
            return share
    if (
        model.trait is None
        or chosen.sum() < LEAST_PEOPLE
        or any(one.fileset == roster.digest for one in model.trained_on)
    ):
        return 0.0
    if model.trained_on:
        log.info("this .fam is not the one trained on, so only an overlap of nearly everyone could be seen")
    gaps = _drift(model, match, fileset, chosen) * chosen.sum()  # among other people, each is at least 1 on average
    closeness = max(gaps.mean(), 1e-9) if len(gaps) > 2 else 1.0
    # Chernoff's bound on so small a chi-square. Relatives can halve the gaps, so that much never counts.
    return float(closeness < 0.3 and len(gaps) / 2 * (np.log(closeness) + 1 - closeness) < np.log(1e-7))
