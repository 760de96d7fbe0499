"""One variant at a time against a trait, with covariates, at a cost linear in their number.

The covariates are orthonormal under the null model's weights, so their block of the information is the
identity, less the few people with a missing call. That block only steers the Newton steps: the gradient
is exact, so the estimate is the full fit's. The genotype is kept orthogonal to the covariates under the
current weights, which makes its own information, and so the standard error, exact too.

People lie in tiles that fit the CPU's first cache: `basis` is (tiles, covariates, tile), and a value per
person is (tiles, tile). Sums are float32 within a tile and float64 across tiles. No variant's result
depends on its neighbours in the block.
"""

import math

import numpy as np

from grisk_cli.kernels.bits import last_word, load_word, popcount
from grisk_cli.kernels.jit import inline, summing_kernel

TILE = 512
INCLUDED, WEIGHT, RESIDUAL, LOGIT, OUTCOME, LEVERAGE = range(6)  # the rows of `null`
SKIP, LINEAR, LOGISTIC, FIRTH = range(4)
_F = np.float32


@inline
def fast_sigmoid(logit: np.float32) -> np.float32:
    """With exp as a polynomial times a power of two, which vectorises."""
    x = min(max(-logit, _F(-30)), _F(30))
    power = np.floor(x * _F(1.442695041) + _F(0.5))
    r = x - power * _F(0.6931471806)
    high = _F(1 / 24) + r * (_F(1 / 120) + r * (_F(1 / 720) + r * _F(1 / 5040)))
    series = _F(1) + r * (_F(1) + r * (_F(0.5) + r * (_F(1 / 6) + r * high)))
    return _F(1) / (_F(1) + series * np.int32((np.int32(power) + 127) << 23).view(np.float32))


@summing_kernel
def without_missing(
    block: np.ndarray, row: int, mask: np.ndarray, by_person: np.ndarray, factor: np.ndarray, score: np.ndarray
) -> float:
    """Take the people with a missing call out of the null fit, and return their squared residuals.

    `by_person` rows are the covariates and then the residual, scaled by the root of the weight. Sets
    `factor` to the Cholesky factor of the information (NaN if singular), and `score` to the gradient.
    """
    k, whole = len(score), block.shape[1] // 8
    lost = np.zeros((k + 1, by_person.shape[1]), np.float32)
    for i in range(len(mask)):
        word = load_word(block, row * block.shape[1] + 8 * i) if i < whole else last_word(block, row)
        missing = word & ~(word >> np.uint64(1)) & mask[i]
        while missing:
            person = np.uint64(32 * i + (popcount(missing ^ missing - np.uint64(1)) >> 1))
            missing &= missing - np.uint64(1)
            for a in range(k + 1):
                value = by_person[person, a]
                for b in range(by_person.shape[1]):
                    lost[a, b] += value * by_person[person, b]
    for a in range(k):
        score[a] = -lost[k, a]
        for b in range(a + 1):
            value = (a == b) - np.float64(lost[a, b])
            for c in range(b):
                value -= factor[a, c] * factor[b, c]
            factor[a, b] = value / factor[b, b] if b < a else math.sqrt(value) if value > 1e-3 else np.nan
    return lost[k, k]


@summing_kernel
def solve_with(factor: np.ndarray, right: np.ndarray, solution: np.ndarray) -> None:
    for a in range(len(right)):
        value = right[a]
        for b in range(a):
            value -= factor[a, b] * solution[b]
        solution[a] = value / factor[a, a]
    for a in range(len(right) - 1, -1, -1):
        solution[a] /= factor[a, a]
        for b in range(a):
            solution[b] -= factor[a, b] * solution[a]


