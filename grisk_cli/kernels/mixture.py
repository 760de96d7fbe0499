"""One variant's effect under the mixture prior, for the samplers on genotypes and on statistics.

`odds`, (modes, SIZES), are the prior's, and `sizes` its variances; the first size is 0, for no effect. A variant's
`scale` turns a size into a multiple of its effect's sampling variance. All the sizes are weighed in one vector.
"""

import math
from typing import Any

import numba  # noqa: F401  first, to wait for a thread that is loading it
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from grisk_cli.kernels.bits import broadcast, pointer_to, splat
from grisk_cli.kernels.jit import inline, kernel

SIZES = 8
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, SIZES), ir.VectorType(_INT, SIZES)


def _every(value: float) -> Any:
    return splat(_FLOAT, value, SIZES)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{SIZES}f32"), vectors)


def _exp(builder: Any, x: Any) -> Any:
    """To six digits: a whole power of two, added to the exponent's bits, times a series for the rest."""
    x = _call(builder, "maxnum", builder.fmul(x, _every(1 / math.log(2))), _every(-60))
    whole = _call(builder, "rint", x)
    rest, series = builder.fsub(x, whole), _every(0)
    for power in range(5, -1, -1):
        series = _call(builder, "fmuladd", series, rest, _every(math.log(2) ** power / math.factorial(power)))
    exponent = builder.shl(builder.fptosi(whole, _INTS), splat(_INT, 23, SIZES))
    return builder.bitcast(builder.add(builder.bitcast(series, _INTS), exponent), _FLOATS)


def _total(builder: Any, vector: Any) -> Any:
    for half in (4, 2, 1):
        order = ir.Constant(_INTS, [lane ^ half for lane in range(SIZES)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, order))
    return builder.extract_element(vector, _INT(0))


@intrinsic
def weigh(typing_context: Any, odds: Any, sizes: Any, mode: Any, scale: Any, z2: Any, peak: Any, chances: Any) -> Any:
    """Fill chances[mode] with odds x Bayes factor / exp(peak). Return their sum, and that of chance x shrinkage."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at = builder.mul(args[2], args[2].type(SIZES))
        prior = builder.load(pointer_to(context, builder, odds, args[0], at, _FLOATS), align=4)
        variances = builder.load(pointer_to(context, builder, sizes, args[1], at.type(0), _FLOATS), align=4)
        scales, squares, peaks = (broadcast(builder, one, SIZES) for one in args[3:6])
        ratio = builder.fmul(variances, scales)
        noise = builder.fdiv(_every(1), builder.fadd(ratio, _every(1)))
        shrinkage = builder.fmul(ratio, noise)
        gain = builder.fsub(builder.fmul(shrinkage, builder.fmul(squares, _every(0.5))), peaks)
        weights = builder.fmul(builder.fmul(prior, _call(builder, "sqrt", noise)), _exp(builder, gain))
        builder.store(weights, pointer_to(context, builder, chances, args[6], at, _FLOATS), align=4)
        sums = [_total(builder, weights), _total(builder, builder.fmul(weights, shrinkage))]
        return context.make_tuple(builder, signature.return_type, sums)

    number = types.float32
    return types.UniTuple(number, 2)(odds, sizes, types.int64, number, number, number, chances), generate


@inline
def shrinkage_of(ratio: np.float32) -> np.float32:
    return ratio / (np.float32(1) + ratio)


@inline
def peak_of(sizes: np.ndarray, scale: np.float32, z2: np.float32) -> np.float32:
    """The largest size's exponent, which no other exceeds."""
    return np.float32(0.5) * z2 * shrinkage_of(scale * sizes[SIZES - 1])


@inline
def pick(chances: np.ndarray, left: np.float32) -> int:
    """The state, mode x SIZES + size, in which the running sum of the chances passes `left`."""
    for mode in range(len(chances)):
        for size in range(SIZES):
            left -= chances[mode, size]
            if left < 0:
                return mode * SIZES + size
    return len(chances) * SIZES - 1


@kernel
def slopes(
    z2: np.ndarray, scales: np.ndarray, commonness: np.ndarray, odds: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """For each variant, the slopes of its log likelihood in the prior's parameters, and then 1.

    `z2` and `scales` are (variants, modes). The parameters are the log odds of each mode and size but the first,
    the log of all the sizes, and the power of the frequency.
    """
    modes, shares = len(odds), odds / odds.sum()
    result, chances = np.empty((len(z2), modes * (SIZES - 1) + 3), np.float32), np.empty_like(odds)
    for v in range(len(z2)):
        peak = mass = stretch = np.float32(0)
        for mode in range(modes):
            peak = max(peak, peak_of(sizes, scales[v, mode], z2[v, mode]))
        for mode in range(modes):
            mass += weigh(odds, sizes, mode, scales[v, mode], z2[v, mode], peak, chances)[0]
        for mode in range(modes):
            for size in range(1, SIZES):
                chance, shrinkage = chances[mode, size] / mass, shrinkage_of(scales[v, mode] * sizes[size])
                result[v, mode * (SIZES - 1) + size - 1] = chance - shares[mode, size]
                stretch += chance * shrinkage * (z2[v, mode] * (np.float32(1) - shrinkage) - np.float32(1))
        result[v, -3], result[v, -2], result[v, -1] = stretch / 2, stretch / 2 * commonness[v], 1
    return result
