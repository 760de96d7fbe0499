"""What must hold of a match before a score can be trusted."""

import logging
from collections.abc import Sequence

import numpy as np

from grisk_cli.data.calibration import Calibration
from grisk_cli.data.chromosomes import chromosome_names
from grisk_cli.data.models import Model
from grisk_cli.data.people import Variable
from grisk_cli.data.texts import is_among
from grisk_cli.errors import GriskError, counted, listing, option
from grisk_cli.genotypes.coverage import magnitudes
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import FATES, Match
from grisk_cli.genotypes.matching import LEAST_PEOPLE, Matcher
from grisk_cli.stats.levels import as_trained

log = logging.getLogger(__name__)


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
        f"{variants.name(int(np.where(lost, magnitudes(model.terms()[used]), -1).argmax()))}"
    )


def require_reference_sites(name: str, matcher: Matcher, match: Match, frequency: np.ndarray | None) -> None:
    """A few people's VCF lists only the sites where one of them differs from the reference genome.

    What is absent is then not unknown, and neither its mean nor nothing is right. PLINK 2 makes the reference
    allele the second, so the sign is that no site has that allele alone.
    """
    fileset, found = matcher.fileset, np.flatnonzero(match.found)
    absent = match.fates() == FATES.index("absent")
    if len(fileset.people) >= LEAST_PEOPLE or not absent.any() or (frequency is None and len(fileset.people) > 1):
        return
    found = found[:: -(-len(found) // 2000) or 1]
    counts = matcher.counts(match.rows[found])[0]
    of_first = np.full(len(found), np.nan) if frequency is None else frequency[found]
    of_first = np.nan_to_num(np.where(match.swapped[found], 1 - of_first, of_first), nan=0.5)
    called = counts.any(axis=1) & ~is_among(fileset.variants.a2.take(match.rows[found]), ["0", "."])
    expected = ((1 - of_first) ** (2 * counts.sum(axis=1)))[called].sum()
    if expected > 7 and counts[called, 1:].any(axis=1).all():
        raise GriskError(
            f"{name}: {fileset.name} lacks the sites where it has two reference alleles, "
            "as a VCF of variants only does "
            f"({absent.sum():,} are absent, and none of the {match.found.sum():,} others is such a site); "
            "call every site "
            "of the score, as from a gVCF. If no effect allele is a reference allele, "
            f"{option('missing', 'zero')} is right too"
        )


def require_covariates_as_trained(name: str, calibration: Calibration, covariates: Sequence[Variable]) -> None:
    """Age in months, or sex as 0 and 1 for 1 and 2, would move everyone's risk."""
    for one in calibration.covariates:
        values = as_trained(one.covariate, covariates, "covariate")
        values = values[~np.isnan(values)]
        if one.span is None or not len(values):
            continue
        far = one.outside(values)
        finding = (
            f"{name}: {one.covariate.name} ran from {one.span[0]:g} to {one.span[1]:g} in training, "
            f"and runs from {values.min():g} to {values.max():g} here"
        )
        if far.mean() > 0.2:
            raise GriskError(f"{finding}; give it in the same unit and coding")
        if far.any():
            log.warning(f"{finding}; NA is given to {counted(far.sum(), 'person')} far outside")
        elif one.outside(values, 0).mean() > 0.5:
            log.warning(f"{finding}; check its unit")
