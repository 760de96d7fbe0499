"""The genotypic model with covariates, on the tiles of adjusted.py.

The commonest genotype is the base, and each of the other two has an effect. As there, the null model's information
only steers the Newton steps, and the gradient is exact.
"""

import math

import numpy as np

from grisk_cli.kernels.adjusted import (
    FIRTH,
    INCLUDED,
    LEVERAGE,
    LINEAR,
    LOGIT,
    OUTCOME,
    RESIDUAL,
    SKIP,
    WEIGHT,
    add_products,
    dot_of,
    fast_sigmoid,
    solve_with,
    spread_codes,
    without_missing,
)
from grisk_cli.kernels.jit import summing_kernel

_F = np.float32
CERTAIN = 25.0  # the log odds of a genotype that only cases have


@summing_kernel
def _of_genotype(
    codes: np.ndarray, code: int, basis: np.ndarray, null: np.ndarray, cross: np.ndarray
) -> tuple[float, float]:
    """Its people's null weights and residuals, summed. Sets `cross` to their weighted covariates."""
    weighted, weight, residual = np.empty(basis.shape[2], np.float32), 0.0, 0.0
    cross[:] = 0
    for t in range(len(basis)):
        weights = residuals = _F(0)
        for i in range(len(weighted)):
            has = _F(codes[t, i] == np.uint8(code))
            weighted[i] = has * null[WEIGHT, t, i]
            weights, residuals = weights + weighted[i], residuals + has * null[RESIDUAL, t, i]
        weight, residual = weight + weights, residual + residuals
        add_products(basis[t], weighted, cross)
    return weight, residual


@summing_kernel
def _evaluate(
    codes: np.ndarray,
    others: np.ndarray,
    basis: np.ndarray,
    null: np.ndarray,
    shift: np.ndarray,
    effects: np.ndarray,
    leverages: np.ndarray,
    score: np.ndarray,
    sums: np.ndarray,
) -> float:
    """The log likelihood, less a constant. Sets `score`, and `sums` (2, 2) to the `others`' weights and residuals.

    For Firth's fit, `leverages` are a factor for the null model's and what each of the two genotypes adds to that.
    """
    line, chances = np.empty(basis.shape[2], np.float32), np.empty(basis.shape[2], np.float32)
    first, second, likelihood = np.uint8(others[0]), np.uint8(others[1]), 0.0
    effect_1, effect_2, usual, own_1, own_2 = (
        _F(effects[0]),
        _F(effects[1]),
        _F(leverages[0]),
        _F(leverages[1]),
        _F(leverages[2]),
    )
    score[:] = 0
    sums[:] = 0
    for t in range(len(basis)):
        for i in range(len(line)):
            line[i] = null[LOGIT, t, i] + effect_1 * _F(codes[t, i] == first) + effect_2 * _F(codes[t, i] == second)
        for j in range(len(shift)):
            step = _F(shift[j])
            for i in range(len(line)):
                line[i] += step * basis[t, j, i]
        for i in range(len(line)):  # of each person's own outcome
            chances[i] = fast_sigmoid(line[i] * (_F(2) * null[OUTCOME, t, i] - _F(1)))
        ratio, weight_1, weight_2, residual_1, residual_2 = 1.0, _F(0), _F(0), _F(0), _F(0)
        for i in range(len(line)):
            called = null[INCLUDED, t, i] * _F(codes[t, i] != 1)
            is_1, is_2, chance = _F(codes[t, i] == first), _F(codes[t, i] == second), chances[i]
            weight = chance * (_F(1) - chance) * called
            leverage = weight * (usual * null[LEVERAGE, t, i] + own_1 * is_1 + own_2 * is_2)
            residual = (_F(2) * null[OUTCOME, t, i] - _F(1)) * (
                (_F(1) - chance) * called + leverage * (_F(0.5) - chance)
            )
            weight_1, weight_2, line[i] = weight_1 + is_1 * weight, weight_2 + is_2 * weight, residual
            residual_1, residual_2 = residual_1 + is_1 * residual, residual_2 + is_2 * residual
        for i in range(len(line)):
            called = null[INCLUDED, t, i] * _F(codes[t, i] != 1)
            ratio *= np.float64(chances[i] / (_F(1) - abs(null[RESIDUAL, t, i])) if called else _F(1))
        likelihood += math.log(ratio) if 1e-250 < ratio < 1e250 else np.nan
        sums[0, 0], sums[0, 1] = sums[0, 0] + weight_1, sums[0, 1] + weight_2
        sums[1, 0], sums[1, 1] = sums[1, 0] + residual_1, sums[1, 1] + residual_2
        add_products(basis[t], line, score)
    return likelihood