@inline
def dot_of(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inline
def spread_codes(packed: np.ndarray, spread: np.ndarray) -> None:
    """Give each code a byte of the uint32 `spread`."""
    for i in range(len(packed)):
        byte = np.uint32(packed[i])
        spread[i] = (byte | byte << 6 | byte << 12 | byte << 18) & 0x03030303


@summing_kernel
def add_products(tile: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for j in range(len(sums)):
        total = _F(0)
        for i in range(len(values)):
            total += tile[j, i] * values[i]
        sums[j] += total


@summing_kernel
def _project(
    codes: np.ndarray,
    dosages: np.ndarray,
    centre: np.float32,
    basis: np.ndarray,
    null: np.ndarray,
    work: np.ndarray,
    cross: np.ndarray,
) -> tuple[float, float]:
    """Decode into work[0], with work[1] marking the called; return g'Wg and g'r, and set `cross` to X'Wg.

    `dosages`, unless empty, add their distance from the nearest genotypes, which the codes are.
    """
    weighted = np.empty(basis.shape[2], np.float32)
    information = gradient = 0.0
    cross[:] = 0
    for t in range(len(basis)):
        squares = products = _F(0)
        for i in range(len(weighted)):
            code = codes[t, i]
            called = null[INCLUDED, t, i] * _F(code != 1)
            genotype = (_F(code == 0) - _F(code == 3) - centre) * called
            work[0, t, i], work[1, t, i] = genotype, called
        own = dosages[t * len(weighted) : (t + 1) * len(weighted)]
        for i in range(len(own)):
            work[0, t, i] += (own[i] - np.rint(own[i])) * work[1, t, i]
        for i in range(len(weighted)):
            weighted[i] = work[0, t, i] * null[WEIGHT, t, i]
            squares += work[0, t, i] * weighted[i]
            products += work[0, t, i] * null[RESIDUAL, t, i]
        information, gradient = information + squares, gradient + products
        add_products(basis[t], weighted, cross)
    return information, gradient


@summing_kernel
def _predict(
    basis: np.ndarray, null: np.ndarray, work: np.ndarray, remove: np.ndarray, shift: np.ndarray, beta: float
) -> tuple[float, float]:
    """Take `remove` of the covariates out of the genotype, and put the fitted chances in work[2].

    Returns g'Wg, and how far the weights have moved from the null's, in leverage.
    """
    genotype, logit = np.empty(basis.shape[2], np.float32), np.empty(basis.shape[2], np.float32)
    information = drift = 0.0
    for t in range(len(basis)):
        for i in range(len(logit)):
            genotype[i], logit[i] = work[0, t, i], null[LOGIT, t, i]
        for j in range(len(shift)):
            out, step = _F(remove[j]), _F(shift[j])
            for i in range(len(logit)):
                genotype[i] -= out * basis[t, j, i]
                logit[i] += step * basis[t, j, i]
        squares = moved = _F(0)
        for i in range(len(logit)):
            logit[i] = fast_sigmoid(logit[i] + _F(beta) * genotype[i])
            weight = logit[i] * (_F(1) - logit[i]) * work[1, t, i]
            squares += weight * genotype[i] * genotype[i]
            moved += (weight - null[WEIGHT, t, i]) ** 2 * null[LEVERAGE, t, i] ** 2
        for i in range(len(logit)):
            work[0, t, i] = genotype[i]
        for i in range(len(logit)):
            work[2, t, i] = logit[i]
        information, drift = information + squares, drift + moved
    return information, drift


@summing_kernel
def _gradients(
    basis: np.ndarray,
    null: np.ndarray,
    work: np.ndarray,
    firth: np.float32,
    variance: np.float32,
    score: np.ndarray,
    cross: np.ndarray,
) -> tuple[float, float]:
    """Set `score` to X'r and `cross` to X'Wg; return g'r, and what Firth's penalty adds to g'Wg.

    A person's leverage is the null model's, times `firth` (0 for a plain fit), plus the genotype's part.
    """
    residual, weighted = np.empty(basis.shape[2], np.float32), np.empty(basis.shape[2], np.float32)
    gradient = curvature = 0.0
    score[:] = 0
    cross[:] = 0
    for t in range(len(basis)):
        products = extra = _F(0)
        for i in range(len(residual)):
            genotype, called, chance = work[0, t, i], work[1, t, i], work[2, t, i]
            weight = chance * (_F(1) - chance) * called
            leverage = weight * (firth * null[LEVERAGE, t, i] + variance * genotype * genotype)
            residual[i] = (null[OUTCOME, t, i] - chance) * called + leverage * (_F(0.5) - chance)
            weighted[i] = weight * genotype
            products += genotype * residual[i]
            extra += leverage * weighted[i] * genotype
        gradient, curvature = gradient + products, curvature + extra
        for j in range(len(score)):
            first = second = _F(0)
            for i in range(len(residual)):
                first += basis[t, j, i] * residual[i]
                second += basis[t, j, i] * weighted[i]
            score[j] += first
            cross[j] += second
    return gradient, curvature


@summing_kernel
def fit_adjusted(
    block: np.ndarray,
    dosages: np.ndarray,
    mask: np.ndarray,
    methods: np.ndarray,
    centres: np.ndarray,
    called: np.ndarray,
    basis: np.ndarray,
    by_person: np.ndarray,
    null: np.ndarray,
    squares: float,
    fits: np.ndarray,
) -> None:
    """Set `fits`, (variants, 2), to the effect of the first allele and its standard error.

    `dosages` has a row for each of `block`, which is empty if the calls are all there is.
    `centres` are mean copies less one, `called` the share of people with a call, and `squares` the null
    model's residual sum of squares. A fit that float32 or the fixed block cannot settle is left as it was.
    """
    k, people = basis.shape[1], null[INCLUDED].sum()
    spread = np.zeros(basis.shape[0] * basis.shape[2] // 4, np.uint32)
    codes = spread.view(np.uint8).reshape(basis.shape[0], basis.shape[2])
    work = np.empty((3, basis.shape[0], basis.shape[2]), np.float32)
    factor = np.zeros((k, k))
    score, cross, remove, shift, step = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k)
    for row in range(len(block)):
        if methods[row] == SKIP:
            continue
        spread_codes(block[row], spread)
        lost_squares = without_missing(block, row, mask, by_person, factor, score)
        total, gradient = _project(codes, dosages[row], _F(centres[row]), basis, null, work, cross)
        solve_with(factor, cross, remove)
        solve_with(factor, score, shift)
        information = total - dot_of(cross, remove)
        if not information > 0.01 * total:
            continue
        beta = (gradient - dot_of(remove, score)) / information
        if methods[row] == LINEAR:
            left = squares - lost_squares - dot_of(score, shift) - beta * beta * information
            if left > 0.01 * squares:
                fits[row, 0], fits[row, 1] = beta, math.sqrt(left / (round(people * called[row]) - k - 1) / information)
            continue
        beta, firth = min(max(beta, -1.5), 1.5), methods[row] == FIRTH
        for _ in range(25):
            total, drift = _predict(basis, null, work, remove, shift, beta)
            gradient, curvature = _gradients(
                basis, null, work, _F(firth / called[row]), _F(firth / total), score, cross
            )
            solve_with(factor, cross, remove)
            solve_with(factor, score, step)
            information = total - dot_of(cross, remove)
            change = (gradient - dot_of(cross, step)) / (information + curvature)
            beta += min(max(change, -1.5), 1.5)
            distance = change * change * information + dot_of(step, score)  # squared, in standard errors
            if not distance >= 1e-7 and abs(change) < 3e-4 and information > (1 - (1e-7 if firth else 1e-4)) * total:
                if distance >= 0 and not (firth and drift > 1e-3):
                    fits[row, 0], fits[row, 1] = beta, 1 / math.sqrt(information)
                break
            for j in range(k):
                shift[j] += step[j] + (beta - min(max(change, -1.5), 1.5)) * remove[j]
