"""Loops over dosages: (variants, people) float32 copies of the first allele, negative where missing.

They are whole multiples of 1 / STEPS, as in a .pgen, so sums of them are exact in integers and have no order.
"""

import numpy as np

from grisk_cli.kernels.jit import inline, kernel

_BITS = 14
STEPS = 1 << _BITS
ABSENT = -9
_TILE = 2048  # people whose totals stay in the CPU's first cache


@inline
def _steps(dosage: np.float32) -> np.int32:
    return np.int32(dosage * np.float32(STEPS))


@kernel
def snap(values: np.ndarray, dosages: np.ndarray) -> None:
    """Make any floats into dosages. NaN is missing."""
    for row in range(len(values)):
        source, target = values[row], dosages[row]
        for i in range(len(source)):
            value = source[i]
            clipped = np.float32(0) if value < 0 else np.float32(2) if value > 2 else value
            snapped = np.rint(clipped * np.float32(STEPS)) * np.float32(1 / STEPS)
            target[i] = snapped if value == value else np.float32(ABSENT)


@kernel
def nearest(dosages: np.ndarray) -> np.ndarray:
    """Copies, or 3 for missing. A half goes to the homozygote, so that either allele may be the first."""
    calls = np.empty(dosages.shape, np.uint8)
    for row in range(len(dosages)):
        own, rounded = dosages[row], calls[row]
        for i in range(len(own)):
            rounded[i] = 3 if own[i] < 0 else (own[i] > np.float32(0.5)) + (own[i] >= np.float32(1.5))
    return calls


@kernel
def tally(dosages: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(variants, subsets, 4): people with 0, 1 and 2 copies, and the sum of squares. `members` has a byte a person.

    A dosage is shared between the two genotypes beside it.
    """
    result = np.empty((len(dosages), len(members), 4))
    for row in range(len(dosages)):
        for subset in range(len(members)):
            called = total = upper = squares = 0
            for start in range(0, dosages.shape[1], _TILE):
                own, wanted = dosages[row, start : start + _TILE], members[subset, start : start + _TILE]
                count = some = above = high = low = np.int32(0)
                for i in range(len(own)):
                    counted = np.int32((own[i] >= 0) & (wanted[i] != 0))
                    steps = np.int32(_steps(own[i]) * counted)
                    square = np.int32(steps * steps)
                    count, some = np.int32(count + counted), np.int32(some + steps)
                    above = np.int32(above + max(np.int32(steps - STEPS), np.int32(0)))
                    high, low = np.int32(high + (square >> 16)), np.int32(low + (square & 0xFFFF))
                called, total, upper, squares = (
                    called + count,
                    total + some,
                    upper + above,
                    squares + (high << 16) + low,
                )
            one, two = (total - 2 * upper) / STEPS, upper / STEPS
            result[row, subset, 0], result[row, subset, 1], result[row, subset, 2] = called - one - two, one, two
            result[row, subset, 3] = squares / STEPS**2
    return result


@kernel
def score_dosages(
    dosages: np.ndarray, tables: np.ndarray, first: int, totals: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """As `lookup.score_block` with one lane: `tables` is (models, variants, code, 1), and `totals` (models, people, 1).

    A whole genotype adds its weight exactly. Lines start at the heterozygote, so that either allele may be the first.
    """
    missing, flat = np.zeros(len(dosages), np.int32), totals.reshape(len(totals), -1)
    for start in range(0, dosages.shape[1], _TILE):
        for row in range(len(dosages)):
            own, wanted, count = dosages[row, start : start + _TILE], members[start : start + _TILE], np.int32(0)
            for i in range(len(own)):
                count = np.int32(count + ((own[i] < 0) & (wanted[i] != 0)))
            missing[row] += count
        for model in range(len(tables)):
            sums = flat[model, start : start + _TILE]
            for row in range(len(dosages)):
                own, weights = dosages[row, start : start + _TILE], tables[model, first + row]
                two, unknown, one, none = weights[0, 0], weights[1, 0], weights[2, 0], weights[3, 0]
                if not (two or unknown or one or none):
                    continue
                up, down = (two - one) >> _BITS, (none - one) >> _BITS
                for i in range(len(own)):
                    away = np.int64(_steps(own[i])) - STEPS
                    added = one + abs(away) * (up if away > 0 else down)
                    added = two if away == STEPS else added
                    added = none if away == -STEPS else added
                    sums[i] += unknown if away < -STEPS else added
    return missing
