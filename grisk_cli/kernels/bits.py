"""Machine operations that Numba does not offer. LLVM lowers them for whichever CPU runs the code.

A .bed row holds four people per byte, the first in the lowest two bits. With the .bim's fifth
column as the first allele, the codes are 0 (two copies of it), 1 (missing), 2 (one) and 3 (none).
"""

from typing import Any

import numba  # noqa: F401  first, to wait for a thread that is loading it
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from grisk_cli.kernels.jit import inline

LANES = 8  # 64-bit integers in one cache line
_I64 = ir.IntType(64)


def aligned_zeros(count: int) -> np.ndarray:
    """Integers that start on a cache line, so that no vector of LANES lies across two."""
    padded = np.zeros(count + LANES, np.int64)
    start = -(padded.ctypes.data // 8) % LANES
    return padded[start : start + count]


def pointer_to(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to load the cache line at a flat index into a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, number = pointer_to(context, builder, array, args[0], args[1], ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[number] * 3])
        reading_data = number(0), number(3), number(1)  # a read, to be kept, and not of code
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *reading_data])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


@intrinsic
def load_word(typing_context: Any, array: Any, offset: Any) -> Any:
    """The eight bytes at any offset into a contiguous byte array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer_to(context, builder, array, args[0], args[1], _I64), align=1)

    return types.uint64(array, types.int64), generate


@inline
def last_word(block: np.ndarray, row: int) -> np.uint64:
    """What remains of a row after its whole words, padded with zeros."""
    word = np.uint64(0)
    whole = block.shape[1] // 8 * 8
    for byte in range(block.shape[1] - whole):
        word |= np.uint64(block[row, whole + byte]) << np.uint64(8 * byte)
    return word


@intrinsic
def sum_lanes(
    typing_context: Any, target: Any, at: Any, base: Any, base_at: Any, source: Any, offsets: Any, lanes: Any
) -> Any:
    """Set entry `at` of `target` to entry `base_at` of `base`, plus those of `source` at a tuple of offsets.

    An entry is as many 64-bit integers as the tuple `lanes` is long, which the compiler knows.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def entry(kind: Any, array: Any, index: Any) -> Any:
            return pointer_to(
                context, builder, kind, array, builder.mul(index, _I64(len(lanes))), ir.VectorType(_I64, len(lanes))
            )

        total = builder.load(entry(base, *args[2:4]), align=8)
        for i in range(len(offsets)):
            total = builder.add(total, builder.load(entry(source, args[4], builder.extract_value(args[5], i)), align=8))
        builder.store(total, entry(target, *args[:2]), align=8)
        return context.get_dummy_value()

    return types.void(target, types.int64, base, types.int64, source, offsets, lanes), generate


def splat(element: Any, value: float, lanes: int) -> Any:
    return ir.Constant(ir.VectorType(element, lanes), [value] * lanes)


def broadcast(builder: Any, value: Any, lanes: int) -> Any:
    zeros = splat(value.type, 0, lanes)
    return builder.shuffle_vector(builder.insert_element(zeros, value, _I64(0)), zeros, splat(ir.IntType(32), 0, lanes))


