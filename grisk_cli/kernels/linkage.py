"""Correlations of variants on bit planes, (variants, 2, words), as `packing.split_planes` writes them."""

import numpy as np

from grisk_cli.kernels.bits import popcount
from grisk_cli.kernels.jit import inline, kernel, summing_kernel

UNDECIDED, LEAD, DROPPED = range(3)


@kernel
def _moments(planes: np.ndarray) -> np.ndarray:
    """Each variant's missing calls, and the sums of its copies and of their squares."""
    moments = np.empty((len(planes), 3), np.int64)
    for row in range(len(planes)):
        low = high = both = 0
        for i in range(planes.shape[2]):
            low += popcount(planes[row, 0, i])
            high += popcount(planes[row, 1, i])
            both += popcount(planes[row, 0, i] & planes[row, 1, i])
        moments[row, 0], moments[row, 1], moments[row, 2] = low - both, high + both, high + 3 * both
    return moments


@inline
def _pair(planes: np.ndarray, moments: np.ndarray, people: int, x: int, y: int) -> tuple[int, int, int, int, int, int]:
    """Over the people with both calls: their number, the sum of products, and each variant's sum and sum of squares.

    Copies of the second allele are the high bit, plus one if both are set.
    """
    products = 0
    for i in range(planes.shape[2]):
        some, low_x, low_y = planes[x, 1, i] & planes[y, 1, i], planes[x, 0, i], planes[y, 0, i]
        products += popcount(some) + popcount(some & (low_x | low_y)) + 2 * popcount(some & low_x & low_y)
    n, sum_x, sum_y = people - moments[x, 0] - moments[y, 0], moments[x, 1], moments[y, 1]
    squares_x, squares_y = moments[x, 2], moments[y, 2]
    if n < people:
        for i in range(planes.shape[2]):
            low_x, high_x, low_y, high_y = planes[x, 0, i], planes[x, 1, i], planes[y, 0, i], planes[y, 1, i]
            lost_x, lost_y = high_x & low_y & ~high_y, high_y & low_x & ~high_x
            n += popcount(low_x & ~high_x & low_y & ~high_y)
            sum_x -= popcount(lost_x) + popcount(lost_x & low_x)
            sum_y -= popcount(lost_y) + popcount(lost_y & low_y)
            squares_x -= popcount(lost_x) + 3 * popcount(lost_x & low_x)
            squares_y -= popcount(lost_y) + 3 * popcount(lost_y & low_y)
    return n, products, sum_x, sum_y, squares_x, squares_y


@inline
def _r2(planes: np.ndarray, moments: np.ndarray, people: int, x: int, y: int) -> float:
    n, products, sum_x, sum_y, squares_x, squares_y = _pair(planes, moments, people, x, y)
    return float(n * products - sum_x * sum_y) ** 2 / (
        float(n * squares_x - sum_x**2) * float(n * squares_y - sum_y**2)
    )


@kernel
def correlations(planes: np.ndarray, people: int) -> np.ndarray:
    """Of every pair. A missing call is the variant's mean, so that no combination of them has a negative variance."""
    moments, result = _moments(planes), np.empty((len(planes), len(planes)), np.float32)
    means, scales = np.empty(len(planes)), np.empty(len(planes))
    for x in range(len(planes)):
        means[x] = moments[x, 1] / max(people - moments[x, 0], 1)
        scales[x] = 1 / np.sqrt(max(moments[x, 2] - means[x] * moments[x, 1], 1e-6))
        for y in range(x):
            n, products, sum_x, sum_y, _, _ = _pair(planes, moments, people, x, y)
            covariance = products - means[x] * sum_y + means[y] * (n * means[x] - sum_x)
            result[x, y] = result[y, x] = covariance * scales[x] * scales[y]
        result[x, x] = 1
    return result


@kernel
def sums_of_r2(planes: np.ndarray, people: int, reach: int, least: float) -> np.ndarray:
    """Of the r2 above `least` within `reach` variants: each variant's sum, and what a cut before it would sever."""
    moments, sums = _moments(planes), np.zeros((2, len(planes) + 1))
    for x in range(len(planes)):
        ahead = 0.0
        for y in range(x + 1, min(x + reach, len(planes))):
            r2 = _r2(planes, moments, people, x, y)
            r2 = r2 if r2 > least else 0.0
            ahead += r2
            sums[0, y] += r2
        sums[1, x + 1] = sums[1, x] + ahead - sums[0, x]
        sums[0, x] += ahead + 1
    return sums[:, :-1]


@summing_kernel
def squares_by_distance(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each distance from the diagonal, the sums over its pairs of their two weights, and of that x r2."""
    sums = np.zeros((2, len(matrix)), np.float32)
    for x in range(len(matrix)):
        row, others = matrix[x, x:], weights[x:]
        for distance in range(len(row)):
            weight = weights[x] + others[distance]
            sums[0, distance] += weight
            sums[1, distance] += weight * row[distance] * row[distance]
    return sums


@kernel
def settle(
    planes: np.ndarray,
    people: int,
    slots: np.ndarray,
    sites: np.ndarray,
    ranks: np.ndarray,
    todo: np.ndarray,
    window: int,
    most_r2: float,
    states: np.ndarray,
) -> None:
    """Decide the variants in `todo`, best first. All lists are in order of site; `slots` are rows of `planes`.

    One that is linked to a better variant, itself undecided, waits for the next round.
    """
    moments = _moments(planes)
    for v in todo:
        first, stop = np.searchsorted(sites, sites[v] - window), np.searchsorted(sites, sites[v] + window + 1)
        state = LEAD
        for wanted in (LEAD, UNDECIDED):
            for step in range(2, 2 * max(v - first + 1, stop - v)):  # the nearest are the likeliest
                other = v + (step >> 1) if step & 1 else v - (step >> 1)
                if not (first <= other < stop and states[other] == wanted and ranks[other] < ranks[v]):
                    continue
                if _r2(planes, moments, people, slots[v], slots[other]) > most_r2:
                    state = DROPPED if wanted == LEAD else UNDECIDED
                    break
            if state != LEAD:
                break
        states[v] = state
