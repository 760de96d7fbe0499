"""Weighting schemes that need only each variant's own statistics. Each gives (variants, 3) weights."""

import numpy as np

from grisk_cli.data.copies import oriented
from grisk_cli.data.inheritance import CARRIER_MODES, CODINGS, COPIES, carrier_tables
from grisk_cli.data.statistics import Statistics
from grisk_cli.genotypes.ploidy import copies_per_step
from grisk_cli.stats.regression import sigmoid


def count(statistics: Statistics) -> np.ndarray:
    calls = COPIES * copies_per_step(statistics.variants)
    return np.where(statistics.columns["BETA"][:, None] >= 0, calls, calls[:, ::-1])


def additive(statistics: Statistics) -> np.ndarray:
    return statistics.columns["BETA"][:, None] * (COPIES * copies_per_step(statistics.variants))


def or_additive(statistics: Statistics, weights: np.ndarray) -> np.ndarray:
    """Additive weights for the odd variant that has no others, such as one on X."""
    return np.where(np.isfinite(weights).all(axis=1, keepdims=True), weights, additive(statistics))


def genotypic(statistics: Statistics) -> np.ndarray:
    effects = [np.zeros(len(statistics)), statistics.columns["BETA_HET"], statistics.columns["BETA_HOM"]]
    return or_additive(statistics, np.column_stack(effects))


def _carrier_weights(counts: np.ndarray, mode: str) -> np.ndarray:
    from grisk_cli.association.counts import genotypic_effects

    return genotypic_effects(carrier_tables(counts, mode))[:, 1:] * CODINGS[mode]


def _of_risk_allele(statistics: Statistics, mode: str) -> np.ndarray:
    """The log odds ratio of the risk allele's carriers, which are A2's where that is the risk allele."""
    counts, of_a2 = statistics.counts, statistics.columns["BETA"] < 0
    return or_additive(statistics, oriented(_carrier_weights(oriented(counts, of_a2), mode), of_a2))


def dominant(statistics: Statistics) -> np.ndarray:
    return _of_risk_allele(statistics, "dominant")


def recessive(statistics: Statistics) -> np.ndarray:
    return _of_risk_allele(statistics, "recessive")


def _log_likelihood(counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Of (variants, 2, cells) counts, given each cell's chance of being a case."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(counts > 0, counts * np.log(np.stack([chances, 1 - chances], axis=1)), 0).sum(axis=(1, 2))


def best(statistics: Statistics) -> np.ndarray:
    from grisk_cli.kernels.count_fits import fit_additive

    counts = statistics.counts
    intercept, slope, _ = fit_additive(counts)
    chances = sigmoid(intercept[:, None] + slope[:, None] * (COPIES - 1))
    likelihoods, options = [_log_likelihood(counts, chances) + 1e-9], [additive(statistics)]  # additive wins ties
    for mode in CARRIER_MODES:
        table = carrier_tables(oriented(counts, statistics.columns["BETA"] < 0), mode)
        likelihoods.append(_log_likelihood(table, table[:, 0] / np.maximum(table.sum(axis=1), 1)))
        options.append(_of_risk_allele(statistics, mode))
    return np.array(options)[np.argmax(likelihoods, axis=0), np.arange(len(statistics))]
