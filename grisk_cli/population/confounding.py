"""Whether a trait follows ancestry in a way that the covariates leave, and the two ways to allow for it."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.population.components import QUICK, Axes, fit_axes
from grisk_cli.population.markers import LEAST_MARKERS
from grisk_cli.population.pca import pca
from grisk_cli.population.suspicion import NOTABLE, is_suspect
from grisk_cli.rules import checked
from grisk_cli.runtime.notes import quietly
from grisk_cli.stats.covariates import complete_cases, covariate_basis, require_study, unexplained
from grisk_cli.stats.regression import fit_logistic, logit

log = logging.getLogger(__name__)

_LEAST_PEOPLE = 30
_CHANCE = 0.001  # that a trait which has nothing to do with ancestry is found to follow it
_HARMLESS = 0.01  # as an addition to the inflation factor
TESTED, USUAL = 20, 10  # components


@dataclass(frozen=True)
class Finding:
    evidence: float = 0  # -log10 P
    share: float = 0  # of the trait's variance
    inflation: float = 0  # what it adds to the mean chi-square
    needed: int = 0  # leading components

    @property
    def is_clear(self) -> bool:
        return self.evidence > -math.log10(_CHANCE) and self.inflation > _HARMLESS


def quick_axes(fileset: Fileset) -> Axes | None:
    return fileset.once("axes", lambda: fit_axes(fileset.genome(), TESTED, QUICK))


def ancestry_in(fileset: Fileset, trait: Trait, covariates: Sequence[Variable] = ()) -> Finding:
    """The people whose trait is known must have every covariate. Components are fitted only if the screen asks."""
    known, genome = trait.known, fileset.genome().as_calls()
    if known.sum() < _LEAST_PEOPLE or len(genome.variants) < LEAST_MARKERS:
        return Finding()
    basis = covariate_basis(covariates, known, report=False)
    residual, left = unexplained(trait.values[known], basis)
    if left < 1e-8 or known.sum() < len(basis) + _LEAST_PEOPLE - 1 or not is_suspect(genome, known, basis, residual):
        return Finding()
    if (axes := quick_axes(fileset)) is None or not len(real := np.flatnonzero(axes.spectrum.real)):
        return Finding()
    from scipy.special import chdtrc

    scores, shares, inflation = np.nan_to_num(axes.scores(axes.located(genome), real, own=True)[:, known]), [], 0.0
    for own in scores:
        rest, share = unexplained(own, basis)
        basis = np.vstack([basis, rest := rest * (share > 1e-8)])
        terms = rest * residual
        shares.append((terms.mean() ** 2, terms.sum() ** 2 / max(terms @ terms, len(terms) / 2)))
        inflation += shares[-1][0] * len(own) * own.var() * share
    explained, chi_squares = np.array(shares).T
    chance = 2 * min(chdtrc(len(real), chi_squares.sum()), len(real) * chdtrc(1, chi_squares.max()))
    return Finding(-math.log10(max(chance, 1e-300)), float(explained.sum()), float(inflation), int(real[-1]) + 1)


def components_of(fileset: Fileset, count: int, covariates: Sequence[Variable] = ()) -> list[Variable]:
    """Under names that the user's covariates do not have."""
    if not count:
        return []
    taken = any(re.fullmatch(r"(?i)pc\d+", covariate.name) for covariate in covariates)
    return fileset.once(("components", count), lambda: pca(fileset.genome(), count)).variables(
        "griskPC" if taken else "PC"
    )


def _needed(fileset: Fileset, trait: Trait, covariates: Sequence[Variable], adjusts: bool) -> int:
    """The components that the check asks for, which it may only if the caller `adjusts` by itself."""
    with quietly():
        trait = complete_cases(trait, covariates)
    found = ancestry_in(fileset, trait, covariates)
    remedy = option("pcs", max(USUAL, found.needed))
    if not found.is_clear:
        if found.inflation > NOTABLE:
            log.warning(
                f"trait {trait.name} differs by ancestry no more than chance allows, "
                f"but that alone adds about {found.inflation:.1f} to the inflation factor; {remedy} removes it"
            )
        return 0
    finding = (
        f"trait {trait.name} follows ancestry, "
        f"which explains {found.share:.1%} of {'what the covariates leave of ' * bool(covariates)}it "
        f"(-log10 P {found.evidence:.0f})"
    )
    if not adjusts:
        raise GriskError(
            f"{finding}, so variants that only mark ancestry would pass for risk. "
            f"Give {remedy} to adjust for principal components, or {option('pcs', 0)} to go on without"
        )
    log.warning(
        f"{finding}; adjusting for {counted(found.needed, 'principal component')}, "
        f"as {option('pcs', found.needed)} would"
    )
    return found.needed


def with_ancestry(
    fileset: Fileset, trait: Trait, covariates: Sequence[Variable], pcs: int | None, adjusts: bool = False
) -> list[Variable]:
    """The covariates, and then `pcs` components. If that is None, the trait must not follow ancestry."""
    require_study(fileset.people, trait, covariates)
    count = _needed(fileset, trait, covariates, adjusts) if pcs is None else checked("pcs", pcs)
    return [*covariates, *components_of(fileset, count, covariates)]


def matched_for_ancestry(fileset: Fileset, trait: Trait, pcs: int | None) -> Trait:
    """For methods that take no covariates: without the cases, and the controls, that an ancestry has too many of."""
    if not (components := with_ancestry(fileset, trait, (), pcs)):
        return trait
    trait = complete_cases(trait, components)
    basis, kept = covariate_basis(components, trait.known, report=False), np.zeros(len(trait.values), bool)
    excess = np.zeros(len(kept))  # log odds of being a case, beyond everyone's
    excess[trait.known] = fit_logistic(basis, trait.values[trait.known]).coefficients @ basis - logit(
        trait.case_fraction
    )
    order = (by_id := fileset.people.in_id_order())[np.argsort(excess[by_id], kind="stable")]
    for members, sign in zip(trait.classes, (-1, 1), strict=True):
        own = order[members[order]]
        kept[own] = np.diff(np.floor(np.cumsum(np.exp(np.minimum(sign * excess[own], 0))) + 0.5), prepend=0) > 0
    if (trait.classes & kept).sum(axis=1).min() < 10:
        raise GriskError(
            f"hardly any case of {trait.name} is of the same ancestry as a control, "
            "so its risk cannot be told from ancestry"
        )
    log.info(
        f"dropped {counted((trait.known & ~kept).sum(), 'person')}, so that cases and controls have the same ancestry"
    )
    return trait.among(kept)
