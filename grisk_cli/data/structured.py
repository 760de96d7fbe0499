"""The models that are not sums of weights: risk groups and networks."""

from dataclasses import dataclass

import numpy as np

from grisk_cli.data.models import Model

# By whether the predictor is a category, and whether the side is the upper one.
RELATIONS = {(False, False): "at_most", (False, True): "above", (True, False): "is_not", (True, True): "is"}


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


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupsModel(Model):
    """The score is the log likelihood ratio of a person's last group, averaged over the paths."""

    kind = "groups"

    paths: list[RiskPath]

    def condition(self, split: Split, upper: bool) -> tuple[str, str]:
        """The relation and value that put a person on one side of a split."""
        exposure = self.exposure(split.predictor)
        levels = exposure.levels if exposure else None
        value = levels[int(split.value)] if levels else repr(float(split.value)).removesuffix(".0")
        return RELATIONS[levels is not None, upper], value

    def split_label(self, split: Split) -> str:
        """A variant's two sides, or an exposure's upper one."""
        if self.exposure(split.predictor):
            return " ".join(self.condition(split, True))
        return "0,1|2" if split.value else "0|1,2"


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkModel(Model):
    """Its nodes are its predictors. Each has the trait and at most one other node as parents."""

    kind = "network"

    parents: list[int | None]
    tables: list[np.ndarray]  # P(level | class, parent's level) of each node: (2, parent's levels, levels), cases first
