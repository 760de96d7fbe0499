"""Exposures as the methods that split on them see them."""

from collections.abc import Sequence

import numpy as np

from grisk_cli.data.models import Exposure
from grisk_cli.data.people import Variable


def cut_points(values: np.ndarray, quantiles: Sequence[float]) -> list[float]:
    """Observed values that leave someone above them: the quantiles, or all of them if there are few."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    cuts = distinct if len(distinct) <= len(quantiles) + 1 else np.unique(np.quantile(known, quantiles, method="lower"))
    return [cut for cut in cuts.tolist() if cut < distinct[-1]]


def seen_levels(variable: Variable, included: np.ndarray) -> tuple[Exposure, np.ndarray]:
    """An exposure as a model records it, with only the levels that the included people have, and its values."""
    values = np.where(included, variable.values, np.nan)
    if variable.levels is None:
        return Exposure(variable.name), values
    codes = np.unique(values[~np.isnan(values)])
    levels = tuple(variable.levels[int(code)] for code in codes)
    return Exposure(variable.name, levels), np.where(np.isnan(values), np.nan, np.searchsorted(codes, values))
