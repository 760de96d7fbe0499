"""Machine operations that Numba does not offer. LLVM lowers them for whichever CPU runs the code.

A .bed row holds four people per byte, the first in the lowest two bits. With the .bim's fifth
column as the first allele, the codes are 0 (two copies of it), 1 (missing), 2 (one) and 3 (none).
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from grisk_cli.kernels.jit import inline

LANES = 8  # 64-bit integers in one cache line
_I64 = ir.IntType(64)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def load_word(typing_context: Any, array: Any, offset: Any) -> Any:
    """The eight bytes at any offset into a contiguous byte array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, args[0], args[1], _I64), align=1)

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
def sum_lanes(typing_context: Any, target: Any, at: Any, source: Any, offsets: Any) -> Any:
    """Add to target.flat[at : at + LANES] the LANES integers at each of a tuple of offsets into source."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_I64, LANES)
        pointer = _pointer(context, builder, target, args[0], args[1], vector)
        total = builder.load(pointer, align=8)
        for i in range(len(offsets)):
            entry = _pointer(context, builder, source, args[2], builder.extract_value(args[3], i), vector)
            total = builder.add(total, builder.load(entry, align=8))
        builder.store(total, pointer, align=8)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, offsets), generate
