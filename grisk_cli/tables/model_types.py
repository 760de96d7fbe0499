"""The three kinds of model, as they are held in memory."""

from dataclasses import dataclass, field

import numpy as np

from grisk_cli.genotypes.variants import Variants


def by_copies(weights: np.ndarray) -> np.ndarray:
    """(variants, 3) weights, also from (variants, 1) weights per copy."""
    return weights if weights.shape[1] == 3 else weights * np.arange(3)


def hardy_weinberg_mean(weights: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    if weights.shape[1] == 1:
        return 2 * frequency * weights[:, 0]
    rest = 1 - frequency
    return rest * rest * weights[:, 0] + frequency * frequency * weights[:, 2] + 2 * frequency * rest * weights[:, 1]


@dataclass(frozen=True)
class Calibration:
    """Log odds are intercept + slope x score, where a share `prior` of people are cases."""

    intercept: float
    slope: float
    prior: float
    prior_given: bool = False  # the user stated it, so it is a person's risk and not a study's case fraction
    control_mean: float | None = None
    control_sd: float | None = None


@dataclass(frozen=True)
class Exposure:
    """What a model must know to read an exposure: its levels if it is a category, or its cut points."""

    name: str
    levels: tuple[str, ...] | None = None
    cuts: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Model:
    variants: Variants
    frequency: np.ndarray | None = None  # of A1, in the training data
    exposures: list[Exposure] = field(default_factory=list)
    about: dict[str, str] = field(default_factory=dict)  # trait, method and settings
    calibration: Calibration | None = None


@dataclass(frozen=True, kw_only=True)
class WeightModel(Model):
    """A score is the sum of one weight per variant, looked up by copies of A1."""

    weights: np.ndarray  # (variants, 3); or (variants, 1), the weight per copy, for another program's additive score
    missing: np.ndarray | None = None  # W_MISSING; None or NaN where it must come from a frequency
    unusable: np.ndarray | None = None  # haplotype, diplotype and interaction rows

    def table(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return by_copies(self.weights[rows])

    @property
    def is_ensemble(self) -> bool:
        return self.about.get("ensemble") == "nested"


@dataclass(frozen=True)
class Split:
    """Divides people by a predictor: the model's variants by number, then its exposures.

    The upper side has more than `value`; or, for a category, the level with that index.
    """

    predictor: int
    value: float


@dataclass(frozen=True)
class Group:
    """A risk group. Group 0 is everyone, and the others count from 1 within their path."""

    step: int
    parent: int
    upper: bool
    cases: int
    controls: int
    likelihood_ratio: float


@dataclass(frozen=True)
class RiskPath:
    splits: list[Split]
    groups: list[Group]


@dataclass(frozen=True, kw_only=True)
class GroupsModel(Model):
    """The score is the log likelihood ratio of a person's last group, averaged over the paths."""

    paths: list[RiskPath]


@dataclass(frozen=True, kw_only=True)
class NetworkModel(Model):
    """Nodes are the variants, then the exposures. Each has the trait and at most one other node as parents."""

    parents: list[int | None]
    tables: list[
        np.ndarray
    ]  # for each node, P(level | class, parent's level): (2, parent's levels, levels), cases first
