"""What training does about a trait that follows ancestry: stop, adjust for components, or match on them."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.population.confounding import ancestry_in
from grisk_cli.population.pca import pca
from grisk_cli.population.suspicion import NOTABLE
from grisk_cli.rules import checked
from grisk_cli.runtime.notes import quietly
from grisk_cli.stats.covariates import complete_cases, covariate_basis, require_study
from grisk_cli.stats.regression import fit_logistic, logit, sigmoid

log = logging.getLogger(__name__)

_LEAST_ALIKE = 5  # pairs of a case and a control of one ancestry, in effect
_USUAL = 10  # components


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


def _needed(fileset: Fileset, trait: Trait, covariates: Sequence[Variable], adjusts: bool, scans: bool) -> int:
    """The components that the check asks for, which it may only if the caller `adjusts` by itself."""
    with quietly():
        trait = complete_cases(trait, covariates)
    found = ancestry_in(fileset, trait, covariates)
    remedy = option("pcs", max(_USUAL, found.needed))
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


def components_of(fileset: Fileset, count: int, covariates: Sequence[Variable] = ()) -> list[Variable]:
    """Under names that the user's covariates do not have."""
    if not count:
        return []
    taken = any(re.fullmatch(r"(?i)pc\d+", covariate.name) for covariate in covariates)
    return fileset.once(("components", count), lambda: pca(fileset.genome(), count)).variables(
        "griskPC" if taken else "PC"
    )
