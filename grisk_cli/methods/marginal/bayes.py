"""The `bayes` scheme: each variant's posterior mean effect, under a mixture fitted to the whole scan."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from grisk_cli.data.inheritance import CARRIER_MODES, CODINGS
from grisk_cli.data.models import WeightModel
from grisk_cli.data.statistics import COUNTS, Statistics
from grisk_cli.errors import GriskError, option
from grisk_cli.methods.marginal.schemes import additive
from grisk_cli.methods.marginal.weights import weight_model
from grisk_cli.methods.training import Training
from grisk_cli.runtime.parallel import spans

log = logging.getLogger(__name__)
_SIZES = np.array([0.25, 1, 4, 16, 64, 256, 2048])  # an effect's prior variance, in units of its sampling variance
_SHRINKAGE = _SIZES / (1 + _SIZES)
NOTHING_PREDICTS = "nothing predicts: the statistics are as chance would give, so every weight is 0"
_CELLS = 48  # along each mode's z, finest near 0
_CLEAR_GAIN = 4.0  # in log likelihood over no effects at all, which chance gives about one scan in a hundred


def _mode_effects(statistics: Statistics) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each carrier mode's log odds ratio and its |z|, with half a person added to a table that has an empty cell."""
    for mode in CARRIER_MODES if statistics.has_counts else ():
        least = int(CODINGS[mode].argmax())
        classes = ([statistics.columns[name] for name in names] for names in (COUNTS[:3], COUNTS[3:]))
        cells = np.array([sum(part) for counts in classes for part in (counts[:least], counts[least:])], np.float32)
        cells += np.float32(0.5) * (cells.min(axis=0) == 0)
        effect = np.log(cells[1] * cells[2] / (cells[0] * cells[3]))
        yield mode, effect, np.abs(effect) / np.sqrt((1 / cells).sum(axis=0))


def _modes(statistics: Statistics, with_weights: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """(modes, variants) |z| and (modes, variants, 3) unshrunk weights. Without counts, every mode is additive."""
    z, weights = [np.nan_to_num(np.abs(statistics.z))], [additive(statistics)] if with_weights else []
    for mode, effect, own in _mode_effects(statistics):
        known = np.isfinite(effect)
        z.append(np.where(known, own, z[0]))
        if with_weights:
            weights.append(np.where(known[:, None], effect[:, None] * CODINGS[mode], weights[0]))
    return np.array(z), np.array(weights)


def _likelihoods(z: np.ndarray) -> np.ndarray:
    """(variants, 1 + modes x sizes), with no effect first, each row up to a factor."""
    logs = (z[..., None] ** 2 * _SHRINKAGE - np.log1p(_SIZES)).reshape(len(z), -1) / 2
    logs = np.column_stack([np.zeros(len(z)), logs])
    return np.exp(logs - logs.max(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: np.ndarray
    variants: int

    @property
    def has_effects(self) -> bool:
        return bool(self.shares[1:].any())

    def weights(self, statistics: Statistics) -> np.ndarray:
        """(variants, 3) posterior means."""
        z, weights = _modes(statistics)
        if not self.has_effects:
            return np.zeros(weights.shape[1:])
        posterior = _likelihoods(z.T) * self.shares
        posterior /= posterior.sum(axis=1, keepdims=True)
        return ((posterior[:, 1:].reshape(*z.T.shape, -1) @ _SHRINKAGE).T[..., None] * weights).sum(axis=0)


def _cells(statistics: Statistics) -> tuple[np.ndarray, np.ndarray]:
    """The variants, pooled on a grid of their modes' z: the number in each cell, and its modes' root mean squares."""
    totals: Any = 0
    for part in spans(len(statistics), 1 << 17):
        chunk = statistics[part]
        z = _modes(chunk, with_weights=False)[0].compress(chunk.fitted & np.isfinite(chunk.z), axis=1)
        steps = np.minimum(np.sqrt(z) * 10, _CELLS - 1).astype(np.int32)
        cells = np.ravel_multi_index(tuple(steps), (_CELLS,) * len(z))
        totals = totals + np.array(
            [np.bincount(cells, values, _CELLS ** len(z)) for values in (None, *np.minimum(z, 1e3) ** 2)]
        )
    totals = totals[:, totals[0] > 0]
    return totals[0], np.sqrt(totals[1:] / totals[0]).T


def fit_mixture(statistics: Statistics) -> Mixture:
    """By EM, from a start at which nearly every variant has no effect. None has, unless the scan clearly shows some."""
    counts, z = _cells(statistics)
    if not len(counts):
        raise GriskError(
            f"{option('scheme', 'bayes')} needs standard errors or P values, and the statistics have neither"
        )
    likelihoods = _likelihoods(z)
    shares = np.append(1, np.full(likelihoods.shape[1] - 1, 1e-4))
    for _ in range(300):
        shares *= (counts / (likelihoods @ shares)) @ likelihoods
        shares = np.maximum(shares / shares.sum(), 1e-12)
    if counts @ (np.log(likelihoods @ shares) - np.log(np.maximum(likelihoods[:, 0], 1e-300))) < _CLEAR_GAIN:
        shares = np.eye(len(shares))[0]
    return Mixture(shares, int(counts.sum()))


def bayes(training: Training) -> WeightModel:
    mixture, selection = fit_mixture(training.scan), training.selection
    if mixture.has_effects:
        log.info(
            f"bayes: the fitted mixture gives {1 - mixture.shares[0]:.2%} of {mixture.variants:,} variants an effect"
        )
    else:
        log.warning(NOTHING_PREDICTS)
    return weight_model(selection, mixture.weights(selection.statistics), "bayes")
