"""What turns a score into a risk, or into a prediction of a quantity."""

import math
from dataclasses import dataclass

import numpy as np

from grisk_cli.errors import GriskError


@dataclass(frozen=True)
class Exposure:
    """What a model must know to read an exposure or a covariate: its levels if it is a category, or its cut points."""

    name: str
    levels: tuple[str, ...] | None = None
    cuts: tuple[float, ...] = ()

    def level_of(self, values: np.ndarray) -> np.ndarray:
        """A category's own codes, or the interval between cut points; NaN stays."""
        if self.levels is not None:
            return values
        return np.where(np.isnan(values), np.nan, np.searchsorted(self.cuts, values))


@dataclass(frozen=True)
class CovariateEffect:
    covariate: Exposure
    effects: tuple[float, ...]  # per unit, or one for each level
    span: tuple[float, float] | None = None  # a number's lowest and highest in training

    def __post_init__(self) -> None:
        if len(self.effects) != len(self.covariate.levels or [0]) or not all(map(math.isfinite, self.effects)):
            raise GriskError(f"covariate {self.covariate.name} needs a finite effect, or one for each level")

    def outside(self, values: np.ndarray, widths: float = 0.9) -> np.ndarray:
        """Which values lie beyond the training range by so many of its widths. By default a 0 among 1s and 2s does."""
        low, high = self.span or (-np.inf, np.inf)
        margin = widths * (high - low) if self.span else 0
        return (values < low - margin) | (values > high + margin)


@dataclass(frozen=True)
class Calibration:
    """Intercept + slope x score + the covariates' effects: log odds where a share `prior` are cases, or a quantity."""

    intercept: float
    slope: float
    prior: float | None  # None for a quantity
    prior_given: bool = False  # the user stated it, so it is a person's risk and not a study's case fraction
    control_mean: float | None = None
    control_sd: float | None = None
    covariates: tuple[CovariateEffect, ...] = ()

    def __post_init__(self) -> None:
        numbers = (self.intercept, self.slope, self.control_mean or 0, self.control_sd or 0)
        if not all(map(math.isfinite, numbers)) or not (self.prior is None or 0 < self.prior < 1):
            raise GriskError("a calibration needs a finite intercept and slope, and a prior between 0 and 1")
