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
from grisk_cli.stats.regression import fit_logistic, fit_trait, logit, sigmoid

log = logging.getLogger(__name__)

_LEAST_PEOPLE = 30
_CHANCE = 0.001  # that a trait which has nothing to do with ancestry is found to follow it
_HARMLESS = 0.01  # as an addition to the inflation factor
_OUTLYING = 3  # SDs of a quantity, so that one odd person is no finding
_LEAST_ALIKE = 5  # pairs of a case and a control of one ancestry, in effect
TESTED, USUAL = 20, 10  # components


@dataclass(frozen=True)
class Finding:
    evidence: float = 0  # -log10 P
    share: float = 0  # of the trait's variance
    inflation: float = 0  # what it adds to the mean chi-square
    needed: int = 0  # leading components
    from_relatives: float = 0  # what they add to the mean chi-square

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
    if (axes := quick_axes(fileset)) is None:
        return Finding()
    if not len(real := np.flatnonzero(axes.spectrum.real)):
        return Finding(from_relatives=_among_relatives(axes, known, residual))
    from scipy.special import chdtrc

    scores = np.nan_to_num(axes.scores(axes.located(genome), real, own=True)[:, known])
    outcome = trait.values[known] if trait.binary else residual.clip(-_OUTLYING, _OUTLYING)
    deviances, shares, inflation = [fit_trait(basis, outcome, trait.binary).deviance], [], 0.0
    for own in scores:
        rest, share = unexplained(own, basis)
        if share > 1e-8:
            basis = np.vstack([basis, rest])
            shares.append(float(rest @ residual / len(rest)) ** 2)
            inflation += shares[-1] * len(own) * own.var() * share
        deviances.append(fit_trait(basis, outcome, trait.binary).deviance)
    chi_squares = -np.diff(deviances if trait.binary else len(outcome) * np.log(np.maximum(deviances, 1e-300))).clip(
        max=0
    )
    chance = 2 * min(chdtrc(len(real), chi_squares.sum()), len(real) * chdtrc(1, chi_squares.max()))
    relatives = _among_relatives(axes, known, unexplained(residual, basis)[0])
    return Finding(-math.log10(max(chance, 1e-300)), sum(shares), float(inflation), int(real[-1]) + 1, relatives)


def _among_relatives(axes: Axes, known: np.ndarray, residual: np.ndarray) -> float:
    """Their genotypes correlate by twice their kinship. A sample of people holds fewer of each one's relatives."""
    values, links = np.zeros(len(known)), axes.links
    values[known] = residual
    products = values[axes.sampled[links.first]] * values[axes.sampled[links.second]]
    return float(4 * links.closeness @ products / len(residual) * (len(known) / len(axes.sampled)) ** 2)


def components_of(fileset: Fileset, count: int, covariates: Sequence[Variable] = ()) -> list[Variable]:
    """Under names that the user's covariates do not have."""
    if not count:
        return []
    taken = any(re.fullmatch(r"(?i)pc\d+", covariate.name) for covariate in covariates)
    return fileset.once(("components", count), lambda: pca(fileset.genome(), count)).variables(
        "griskPC" if taken else "PC"
    )


def _needed(fileset: Fileset, trait: Trait, covariates: Sequence[Variable], adjusts: bool, scans: bool) -> int:
    """The components that the check asks for, which it may only if the caller `adjusts` by itself."""
    with quietly():
        trait = complete_cases(trait, covariates)
    found = ancestry_in(fileset, trait, covariates)
    remedy = option("pcs", max(USUAL, found.needed))
    if not found.is_clear:
        if scans and found.from_relatives > NOTABLE:
            log.warning(
                f"relatives who resemble each other in {trait.name} add about {found.from_relatives:.1f} to the "
                "inflation factor, so these P values, and the risks of grisk nbc, are too bold; "
                "grisk tune allows for relatives"
            )
        if found.inflation > NOTABLE:
            log.warning(
                f"trait {trait.name} may differ by ancestry only by chance, "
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


def _log_odds(trait: Trait, components: Sequence[Variable]) -> np.ndarray:
    """Of being a case, from ancestry alone, for the people whose trait is known. It must leave some doubt."""
    basis = covariate_basis(components, trait.known, report=False)
    log_odds = fit_logistic(basis, trait.values[trait.known]).coefficients @ basis
    doubt, fraction = float(sigmoid(log_odds) @ sigmoid(-log_odds)), trait.case_fraction
    if doubt < min(_LEAST_ALIKE + len(components) / 2, 0.2 * len(log_odds) * fraction * (1 - fraction)):
        raise GriskError(
            f"hardly any case of {trait.name} is of the same ancestry as a control, "
            "so its risk cannot be told from ancestry"
        )
    return log_odds


def with_ancestry(
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable],
    pcs: int | None,
    adjusts: bool = False,
    scans: bool = False,
) -> list[Variable]:
    """The covariates, and then `pcs` components. If that is None, the trait must not follow ancestry.

    A caller that `scans` takes people to be independent.
    """
    require_study(fileset.people, trait, covariates)
    count = _needed(fileset, trait, covariates, adjusts, scans) if pcs is None else checked("pcs", pcs)
    components = components_of(fileset, count, covariates)
    if components and trait.binary:
        with quietly():
            _log_odds(complete_cases(trait, [*covariates, *components]), components)
    return [*covariates, *components]


def matched_for_ancestry(fileset: Fileset, trait: Trait, pcs: int | None) -> Trait:
    """For methods that take no covariates: without the cases, and the controls, that an ancestry has too many of."""
    if not (components := with_ancestry(fileset, trait, (), pcs)):
        return trait
    trait = complete_cases(trait, components)
    kept, excess = np.zeros(len(trait.values), bool), np.zeros(len(trait.values))
    excess[trait.known] = _log_odds(trait, components) - logit(trait.case_fraction)
    order = (by_id := fileset.people.in_id_order())[np.argsort(excess[by_id], kind="stable")]
    for members, sign in zip(trait.classes, (-1, 1), strict=True):
        own = order[members[order]]
        kept[own] = np.diff(np.floor(np.cumsum(np.exp(np.minimum(sign * excess[own], 0))) + 0.5), prepend=0) > 0
    trait.among(kept).require_variation()
    log.info(
        f"dropped {counted((trait.known & ~kept).sum(), 'person')}, so that cases and controls have the same ancestry"
    )
    return trait.among(kept)
