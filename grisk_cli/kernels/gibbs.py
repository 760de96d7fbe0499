"""One Gibbs sweep of the joint fit, on bit planes as `packing.split_planes` writes them.

A variant's classes are 0, 1 and 2 copies of its first allele. `codings`, (variants, modes, 3 + modes),
holds each mode's standardised value in each class (a missing call is 0, the mean), then its products with the
modes. So the residual summed by class, in one pass over the variant's bits, gives the likelihood of every mode
and size.
"""

import math

import numpy as np

from grisk_cli.kernels.bits import sum_by_bits
from grisk_cli.kernels.jit import kernel, summing_kernel

MODES = 3


@summing_kernel
def _subtract(planes: np.ndarray, row: int, change: np.ndarray, included: np.ndarray, residual: np.ndarray) -> None:
    """Take each included person's class's `change` from the residual. `planes` is viewed as 32-bit words."""
    none, one, two = change[0], change[1], change[2]
    lanes = len(residual) // planes.shape[2]
    for word in range(planes.shape[2]):
        low, high = planes[row, 0, word], planes[row, 1, word]
        for lane in range(lanes):
            bit, at = np.uint32(np.uint32(1) << np.uint32(lane & 31)), np.uint64(32 * word + lane)
            value = (none if low & bit else one) if high & bit else (np.float32(0) if low & bit else two)
            residual[at] -= value * included[at]


@kernel
def sweep(
    planes: np.ndarray,
    codings: np.ndarray,
    complete: np.ndarray,
    visits: np.ndarray,
    uniforms: np.ndarray,
    normals: np.ndarray,
    priors: np.ndarray,
    variances: np.ndarray,
    noise: float,
    included: np.ndarray,
    residual: np.ndarray,
    states: np.ndarray,
    effects: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Redraw the state (0, or 1 + mode x sizes + size) and effect of each variant in `visits`.

    `priors`, (modes, sizes), are odds against no effect, and `variances` are relative to the `noise` variance.
    To `sums`, (variants, modes + 2), are added each mode's conditional mean effect, the chance of any, and 1.
    """
    people, sizes, words = included.astype(np.float64).sum(), len(variances), planes.shape[2]
    shrinkage = variances / (1 + people * variances)
    log_priors = np.log(priors) - np.log1p(people * variances) / 2
    total, halves = residual.astype(np.float64).sum(), planes.view(np.uint32)
    dots, odds, change = np.empty(MODES), np.empty((MODES, sizes)), np.empty(3, np.float32)
    for turn in range(len(visits)):
        v = visits[turn]
        if complete[v]:
            both, high, _ = sum_by_bits(residual, planes, 2 * v * words, (2 * v + 1) * words, words, 2)
            low = both
        else:
            low, high, both = sum_by_bits(residual, planes, 2 * v * words, (2 * v + 1) * words, words, 3)
        old_mode = max(states[v] - 1, 0) // sizes
        peak = 0.0
        for mode in range(MODES):
            dots[mode] = (
                codings[v, mode, 0] * both
                + codings[v, mode, 1] * (high - both)
                + codings[v, mode, 2] * (total - low - high + both)
            )
            dots[mode] += effects[v] * codings[v, mode, 3 + old_mode]  # put the variant's own effect back
            peak = max(peak, dots[mode] ** 2 * shrinkage[-1] / (2 * noise))
        null = mass = math.exp(-peak)
        for mode in range(MODES):
            for size in range(sizes):
                usable = codings[v, mode, 3 + mode] > 0
                odds[mode, size] = (
                    math.exp(log_priors[mode, size] + dots[mode] ** 2 * shrinkage[size] / (2 * noise) - peak)
                    if usable
                    else 0.0
                )
                mass += odds[mode, size]
        state, effect, left = 0, 0.0, uniforms[turn] * mass - null
        for mode in range(MODES):
            mean = 0.0
            for size in range(sizes):
                mean += odds[mode, size] * shrinkage[size]
                if 0 <= left < odds[mode, size]:
                    state = 1 + mode * sizes + size
                    effect = dots[mode] * shrinkage[size] + math.sqrt(noise * shrinkage[size]) * normals[turn]
                left -= odds[mode, size]
            sums[v, mode] += mean * dots[mode] / mass
        sums[v, MODES] += 1 - null / mass
        sums[v, MODES + 1] += 1
        if state or states[v]:
            for copies in range(3):
                change[copies] = (
                    effect * codings[v, max(state - 1, 0) // sizes, copies] - effects[v] * codings[v, old_mode, copies]
                )
            _subtract(halves, v, change, included, residual)
            states[v], effects[v] = state, effect
