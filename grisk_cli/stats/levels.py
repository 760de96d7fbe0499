"""Recording an exposure or covariate in a model, and reading it again as it was in training."""

import logging
from collections.abc import Sequence

import numpy as np

from grisk_cli.data.calibration import Exposure
from grisk_cli.data.people import Variable
from grisk_cli.errors import GriskError, listing, option

log = logging.getLogger(__name__)


def seen_levels(variable: Variable, included: np.ndarray) -> tuple[Exposure, np.ndarray]:
    """An exposure as a model records it, with only the levels that the included people have, and its values."""
    values = np.where(included, variable.values, np.nan)
    if variable.levels is None:
        return Exposure(variable.name), values
    codes = np.unique(values[~np.isnan(values)])
    levels = tuple(variable.levels[int(code)] for code in codes)
    return Exposure(variable.name, levels), np.where(np.isnan(values), np.nan, np.searchsorted(codes, values))


def as_trained(exposure: Exposure, given: Sequence[Variable], noun: str = "exposure") -> np.ndarray:
    """A number, or the index of a level as the model numbers them."""
    variable = next((variable for variable in given if variable.name.lower() == exposure.name.lower()), None)
    if variable is None:
        raise GriskError(
            f"the model uses the {noun} {exposure.name}; give {option(noun + 's', 'FILE')} with that column"
        )
    if (lacking := np.isnan(variable.values)).all():
        log.warning(f"{noun} {exposure.name} is missing for everyone")
        return variable.values
    if (variable.levels is None) != (exposure.levels is None):
        raise GriskError(
            f"{noun} {exposure.name} was "
            f"{'a number' if exposure.levels is None else 'a category'} in training, and is not here"
        )
    if variable.levels is None or exposure.levels is None:
        return variable.values
    seen = [variable.levels[int(code)] for code in np.unique(variable.values[~lacking])]
    if unseen := [level for level in seen if level not in exposure.levels]:
        raise GriskError(
            f"{noun} {exposure.name} has the level {unseen[0]!r}, "
            f"which training never saw ({listing(exposure.levels)}); "
            "correct it, or write NA to score those people without it"
        )
    codes = [exposure.levels.index(level) if level in seen else np.nan for level in variable.levels]
    return np.array([*codes, np.nan])[np.where(lacking, -1, variable.values).astype(int)]
