"""The scoring kernel. Weights are 64-bit fixed-point integers, so no order of summing can change a score.

Four variants' codes are shuffled into one byte per person, which indexes a table of their 256 summed
weights. Eight such tables are applied in each visit to the totals. For several models an entry is a
vector of LANES weights, added in one instruction.
"""

import numpy as np

from grisk_cli.kernels.bits import aligned_zeros, sum_lanes
from grisk_cli.kernels.counting import count_missing
from grisk_cli.kernels.jit import bare_kernel, inline

_TABLES = 8
ROWS_PER_VISIT = 4 * _TABLES
_TILE = 512  # bytes of a row shuffled at a time
_TOTALS = 1 << 15  # that stay in the CPU's second cache while all of a block's rows are added
_PAIRS = 256 * _TABLES  # where the sums of two variants follow the tables


@bare_kernel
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


@bare_kernel
def _add_scores(
    block: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
    indexes: np.ndarray,
    codes: np.ndarray,
    lanes: tuple[int, ...],
) -> None:
    """`weights` is (variants, code, lanes), padded with zeros to a multiple of ROWS_PER_VISIT variants.

    `totals` is (4 x bytes per row, lanes). `sums` is room for the tables, and `codes` are the bytes of `indexes`.
    """
    span = _TOTALS // 4 // len(lanes)
    for left in range(0, block.shape[1], span):
        for first in range(0, len(block), ROWS_PER_VISIT):
            for table in range(_TABLES):
                for pair in range(32):
                    at = 4 * (first + 4 * table + 2 * (pair >> 4))
                    sum_lanes(
                        sums, _PAIRS + pair, weights, at + (pair & 3), weights, (at + 4 + (pair >> 2 & 3),), lanes
                    )
                for code in range(256):
                    sum_lanes(
                        sums, 256 * table + code, sums, _PAIRS + (code & 15), sums, (_PAIRS + 16 + (code >> 4),), lanes
                    )
            for start in range(left, min(left + span, block.shape[1]), _TILE):
                width = min(_TILE, block.shape[1] - start)
                _shuffle(block, first, start, width, indexes)
                for i in range(4 * width):
                    offsets = (
                        0 + codes[0, i],
                        256 + codes[1, i],
                        512 + codes[2, i],
                        768 + codes[3, i],
                        1024 + codes[4, i],
                        1280 + codes[5, i],
                        1536 + codes[6, i],
                        1792 + codes[7, i],
                    )
                    sum_lanes(totals, 4 * start + i, totals, 4 * start + i, sums, offsets, lanes)


def score_block(block: np.ndarray, tables: np.ndarray, first: int, totals: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Add the weights from row `first` on, for each group of 1 or LANES lanes. Returns `count_missing`."""
    lanes, indexes = (0,) * totals.shape[2], np.empty((_TABLES, _TILE), np.uint32)
    sums = aligned_zeros((_PAIRS + 32) * len(lanes))
    for weights, own in zip(tables, totals, strict=True):
        _add_scores(block, weights[first:], own, sums, indexes, indexes.view(np.uint8), lanes)
    return count_missing(block, mask)
