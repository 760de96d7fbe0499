"""KING's robust kinship on people's bits: (people, 2, words), with a bit for each variant.

The first bit is set for a homozygote, and the second for a heterozygote and one of the homozygotes. Neither is missing.
"""

import numpy as np

from grisk_cli.kernels.bits import popcount
from grisk_cli.kernels.jit import bare_kernel, inline, kernel

_TILE = 32  # people whose bits stay in the CPU's first cache


@kernel
def transpose_bits(planes: np.ndarray, turned: np.ndarray) -> None:
    """From (64 x groups, 2, words) planes of variants to (64 x words, 2, groups) of people, by swapping ever smaller
    corners of each square of 64 x 64 bits. `planes` is overwritten.
    """
    flat = planes.reshape(len(planes), -1)
    for first in range(0, len(planes), 64):
        step, mask = 32, np.uint64(0xFFFFFFFF)
        while step:
            for row in range(first, first + 64):
                if not row & step:
                    upper, lower = flat[row], flat[row + step]
                    for i in range(len(upper)):
                        moved = (upper[i] >> np.uint64(step) ^ lower[i]) & mask
                        upper[i] ^= moved << np.uint64(step)
                        lower[i] ^= moved
            step >>= 1
            mask ^= mask << np.uint64(step)
    for word in range(planes.shape[2]):
        for group in range(len(planes) // 64):
            for person in range(64):
                for plane in range(2):
                    turned[64 * word + person, plane, group] = planes[64 * group + person, plane, word]


@inline
def _tally(ours: np.ndarray, x: int, theirs: np.ndarray, y: int) -> tuple[int, int, int, int]:
    """Variants at which they are opposite homozygotes; at which only the one or the other is heterozygous; and both."""
    opposite = only_x = only_y = both = 0
    for i in range(ours.shape[2]):
        same_x, high_x, same_y, high_y = ours[x, 0, i], ours[x, 1, i], theirs[y, 0, i], theirs[y, 1, i]
        opposite += popcount(same_x & same_y & (high_x ^ high_y))
        only_x += popcount(high_x & ~same_x & same_y)
        only_y += popcount(high_y & ~same_y & same_x)
        both += popcount(high_x & ~same_x & high_y & ~same_y)
    return opposite, only_x, only_y, both


@bare_kernel
def tally_pairs(ours: np.ndarray, theirs: np.ndarray, first: np.ndarray, second: np.ndarray, sums: np.ndarray) -> None:
    """Set `sums`, (4, pairs)."""
    for pair in range(len(first)):
        sums[0, pair], sums[1, pair], sums[2, pair], sums[3, pair] = _tally(ours, first[pair], theirs, second[pair])


@bare_kernel
def mark_close(ours: np.ndarray, theirs: np.ndarray, least: float, marks: np.ndarray) -> None:
    """Set `marks`, (ours, theirs), where the kinship is above `least`."""
    for start in range(0, len(theirs), _TILE):
        for x in range(len(ours)):
            for y in range(start, min(start + _TILE, len(theirs))):
                opposite, only_x, only_y, both = _tally(ours, x, theirs, y)
                marks[x, y] = 4 * opposite + only_x + only_y < (2 - 4 * least) * (both + min(only_x, only_y))