@summing_kernel
def _step(
    factor: np.ndarray,
    means: np.ndarray,
    score: np.ndarray,
    sums: np.ndarray,
    free: np.ndarray,
    extra: np.ndarray,
    shift: np.ndarray,
    effects: np.ndarray,
) -> tuple[float, float]:
    """Newton's, for `shift` and the `free` effects. Returns its squared length in errors, and the effects' change.

    `means` are each genotype's mean covariates, and `extra` the share that Firth's penalty adds to its weight.
    """
    solved, weight_1, weight_2 = np.empty((3, len(score))), sums[0, 0] * free[0], sums[0, 1] * free[1]
    solve_with(factor, means[0], solved[0])
    solve_with(factor, means[1], solved[1])
    solve_with(factor, score, solved[2])
    own_1 = weight_1 * (1 + extra[0] - weight_1 * dot_of(means[0], solved[0])) + 1 - free[0]
    own_2 = weight_2 * (1 + extra[1] - weight_2 * dot_of(means[1], solved[1])) + 1 - free[1]
    shared = -weight_1 * weight_2 * dot_of(means[0], solved[1])
    if not (own_1 > 0 and own_1 * own_2 - shared * shared > 1e-3 * weight_1 * weight_2):
        return np.nan, np.nan
    pull_1 = sums[1, 0] * free[0] - weight_1 * dot_of(means[0], solved[2])
    pull_2 = sums[1, 1] * free[1] - weight_2 * dot_of(means[1], solved[2])
    change_1 = (own_2 * pull_1 - shared * pull_2) / (own_1 * own_2 - shared * shared)
    change_2 = (own_1 * pull_2 - shared * pull_1) / (own_1 * own_2 - shared * shared)
    length, size = change_1 * pull_1 + change_2 * pull_2 + dot_of(score, solved[2]), max(abs(change_1), abs(change_2))
    share = 1.0 if extra[2] == 0 else min(1.0, extra[2] / (size + 1e-30))
    effects[0], effects[1] = effects[0] + share * change_1, effects[1] + share * change_2
    for j in range(len(shift)):
        shift[j] += solved[2, j] - share * (change_1 * weight_1 * solved[0, j] + change_2 * weight_2 * solved[1, j])
    return length, size


@summing_kernel
def fit_genotypic(
    block: np.ndarray,
    mask: np.ndarray,
    methods: np.ndarray,
    others: np.ndarray,
    starts: np.ndarray,
    basis: np.ndarray,
    by_person: np.ndarray,
    null: np.ndarray,
    squares: float,
    fits: np.ndarray,
) -> None:
    """Set `fits`, (variants, 4), to the two effects and the deviances without and with them, where they can be settled.

    `others` are the codes of the two genotypes. `starts` are 0; or NaN for one that nobody has; or plus or minus
    CERTAIN for one that is all of a class, which makes the effects Firth's.
    """
    k = basis.shape[1]
    spread = np.zeros(basis.shape[0] * basis.shape[2] // 4, np.uint32)
    codes = spread.view(np.uint8).reshape(basis.shape[0], basis.shape[2])
    factor, means, sums, first_sums = np.zeros((k, k)), np.zeros((2, k)), np.zeros((2, 2)), np.zeros((2, 2))
    score, first_score, shift, effects = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(2)
    free, extra, leverages = np.zeros(2), np.zeros(3), np.zeros(3)
    for row in range(len(block)):
        if methods[row] == SKIP:
            continue
        spread_codes(block[row], spread)
        left = squares - without_missing(block, row, mask, by_person, factor, first_score)
        for one in range(2):
            first_sums[0, one], first_sums[1, one] = _of_genotype(codes, others[row, one], basis, null, means[one])
            for j in range(k):
                means[one, j] /= max(first_sums[0, one], 1e-30)
        for stage in range(3 if methods[row] == FIRTH else 2):  # without the effects, with them, and Firth's
            shift[:], leverages[:], extra[:], deviance = 0, 0, 0, np.nan
            extra[2] = 0 if methods[row] == LINEAR else 1.5  # the longest step
            for one in range(2):
                free[one] = (stage == 1 and starts[row, one] == 0) or (stage == 2 and not np.isnan(starts[row, one]))
                effects[one] = starts[row, one] if stage == 1 and abs(starts[row, one]) > 0 else 0
            length, size = _step(factor, means, first_score, first_sums, free, extra, shift, effects)
            if methods[row] == LINEAR:
                deviance = left - length if left - length > 0.01 * squares else np.nan
            for _ in range(0 if methods[row] == LINEAR else 40):
                likelihood = _evaluate(codes, others[row], basis, null, shift, effects, leverages, score, sums)
                settled = stage < 2 or leverages[0] > 0
                for one in range(2 * (stage == 2)):  # each genotype's leverages add up to about 1
                    own = free[one] / max(sums[0, one], 1e-30)
                    settled &= abs(own - leverages[1 + one]) <= 1e-3 * own
                    leverages[0], leverages[1 + one], extra[one] = 1, own, min(own / 2, 2.0)
                length, size = _step(factor, means, score, sums, free, extra, shift, effects)
                if not length >= (1e-9 if stage else 1e-4) and not size >= 4e-6 and (settled or not length >= 0):
                    deviance = -2 * likelihood - length
                    break
            if stage < 2:
                fits[row, 2 + stage] = deviance
            fits[row, 0], fits[row, 1] = (np.nan, np.nan) if np.isnan(deviance) else (effects[0], effects[1])
