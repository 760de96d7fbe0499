"""KING's robust kinship on people's bits: (people, 2, words), with a bit for each variant.

The first bit is set for a homozygote, and the second for a heterozygote and one of the homozygotes. Neither is missing.
"""

from typing import Any

import numba  # noqa: F401  first, to wait for a thread that is loading it
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from grisk_cli.kernels.bits import broadcast, pointer_to, popcount, splat
from grisk_cli.kernels.jit import bare_kernel, kernel

TILE = 32  # people who are compared at once, and whose bits stay in the CPU's first cache
_I64 = ir.IntType(64)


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


@bare_kernel
def tally_pairs(ours: np.ndarray, theirs: np.ndarray, first: np.ndarray, second: np.ndarray, sums: np.ndarray) -> None:
    """Set `sums`, (4, pairs): the variants at which they are opposite homozygotes; at which only the one or only the
    other is heterozygous; and at which both are.
    """
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        opposite = only_x = only_y = both = 0
        for i in range(ours.shape[2]):
            same_x, high_x, same_y, high_y = ours[x, 0, i], ours[x, 1, i], theirs[y, 0, i], theirs[y, 1, i]
            opposite += popcount(same_x & same_y & (high_x ^ high_y))
            only_x += popcount(high_x & ~same_x & same_y)
            only_y += popcount(high_y & ~same_y & same_x)
            both += popcount(high_x & ~same_x & high_y & ~same_y)
        sums[0, pair], sums[1, pair], sums[2, pair], sums[3, pair] = opposite, only_x, only_y, both


@intrinsic
def _share_with_tile(typing_context: Any, person: Any, tile: Any, words: Any, shares: Any) -> Any:
    """Set `shares` for a person and each of a tile: shared heterozygotes, less twice the opposite homozygotes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = splat(_I64, 0, TILE)
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(zero.type, [zero.type]), f"llvm.ctpop.v{TILE}i64"
        )
        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(2)]
        with cgutils.for_range(builder, args[2]) as loop:
            words = loop.index, builder.add(loop.index, args[2])
            same_x, high_x = (
                broadcast(builder, builder.load(pointer_to(context, builder, person, args[0], at, _I64)), TILE)
                for at in words
            )
            starts = (builder.mul(at, _I64(TILE)) for at in words)
            same_y, high_y = (
                builder.load(pointer_to(context, builder, tile, args[1], at, zero.type), align=8) for at in starts
            )
            only_x, only_y = builder.and_(high_x, builder.not_(same_x)), builder.and_(high_y, builder.not_(same_y))
            opposite = builder.and_(builder.and_(builder.xor(high_x, high_y), same_y), same_x)
            for total, bits in zip(sums, (builder.and_(only_x, only_y), opposite), strict=True):
                builder.store(builder.add(builder.load(total), builder.call(count, [bits])), total)
        both, opposite = map(builder.load, sums)
        builder.store(
            builder.sub(both, builder.add(opposite, opposite)),
            pointer_to(context, builder, shares, args[3], _I64(0), zero.type),
            align=8,
        )
        return context.get_dummy_value()

    return types.void(person, tile, types.int64, shares), generate


@bare_kernel
def mark_possible(
    ours: np.ndarray,
    our_counts: np.ndarray,
    tiles: np.ndarray,
    their_counts: np.ndarray,
    least: float,
    shares: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Set `marks`, (ours, theirs), unless the kinship cannot be above `least`. `shares` is scratch for a tile.

    `tiles` is (tiles, 2, words, TILE), and the counts are (2, people): of heterozygotes and of missing calls. The
    kinship is at most the share over the two people's heterozygotes, of which each missing call hides at most one.
    """
    for tile in range(len(tiles)):
        heterozygous, missing = their_counts[0, TILE * tile :], their_counts[1, TILE * tile :]
        for x in range(len(ours)):
            _share_with_tile(ours[x], tiles[tile], ours.shape[2], shares)
            row, own, lacking = marks[x, TILE * tile :], our_counts[0, x], our_counts[1, x]
            for y in range(len(shares)):
                row[y] = shares[y] > least * (max(own - missing[y], 0) + max(heterozygous[y] - lacking, 0))
