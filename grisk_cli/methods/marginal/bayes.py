"""The `bayes` scheme: each variant's posterior mean effect, under a mixture fitted to the whole scan."""

import logging
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.inheritance import CARRIER_MODES, CODINGS, carrier_tables
from grisk_cli.data.models import WeightModel
from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError, option
from grisk_cli.methods.marginal.schemes import additive
from grisk_cli.methods.marginal.weights import weight_model
from grisk_cli.methods.training import Training

log = logging.getLogger(__name__)
_SIZES = np.array([0.25, 1, 4, 16, 64, 256, 2048])  # an effect's prior variance, in units of its sampling variance
_SHRINKAGE = _SIZES / (1 + _SIZES)
_SAMPLE = 50_000  # of the variants with little evidence; the rest are all used


def _additive_z(statistics: Statistics) -> np.ndarray:
    """|z| from the standard error, or else from P."""
    columns = statistics.columns
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.abs(columns["BETA"] / columns["SE"])
    if (lacking := ~np.isfinite(z) & (statistics.fitted)).any():
        from scipy.special import ndtri_exp

        z[lacking] = -ndtri_exp(-np.minimum(columns["NEG_LOG10_P"][lacking], 1e6) * np.log(10) - np.log(2))
    return z


def _modes(statistics: Statistics) -> tuple[np.ndarray, np.ndarray]:
    """(variants, modes) |z| and (variants, modes, 3) unshrunk weights. Without counts, every mode is additive."""
    z, weights = [np.nan_to_num(_additive_z(statistics))], [additive(statistics)]
    if statistics.has_counts:
        from grisk_cli.kernels.count_fits import fill_empty_cells

        counts = statistics.counts
        for mode in CARRIER_MODES:
            cells = fill_empty_cells(carrier_tables(counts, mode))
            effect = np.log(cells[:, 0, 1] * cells[:, 1, 0] / (cells[:, 0, 0] * cells[:, 1, 1]))
            known = np.isfinite(effect)
            z.append(np.where(known, np.abs(effect) / np.sqrt((1 / cells).sum(axis=(1, 2))), z[0]))
            weights.append(np.where(known[:, None], effect[:, None] * CODINGS[mode], weights[0]))
    return np.stack(z, axis=1), np.stack(weights, axis=1)


def _likelihoods(z: np.ndarray) -> np.ndarray:
    """(variants, 1 + modes x sizes), with no effect first, each row up to a factor."""
    logs = (z[..., None] ** 2 * _SHRINKAGE - np.log1p(_SIZES)).reshape(len(z), -1) / 2
    logs = np.column_stack([np.zeros(len(z)), logs])
    return np.exp(logs - logs.max(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: np.ndarray

    def weights(self, statistics: Statistics) -> np.ndarray:
        z, weights = _modes(statistics)
        posterior = _likelihoods(z) * self.shares
        posterior /= posterior.sum(axis=1, keepdims=True)
        return ((posterior[:, 1:].reshape(*z.shape, -1) * _SHRINKAGE).sum(axis=2)[..., None] * weights).sum(axis=1)


def fit_mixture(statistics: Statistics) -> Mixture:
    """By EM, from a start at which nearly every variant has no effect."""
    z = _additive_z(statistics)
    usable = np.flatnonzero(np.isfinite(z) & (statistics.fitted))
    if not len(usable):
        raise GriskError(
            f"{option('scheme', 'bayes')} needs standard errors or P values, and the statistics have neither"
        )
    strong, weak = usable[z[usable] > 3], usable[z[usable] <= 3]
    parts = [part[:: -(-len(part) // _SAMPLE) or 1] for part in (strong, weak)]
    repeats = np.repeat(
        [len(whole) / max(len(part), 1) for whole, part in zip((strong, weak), parts, strict=True)],
        list(map(len, parts)),
    )
    likelihoods = _likelihoods(_modes(statistics[np.concatenate(parts)])[0])
    shares = np.append(1, np.full(likelihoods.shape[1] - 1, 1e-4))
    for _ in range(300):
        shares *= (repeats / (likelihoods @ shares)) @ likelihoods
        shares = np.maximum(shares / shares.sum(), 1e-12)
    log.info(f"bayes: the fitted mixture gives {1 - shares[0]:.2%} of {len(usable):,} variants an effect")
    return Mixture(shares)


def bayes(training: Training) -> WeightModel:
    mixture, selection = fit_mixture(training.scan), training.selection
    return weight_model(selection, mixture.weights(selection.statistics), "bayes")
