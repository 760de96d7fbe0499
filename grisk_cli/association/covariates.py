"""From covariates to a design matrix whose scale cannot matter."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from grisk_cli.errors import GriskError, counted
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.genotypes.resources import require_memory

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


def _columns(covariate: Variable, included: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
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


def covariate_basis(covariates: Sequence[Variable], included: np.ndarray, report: bool = True) -> np.ndarray:
    """(1 + covariates, included people): an intercept, then orthogonal columns of mean square 1."""
    width = 1 + sum(len(covariate.levels or [0]) for covariate in covariates)
    require_memory(40 * width * len(included), f"{width - 1} covariate columns", "use fewer")
    basis, used = np.ones((width, included.sum())), 1
    for covariate in covariates:
        for name, column in _columns(covariate, included):
            basis[used], share = unexplained(column, basis[:used])
            used += share > _COLLINEAR
            if share <= _COLLINEAR and report:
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
