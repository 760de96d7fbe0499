"""What must hold of a match before a score can be trusted."""

import logging

import numpy as np

from grisk_cli.data.chromosomes import chromosome_names
from grisk_cli.data.copies import allele_frequency, oriented
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.people import Trait
from grisk_cli.errors import GriskError, listing
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.matching import FATES, Match
from grisk_cli.genotypes.ploidy import is_autosomal

log = logging.getLogger(__name__)


def drop_repeats(name: str, model: WeightModel, match: Match) -> None:
    """A variant that is listed twice counts once if its weights agree, and is an error if they do not."""
    later, first = match.repeats()
    tables = [oriented(model.table(rows), match.swapped[rows]) for rows in (first, later)]
    if len(differing := np.flatnonzero((tables[0] != tables[1]).any(axis=1))):
        one, other = first[differing[0]], later[differing[0]]
        raise GriskError(
            f"{name}: variant {model.variants.name(other)} is listed twice with different weights "
            f"(rows {one + 1} and {other + 1} below the header); keep one"
        )
    match.drop_repeats(later)


def matched_shares(name: str, model: Model, match: Match, used: slice = slice(None)) -> tuple[float, float]:
    """The shares of the variants and of the absolute weight that matched, among the rows `used`."""
    match = match[used]
    distinct, magnitudes = ~match.repeated, model.magnitudes()[used]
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
    if covered.sum() >= 3 and (in_place | (lost & match.in_place_with_other_alleles))[covered].mean() < 0.25:
        build = model.genome_build
        causes.append(
            "few positions line up, so the two may be on another genome "
            f"build{f' (the model is on {build})' if build else ''}"
        )
    if not variants.placed().any() and match.found.mean() < 0.25:
        causes.append(
            f"the model has IDs only, such as {variants.name(0)}, "
            f"and the fileset's are such as {fileset.variants.name(0)}"
        )
    return (
        "; ".join(causes)
        or "the heaviest unmatched variant is "
        f"{variants.name(int(np.where(lost, model.magnitudes()[used], -1).argmax()))}"
    )


def is_training_data(model: Model, match: Match, fileset: Fileset, trait: Trait | None) -> bool:
    """A model's frequencies are a fingerprint of the people it was fitted on."""
    if model.frequency is None or not match.found.any():
        return False
    some = np.flatnonzero(
        match.found[:1000] & np.isfinite(model.frequency[:1000]) & is_autosomal(model.variants[:1000])
    )[:100]
    if not len(some):
        return False
    everyone = np.ones((1, len(fileset.people)), bool)
    candidates = [(fileset, everyone if trait is None else np.vstack([everyone, trait.known]))]
    if len(fileset.people) < len(fileset.everyone) and len({source.people for source in fileset.sources}) == 1:
        candidates.append((fileset.with_everyone(), np.ones((1, len(fileset.everyone)), bool)))
    for people, members in candidates:
        frequencies = allele_frequency(
            oriented(people.count(match.rows[some], people.subsets(members)), match.swapped[some])
        )
        if np.isclose(frequencies, model.frequency[some, None], rtol=0, atol=2e-7).all(axis=0).any():
            return True
    return False
