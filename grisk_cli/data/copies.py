"""Arithmetic on counts and weights whose last axis is 0, 1 and 2 copies of an allele."""

import numpy as np

MISSING = 3  # the value of a missing call among copies 0, 1 and 2


def oriented(counts: np.ndarray, swapped: np.ndarray) -> np.ndarray:
    """Counts or weights by copies, on the last axis, turned round for the swapped variants."""
    return np.where(swapped.reshape(-1, *[1] * (counts.ndim - 1)), counts[..., ::-1], counts)


def allele_frequency(counts: np.ndarray) -> np.ndarray:
    """From counts by copies on the last axis; NaN without calls."""
    with np.errstate(invalid="ignore"):
        return (counts[..., 1] / 2 + counts[..., 2]) / (counts[..., 0] + counts[..., 1] + counts[..., 2])


def hardy_weinberg(frequency: np.ndarray | float) -> np.ndarray:
    """Chances of 0, 1 and 2 copies, on the last axis."""
    return np.stack([(1 - frequency) ** 2, 2 * frequency * (1 - frequency), frequency**2], axis=-1)


def expectation(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (values * shares).sum(axis=-1)


def shares_of(counts: np.ndarray) -> np.ndarray:
    """Zeros without calls."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)


def mean_weight(weights: np.ndarray, frequency: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """What a missing call adds: the mean over the counted people, else under Hardy-Weinberg at the frequency.

    `weights` is (variants, 3), or (variants, 1) per copy.
    """
    if weights.shape[1] == 1:
        return 2 * frequency * weights[:, 0]
    rest = 1 - frequency
    mean = rest * rest * weights[:, 0] + frequency * frequency * weights[:, 2] + 2 * frequency * rest * weights[:, 1]
    if counts is None:
        return mean
    with np.errstate(invalid="ignore"):
        observed = expectation(weights, counts) / counts.sum(axis=1)
    return np.where(np.isnan(observed), mean, observed)
