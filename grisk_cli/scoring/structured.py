"""Scores of the models that are not sums: risk groups and networks. Both are log likelihood ratios."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grisk_cli.data.calibration import Exposure
from grisk_cli.data.copies import MISSING
from grisk_cli.data.models import Model
from grisk_cli.data.people import Variable
from grisk_cli.data.structured import GroupsModel, NetworkModel, RiskPath
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import Match
from grisk_cli.runtime.parallel import spans
from grisk_cli.stats.levels import as_trained

log = logging.getLogger(__name__)


def structured_scores(model: Model, match: Match, fileset: Fileset, exposures: Sequence[Variable]) -> np.ndarray:
    calls = np.full((len(model.variants), len(fileset.people)), MISSING, np.uint8)
    calls[match.found] = fileset.calls(match.rows[match.found], match.swapped[match.found])
    measured = [as_trained(exposure, exposures) for exposure in model.exposures]
    scores = np.empty(len(fileset.people))
    for part in spans(len(scores), 1_000_000 // max(1, len(calls))):
        values = np.vstack(
            [np.where(calls[:, part] == MISSING, np.nan, calls[:, part]), *(column[part] for column in measured)]
        )
        scores[part] = _SCORERS[model.kind](model, values)
    return scores


def group_scores(model: GroupsModel, values: np.ndarray) -> np.ndarray:
    """From (predictors, people) values, with NaN for missing."""
    categories = {
        len(model.variants) + number for number, exposure in enumerate(model.exposures) if exposure.levels is not None
    }
    total = np.zeros(values.shape[1])
    for path in model.paths:
        total += _path_scores(path, values, categories)
    return total / len(model.paths)


def _path_scores(path: RiskPath, values: np.ndarray, categories: set[int]) -> np.ndarray:
    """A person stays in their group if the step's value is missing, or training saw no one on their side."""
    children = np.zeros((len(path.groups) + 1, 2), int)
    for number, group in enumerate(path.groups, 1):
        children[group.parent, int(group.upper)] = number
    groups, still_open = np.zeros(values.shape[1], int), np.ones(values.shape[1], bool)
    for split in path.splits:
        value = values[split.predictor]
        child = children[
            groups, (value == split.value if split.predictor in categories else value > split.value).astype(int)
        ]
        still_open &= ~np.isnan(value) & (child > 0)
        groups = np.where(still_open, child, groups)
    return np.log([1.0, *(group.likelihood_ratio for group in path.groups)])[groups]


def network_scores(model: NetworkModel, values: np.ndarray) -> np.ndarray:
    count = len(model.variants)
    return network_scores_of_levels(
        model, np.array([*values[:count], *map(Exposure.level_of, model.exposures, values[count:])])
    )


def network_scores_of_levels(model: NetworkModel, levels: np.ndarray) -> np.ndarray:
    """Sum-product from the leaves to the roots, which sums out missing nodes exactly."""
    beliefs = {}
    for node, table in enumerate(model.tables):  # (2, levels, people): 1 where a level is possible
        possible = np.isnan(levels[node]) | (levels[node] == np.arange(table.shape[2])[:, None])
        beliefs[node] = np.array([possible, possible], float)
    scores = np.zeros(levels.shape[1])
    for node in _leaves_first(model.parents):
        belief, table = beliefs.pop(node), model.tables[node]
        message = sum(table[:, :, level, None] * belief[:, None, level] for level in range(table.shape[2]))
        if (parent := model.parents[node]) is not None:
            message = message * beliefs[parent]
        size = np.max(message, axis=1)
        scores += np.log(size[0] / size[1])
        if parent is not None:
            beliefs[parent] = message / size[:, None]
    return scores


def _leaves_first(parents: list[int | None]) -> list[int]:
    order = [node for node, parent in enumerate(parents) if parent is None]
    for node in order:
        order += [child for child, parent in enumerate(parents) if parent == node]
    if len(order) < len(parents):
        raise GriskError("the model's links form a cycle; a row was changed")
    return order[::-1]


_SCORERS: dict[str, Callable[[Any, np.ndarray], np.ndarray]] = {
    GroupsModel.kind: group_scores,
    NetworkModel.kind: network_scores,
}
