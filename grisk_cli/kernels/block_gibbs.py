"""Gibbs sweeps over one block of variants, whose log likelihood is h'x - x'Ax / 2 for effects x.

`information` is A, and `pull` is h - Ax. A change of one effect takes its row of A from the pull.
"""

import math

import numpy as np

from grisk_cli.kernels.bits import mix
from grisk_cli.kernels.jit import inline, summing_kernel
from grisk_cli.kernels.mixture import SIZES, peak_of, pick, shrinkage_of, weigh

_STEP = np.uint64(0x9E3779B97F4A7C15)
_CLEAR, _TRIES, _REACH = 6, 8, 64  # an effect with this squared z is offered to so many variants within this reach


@inline
def _uniform(bits: np.uint64) -> np.float32:
    return (np.float32(np.int32(bits >> np.uint64(41))) + np.float32(0.5)) * np.float32(2.0**-23)


@inline
def _normal(bits: np.uint64) -> np.float32:
    """From the 40 bits that `_uniform` leaves."""
    radius, turn = _uniform(bits << np.uint64(23)), _uniform(bits << np.uint64(46))
    return np.sqrt(np.float32(-2) * np.log(radius)) * np.cos(np.float32(math.pi) * turn)


@summing_kernel
def sweeps(
    information: np.ndarray,
    precisions: np.ndarray,
    factors: np.ndarray,
    odds: np.ndarray,
    sizes: np.ndarray,
    count: int,
    seed: int,
    pull: np.ndarray,
    states: np.ndarray,
    effects: np.ndarray,
    z2: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Redraw every effect `count` times, add its conditional means to `sums`, and leave its last squared z in `z2`.

    `precisions` is A's diagonal, and `factors` multiply the prior's sizes. One draw at a time would leave a large
    effect with whichever of several linked variants met it first, so Metropolis steps hand it between them.
    """
    chances, counter, width = np.empty((1, SIZES), np.float32), np.uint64(seed), len(pull)
    holders = np.empty(width + 1, np.int64)
    for _ in range(count):
        for v in range(width):
            counter += _STEP
            bits, precision, scale = mix(counter), precisions[v], precisions[v] * factors[v]
            estimate = pull[v] / precision + effects[v]
            z2[v] = square = estimate * estimate * precision
            mass, shrunk = weigh(odds, sizes, 0, scale, square, peak_of(sizes, scale, square), chances)
            sums[v] += estimate * shrunk / mass
            left, state, effect = _uniform(bits) * mass, 0, np.float32(0)
            if left >= chances[0, 0]:
                state = pick(chances, left)
                shrinkage = shrinkage_of(scale * sizes[state])
                effect = estimate * shrinkage + np.sqrt(shrinkage / precision) * _normal(bits)
            if state or states[v]:
                change, effects[v], states[v] = effect - effects[v], effect, state
                for other in range(width):
                    pull[other] -= change * information[v, other]
        clear = 0
        for v in range(width):
            holders[clear] = v
            clear += effects[v] ** 2 * precisions[v] > _CLEAR
        for _ in range(clear):  # at random, since a turn that depended on an effect's place would bias it
            counter += _STEP
            turn = mix(counter) % np.uint64(clear)
            v = holders[turn]
            for _ in range(_TRIES):
                counter += _STEP
                bits = mix(counter)
                heir = v + np.int64(bits % np.uint64(2 * _REACH)) - _REACH
                heir += heir >= v
                if not 0 <= heir < width or states[heir]:
                    continue
                shared = information[v, heir]
                if 4 * shared**2 < precisions[v] * precisions[heir]:
                    continue
                old = effects[v]
                new = old * np.sqrt(precisions[v] / precisions[heir]) * np.sign(shared)
                gain = new * pull[heir] - old * pull[v] - old * old * precisions[v] + old * new * shared
                gain += (old * old / factors[v] - new * new / factors[heir]) / (2 * sizes[states[v]])
                gain += np.log(factors[v] * precisions[v] / (factors[heir] * precisions[heir])) / 2
                if gain > np.log(_uniform(bits)):
                    for other in range(width):
                        pull[other] += old * information[v, other] - new * information[heir, other]
                    effects[heir], states[heir], effects[v], states[v], v = new, states[v], 0, 0, heir
            holders[turn] = v
