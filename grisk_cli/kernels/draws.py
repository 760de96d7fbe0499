"""Random genotypes, straight into packed rows."""

import numpy as np

from grisk_cli.kernels.bits import mix
from grisk_cli.kernels.jit import inline, kernel

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inline
def _two_codes(draw: np.uint64, cut0: np.uint64, cut1: np.uint64, cut2: np.uint64) -> int:
    low, high = draw & np.uint64(0xFFFFFFFF), draw >> np.uint64(32)
    return (low >= cut0) + (low >= cut1) + (low >= cut2) + 4 * ((high >= cut0) + (high >= cut1) + (high >= cut2))


@kernel
def draw_rows(seeds: np.ndarray, cuts: np.ndarray, people: int) -> np.ndarray:
    """One packed row per seed. `cuts`, (variants, 3), holds the cumulative chances of codes 0 to 2, times 2^32."""
    block = np.empty((len(seeds), (people + 3) // 4), np.uint8)
    for row in range(len(seeds)):
        seed, cut0, cut1, cut2 = seeds[row], cuts[row, 0], cuts[row, 1], cuts[row, 2]
        for i in range(block.shape[1]):
            counter = seed + np.uint64(2 * i) * _STRIDE
            first = _two_codes(mix(counter), cut0, cut1, cut2)
            block[row, i] = first + 16 * _two_codes(mix(counter + _STRIDE), cut0, cut1, cut2)
        block[row, -1] &= 255 >> 2 * (-people % 4)
    return block


@kernel
def hashes(key: np.uint64, numbers: np.ndarray) -> np.ndarray:
    """The draws at these places in the stream that `key` starts."""
    draws = np.empty(len(numbers), np.uint64)
    for i in range(len(numbers)):
        draws[i] = mix(key + np.uint64(numbers[i]) * _STRIDE)
    return draws
