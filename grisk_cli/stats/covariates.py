"""From covariates to a design matrix whose scale cannot matter."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from grisk_cli.data.people import People, Trait, Variable
from grisk_cli.errors import GriskError, counted, listing
from grisk_cli.runtime.resources import require_memory
from grisk_cli.stats.units import unitless

log = logging.getLogger(__name__)
_COLLINEAR = 1e-8  # the share of a column's variance that others leave unexplained


def complete_cases(trait: Trait, covariates: Sequence[Variable]) -> Trait:
    """The trait, missing for the people who lack a covariate."""
    for covariate in covariates:
        lacking = trait.known & np.isnan(covariate.values)
        if lacking.sum() == trait.known.sum():
            raise GriskError(f"covariate {covariate.name} is missing for everyone who is left; leave it out")
        if lacking.any():
            log.info(f"dropped {counted(lacking.sum(), 'person')} without {covariate.name}")
            trait = trait.among(~lacking)
    trait.require_variation()
    return trait


def _is_trait(variable: Variable, trait: Trait) -> bool:
    both = trait.known & ~np.isnan(variable.values)
    values, outcome = variable.values[both], trait.values[both]
    varied = len(values) >= 20 and np.ptp(values) > 0 and np.ptp(outcome) > 0
    recoded = varied and abs(np.corrcoef(unitless(values), unitless(outcome))[0, 1]) > 1 - 1e-9
    return bool(recoded) or variable.name.lower().split() == trait.name.lower().split()


def refuse_the_trait(variables: Sequence[Variable], trait: Trait, source: str = "") -> None:
    """No covariate or exposure may be the trait, by its name or in another coding."""
    for variable in (variable for variable in variables if _is_trait(variable, trait)):
        others = listing(other.name for other in variables if other is not variable)
        raise GriskError(
            f"{source and f'{source}: '}{variable.name} is the trait itself; name only the other columns ({others})"
        )


def require_study(people: People, trait: Trait, variables: Sequence[Variable]) -> None:
    """What every fit asks of its trait and its covariates or exposures."""
    people.require_values(trait, *variables)
    refuse_the_trait(variables, trait)


def design_columns(covariate: Variable, included: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    values = covariate.values[included]
    levels = np.unique(values)
    if len(levels) < 2 or not covariate.levels:
        yield covariate.name, values
    else:
        yield from (
            (f"{covariate.name} {covariate.levels[int(level)]}", 1.0 * (values == level)) for level in levels[1:]
        )


def unexplained(column: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, float]:
    """What an orthogonal basis leaves of a column, with mean square 1, and its share of the variance."""
    if column.min() == column.max():
        return column, 0.0
    rest = column - column.mean()
    rest /= np.abs(rest).max()
    variance = rest @ rest
    for _ in range(2):  # once more removes what rounding left
        rest = rest - (basis @ rest / len(rest)) @ basis
    left = rest @ rest
    return rest * np.sqrt(len(rest) / max(left, 1e-300)), float(left / variance)


def covariate_basis(
    covariates: Sequence[Variable], included: np.ndarray, report: bool = True, unreported: Sequence[Variable] = ()
) -> np.ndarray:
    """(1 + covariates, included people): an intercept, then orthogonal columns of mean square 1.

    The `unreported` covariates come last. They are not the user's, so dropping one is not worth a warning.
    """
    width = 1 + sum(len(covariate.levels or [0]) for covariate in (*covariates, *unreported))
    require_memory(40 * width * len(included), f"{width - 1} covariate columns", "use fewer")
    basis, used = np.ones((width, included.sum())), 1
    for number, covariate in enumerate([*covariates, *unreported]):
        for name, column in design_columns(covariate, included):
            basis[used], share = unexplained(column, basis[:used])
            used += share > _COLLINEAR
            if share <= _COLLINEAR and report and number < len(covariates):
                log.warning(
                    f"dropped covariate {name}: "
                    f"{'constant' if np.ptp(column) == 0 else 'collinear with those before it'}"
                )
    return basis[:used]


def independent_rows(design: np.ndarray) -> np.ndarray:
    """Which rows are not combinations of the rows before them."""
    gram, kept = design @ design.T, np.zeros(len(design), bool)
    lengths = np.diag(gram).copy()
    for row in range(len(design)):
        kept[row] = gram[row, row] > _COLLINEAR * lengths[row]
        if kept[row]:
            gram -= np.outer(gram[row], gram[row]) / gram[row, row]
    return kept