@intrinsic
def tally_people(typing_context: Any, tile: Any, people: Any, start: Any, stop: Any, tallies: Any) -> Any:
    """For 64 variants at once, count the low bits, high bits and both among people[start:stop], at most 255.

    `tile` is (bytes per row, 64): packed rows, transposed. `tallies` is (3, 64) bytes.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, ones = ir.VectorType(_I64, LANES), splat(_I64, 0x0101010101010101, LANES)
        sums = [cgutils.alloca_once_value(builder, splat(_I64, 0, LANES)) for _ in range(3)]
        with cgutils.for_range(builder, args[3], start=args[2]) as loop:
            person = builder.zext(
                builder.load(pointer_to(context, builder, people, args[1], loop.index, ir.IntType(32))), _I64
            )
            offset = builder.shl(builder.lshr(person, _I64(2)), _I64(6))
            codes = builder.load(pointer_to(context, builder, tile, args[0], offset, vector), align=1)
            codes = builder.lshr(codes, broadcast(builder, builder.shl(builder.and_(person, _I64(3)), _I64(1)), LANES))
            low, high = builder.and_(codes, ones), builder.and_(builder.lshr(codes, splat(_I64, 1, LANES)), ones)
            for total, bits in zip(sums, (low, high, builder.and_(low, high)), strict=True):
                builder.store(builder.add(builder.load(total), bits), total)
        for row, total in enumerate(sums):
            builder.store(
                builder.load(total), pointer_to(context, builder, tallies, args[4], _I64(64 * row), vector), align=1
            )
        return context.get_dummy_value()

    return types.void(tile, people, types.int64, types.int64, tallies), generate


@intrinsic
def sum_by_bits(
    typing_context: Any, values: Any, planes: Any, low_at: Any, high_at: Any, words: Any, count: Any
) -> Any:
    """Sums of float32 `values` over the people whose low bit is set, whose high bit is, and (if `count` is 3) both.

    The two planes start at these offsets into the uint64 array `planes`. Sixteen bits mask one vector addition.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero, short, flags = splat(ir.FloatType(), 0, 16), ir.IntType(16), ir.VectorType(ir.IntType(1), 16)
        sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(4)] for _ in range(3)]
        with cgutils.for_range(builder, args[4]) as loop:
            starts = [
                pointer_to(context, builder, planes, args[1], builder.add(at, loop.index), short) for at in args[2:4]
            ]
            for quarter in range(4):
                at = builder.add(builder.shl(loop.index, _I64(6)), _I64(16 * quarter))
                addend = builder.load(pointer_to(context, builder, values, args[0], at, zero.type), align=4)
                low, high = (builder.load(builder.gep(start, [_I64(quarter)])) for start in starts)
                for totals, bits in zip(
                    sums[: count.literal_value], (low, high, builder.and_(low, high)), strict=False
                ):
                    before = builder.load(totals[quarter])
                    builder.store(
                        builder.select(builder.bitcast(bits, flags), builder.fadd(before, addend), before),
                        totals[quarter],
                    )
        results = []
        for totals in sums:
            a, b, c, d = map(builder.load, totals)
            total = builder.fadd(builder.fadd(a, b), builder.fadd(c, d))
            for half in (8, 4, 2, 1):
                order = ir.Constant(ir.VectorType(ir.IntType(32), 16), [lane ^ half for lane in range(16)])
                total = builder.fadd(total, builder.shuffle_vector(total, total, order))
            results.append(builder.fpext(builder.extract_element(total, _I64(0)), ir.DoubleType()))
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(types.float64, 3)(values, planes, types.int64, types.int64, types.int64, count), generate


@intrinsic
def subtract_by_bits(typing_context: Any, values: Any, planes: Any, low_at: Any, included: Any, changes: Any) -> Any:
    """From float32 `values`, take the one of three `changes` for each person's copies of the first allele.

    `included` has a bit for each person, in as many uint64 words as a plane. The high plane follows the low one.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero, short, flags = splat(ir.FloatType(), 0, 16), ir.IntType(16), ir.VectorType(ir.IntType(1), 16)
        words = context.make_array(included)(context, builder, args[3]).nitems
        none, one, two = (broadcast(builder, builder.extract_value(args[4], copies), 16) for copies in range(3))
        starts = [
            pointer_to(context, builder, planes, args[1], at, short) for at in (args[2], builder.add(args[2], words))
        ]
        starts.append(pointer_to(context, builder, included, args[3], _I64(0), short))
        with cgutils.for_range(builder, builder.shl(words, _I64(2))) as loop:
            low, high, wanted = (
                builder.bitcast(builder.load(builder.gep(start, [loop.index])), flags) for start in starts
            )
            pointer = pointer_to(context, builder, values, args[0], builder.shl(loop.index, _I64(4)), zero.type)
            change = builder.select(high, builder.select(low, none, one), builder.select(low, zero, two))
            before = builder.load(pointer, align=4)
            builder.store(builder.select(wanted, builder.fsub(before, change), before), pointer, align=4)
        return context.get_dummy_value()

    return types.void(values, planes, types.int64, included, changes), generate


@inline
def mix(counter: np.uint64) -> np.uint64:
    """SplitMix64's output function. With no state between draws, the loop vectorises."""
    counter = (counter ^ counter >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    counter = (counter ^ counter >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return counter ^ counter >> np.uint64(31)
