"""The scoring kernel. Weights are 64-bit fixed-point integers, so no order of summing can change a score.

Four variants' codes are shuffled into one byte per person, which indexes a table of their 256 summed
weights. Eight such tables are applied in each visit to the totals. For several models an entry is a
vector of LANES weights, added in one instruction.
"""

import numpy as np

from grisk_cli.kernels.bits import LANES, sum_lanes
from grisk_cli.kernels.counting import count_missing
from grisk_cli.kernels.jit import inline, kernel

_TABLES = 8
ROWS_PER_VISIT = 4 * _TABLES
_TILE = 512  # bytes of a row shuffled at a time


@kernel
def aligned_zeros(count: int) -> np.ndarray:
    """Integers that start on a cache line, so that no vector of LANES lies across two."""
    padded = np.zeros(count + LANES, np.int64)
    start = -np.int64(padded.ctypes.data // 8) % LANES
    return padded[start : start + count]


@kernel
def place_weights(
    table: np.ndarray, lane: int, at: np.ndarray, weights: np.ndarray, swapped: np.ndarray, scale: float
) -> None:
    """Write one model's (n, 4) W0, W1, W2, W_MISSING into `table`, (variants, code, lanes), at the rows `at`."""
    for i in range(len(at)):
        table[at[i], 3 if swapped[i] else 0, lane] = np.int64(np.rint(weights[i, 2] * scale))
        table[at[i], 1, lane] = np.int64(np.rint(weights[i, 3] * scale))
        table[at[i], 2, lane] = np.int64(np.rint(weights[i, 1] * scale))
        table[at[i], 0 if swapped[i] else 3, lane] = np.int64(np.rint(weights[i, 0] * scale))


@inline
def _sum_tables(weights: np.ndarray, first: int, lanes: int, pairs: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums`, (tables, 256, lanes), from the 16 sums of each pair of variants."""
    for table in range(_TABLES):
        for half in range(2):
            row = first + 4 * table + 2 * half
            for code in range(16):
                for lane in range(lanes):
                    pairs[half, code, lane] = weights[row, code & 3, lane] + weights[row + 1, code >> 2, lane]
        for high in range(16):
            for low in range(16):
                for lane in range(lanes):
                    sums[table, 16 * high + low, lane] = pairs[0, low, lane] + pairs[1, high, lane]


@inline
def _shuffle(block: np.ndarray, first: int, start: int, width: int, indexes: np.ndarray) -> None:
    """Transpose 4 x 4 codes at a time, giving `indexes`, (tables, bytes), one byte per person."""
    last = len(block) - 1  # rows past the end repeat the last, with weights of zero
    for table in range(_TABLES):
        row = first + 4 * table
        r0, r1, r2, r3 = min(row, last), min(row + 1, last), min(row + 2, last), min(row + 3, last)
        for i in range(width):
            at = np.uint64(start + i)
            word = np.uint32(block[r0, at] | block[r1, at] << 8 | block[r2, at] << 16 | block[r3, at] << 24)
            moved = np.uint32((word ^ word >> 6) & 0x00CC00CC)
            word = np.uint32(word ^ moved ^ moved << 6)
            moved = np.uint32((word ^ word >> 12) & 0x0000F0F0)
            indexes[table, i] = word ^ moved ^ moved << 12


@kernel
def add_scores(block: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    """Add a block's weights to `totals`, (4 x bytes per row, lanes), where lanes is 1 or LANES.

    `weights` is (variants, code, lanes), padded with zeros to a multiple of ROWS_PER_VISIT variants.
    """
    lanes = totals.shape[1]
    pairs = np.empty((2, 16, lanes), np.int64)
    sums = aligned_zeros(_TABLES * 256 * lanes).reshape(_TABLES, 256, lanes)
    flat, flat_totals = sums.reshape(-1), totals.reshape(-1)
    indexes = np.empty((_TABLES, _TILE), np.uint32)
    codes = indexes.view(np.uint8)
    for first in range(0, len(block), ROWS_PER_VISIT):
        if lanes == 1:
            _sum_tables(weights, first, 1, pairs, sums)
        else:
            _sum_tables(weights, first, LANES, pairs, sums)
        for start in range(0, block.shape[1], _TILE):
            width = min(_TILE, block.shape[1] - start)
            _shuffle(block, first, start, width, indexes)
            if lanes == 1:
                for i in range(4 * width):
                    total = 0
                    for table in range(_TABLES):
                        total += flat[256 * table + codes[table, i]]
                    flat_totals[np.uint64(4 * start + i)] += total
            else:
                for i in range(4 * width):
                    offsets = (
                        LANES * (0 + codes[0, i]),
                        LANES * (256 + codes[1, i]),
                        LANES * (512 + codes[2, i]),
                        LANES * (768 + codes[3, i]),
                        LANES * (1024 + codes[4, i]),
                        LANES * (1280 + codes[5, i]),
                        LANES * (1536 + codes[6, i]),
                        LANES * (1792 + codes[7, i]),
                    )
                    sum_lanes(flat_totals, LANES * (4 * start + i), flat, offsets)


@kernel
def score_block(block: np.ndarray, tables: np.ndarray, first: int, totals: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`add_scores` for each group of lanes, with the weights from row `first` on. Returns `count_missing`."""
    for group in range(len(tables)):
        add_scores(block, tables[group, first:], totals[group])
    return count_missing(block, mask)
