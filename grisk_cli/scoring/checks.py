"""What must hold of a match before a score can be trusted."""

import logging

import numpy as np

from grisk_cli.errors import GriskError, listing
from grisk_cli.genotypes.fileset import Fileset, allele_frequency, oriented
from grisk_cli.genotypes.people import Trait
from grisk_cli.genotypes.variants import NOT_DIPLOID, chromosome_names
from grisk_cli.kernels.joining import OTHER_ALLELES
from grisk_cli.scoring.matching import FATES, Match
from grisk_cli.tables.model_types import Model, WeightModel

log = logging.getLogger(__name__)


def drop_repeats(name: str, model: WeightModel, match: Match, variant_count: int) -> None:
    """A variant that is listed twice counts once if its weights agree, and is an error if they do not."""
    taken = np.zeros(variant_count + 1, bool)
    taken[match.rows] = True
    if np.count_nonzero(taken[:-1]) == np.count_nonzero(match.found):
        return
    found = np.flatnonzero(match.found).astype(np.int32)
    owner = np.empty(variant_count, np.int32)
    owner[match.rows[found[::-1]]] = found[::-1]
    first = owner[match.rows[found]]
    later, first = found[first != found], first[first != found]
    tables = [oriented(model.table(rows), match.swapped[rows]) for rows in (first, later)]
    if len(differing := np.flatnonzero((tables[0] != tables[1]).any(axis=1))):
        one, other = first[differing[0]], later[differing[0]]
        raise GriskError(
            f"{name}: variant {model.variants.name(other)} is listed twice with different weights "
            f"(rows {one + 1} and {other + 1} below the header); keep one"
        )
    match.drop_repeats(later)


def _magnitudes(model: Model) -> np.ndarray:
    if not isinstance(model, WeightModel):
        return np.ones(len(model.variants))
    if model.weights.shape[1] == 1:
        return np.abs(model.weights[:, 0])
    none, one, two = model.weights.T
    return np.maximum(np.maximum(np.abs(one - none), np.abs(two - one)), np.abs(two - none))


def matched_shares(name: str, model: Model, match: Match, used: slice = slice(None)) -> tuple[float, float]:
    """The shares of the variants and of the absolute weight that matched, among the rows `used`."""
    match = match[used]
    distinct, magnitudes = ~match.repeated, _magnitudes(model)[used]
    total = magnitudes.sum(where=distinct)
    by_count = match.found.sum() / distinct.sum() if distinct.any() else 1.0
    by_weight = magnitudes.sum(where=match.found) / total if total else by_count
    fates = match.fates()
    counts = {fate.replace("_", " "): np.count_nonzero(fates == code) for code, fate in enumerate(FATES) if code}
    details = ", ".join(f"{count:,} {fate}" for fate, count in counts.items() if count)
    log.info(
        f"{name}: matched {match.found.sum():,} of {distinct.sum():,} variants ({by_count:.1%}), "
        f"{by_weight:.1%} of the weight{f' ({details})' if details else ''}"
    )
    return float(by_count), float(by_weight)


def likely_cause(model: Model, match: Match, fileset: Fileset, used: slice = slice(None)) -> str:
    """Why so little matched."""
    match = match[used]
    variants, lost = model.variants[used], ~match.found & ~match.repeated
    labels = chromosome_names(variants.chrom, fileset.autosomes).dictionary_encode()
    present = np.isin(labels.dictionary.to_pylist(), fileset.variants.chrom.unique().to_pylist())
    covered = variants.placed() & present[labels.indices.to_numpy()]
    causes = []
    if (variants.placed() & ~covered & lost).sum() > lost.sum() / 2:
        causes.append(
            f"the fileset has no variants on chromosome {listing(np.array(labels.dictionary.to_pylist())[~present], 5)}"
        )
    in_place = match.found.copy()
    in_place[match.found] = fileset.variants.pos[match.rows[match.found]] == variants.pos[match.found]
    if covered.sum() >= 3 and (in_place | (lost & (match.flags & OTHER_ALLELES != 0)))[covered].mean() < 0.25:
        build = model.about.get("genome_build", "NR")
        causes.append(
            "few positions line up, so the two may be on another genome "
            f"build{'' if build == 'NR' else f' (the model is on {build})'}"
        )
    if not variants.placed().any() and match.found.mean() < 0.25:
        causes.append(
            f"the model has IDs only, such as {variants.name(0)}, "
            f"and the fileset's are such as {fileset.variants.name(0)}"
        )
    return (
        "; ".join(causes)
        or "the heaviest unmatched variant is "
        f"{variants.name(int(np.where(lost, _magnitudes(model)[used], -1).argmax()))}"
    )


def is_training_data(model: Model, match: Match, fileset: Fileset, trait: Trait | None) -> bool:
    """A model's frequencies are a fingerprint of the people it was fitted on."""
    if model.frequency is None or not match.found.any():
        return False
    some = np.flatnonzero(
        match.found[:1000] & np.isfinite(model.frequency[:1000]) & ~model.variants[:1000].on(*NOT_DIPLOID)
    )[:100]
    if not len(some):
        return False
    everyone = np.ones((1, len(fileset.people)), bool)
    candidates = [(fileset, everyone if trait is None else np.vstack([everyone, trait.known]))]
    if len(fileset.people) < len(fileset.everyone) and len({bed.people for bed in fileset.beds}) == 1:
        candidates.append((fileset.with_everyone(), np.ones((1, len(fileset.everyone)), bool)))
    for people, members in candidates:
        frequencies = allele_frequency(
            oriented(people.count(match.rows[some], people.groups(members)), match.swapped[some])
        )
        if np.isclose(frequencies, model.frequency[some, None], rtol=0, atol=2e-7).all(axis=0).any():
            return True
    return False
