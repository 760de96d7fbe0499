"""The counting kernel."""

import numpy as np

from grisk_cli.kernels.bits import last_word, load_word, popcount
from grisk_cli.kernels.jit import kernel


@kernel
def count_genotypes(block: np.ndarray, masks: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> None:
    """Fill `counts`, (variants, subsets, 3), with the people who have 0, 1 and 2 copies of the first allele.

    `masks` is (subsets, words), with the low bit of each member's two set; `sizes` counts the members.
    Three popcounts per word, of the low bits, the high bits and both, give all four codes. Padding
    is in no mask, so it is never counted.
    """
    whole = block.shape[1] // 8
    for row in range(len(block)):
        start = row * block.shape[1]
        tail = last_word(block, row)
        for subset in range(len(masks)):
            tail_mask = masks[subset, whole] if whole < masks.shape[1] else np.uint64(0)
            low = popcount(tail & tail_mask)
            high = popcount(tail >> np.uint64(1) & tail_mask)
            both = popcount(tail & tail >> np.uint64(1) & tail_mask)
            for i in range(whole):
                word, mask = load_word(block, start + 8 * i), masks[subset, i]
                low += popcount(word & mask)
                high += popcount(word >> np.uint64(1) & mask)
                both += popcount(word & word >> np.uint64(1) & mask)
            counts[row, subset, 0] = both
            counts[row, subset, 1] = high - both
            counts[row, subset, 2] = sizes[subset] - low - high + both


@kernel
def count_missing(block: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Each variant's missing calls among one subset, at a third of the cost of all its counts."""
    whole, missing = block.shape[1] // 8, np.empty(len(block), np.int32)
    for row in range(len(block)):
        start, tail = row * block.shape[1], last_word(block, row)
        count = popcount(tail & ~(tail >> np.uint64(1)) & mask[whole]) if whole < len(mask) else 0
        for i in range(whole):
            word = load_word(block, start + 8 * i)
            count += popcount(word & ~(word >> np.uint64(1)) & mask[i])
        missing[row] = count
    return missing
