"""One Gibbs sweep of the joint fit, on bit planes as `packing.split_planes` writes them.

A variant's classes are 0, 1 and 2 copies of its first allele. `codings`, (variants, modes, 3 + modes),
holds each mode's value in each class, centred and with a sum of squares of 1 (a missing call is 0, the mean), then its
products with the modes. So the residual summed by class, in one pass over the variant's bits, gives the likelihood of
every mode and size.
"""

import math

import numpy as np

from grisk_cli.kernels.bits import LANES, prefetch, subtract_by_bits, sum_by_bits
from grisk_cli.kernels.jit import kernel
from grisk_cli.kernels.mixture import SIZES, peak_of, pick, shrinkage_of, weigh

_AHEAD = 256  # words of a later variant that are fetched early


@kernel
def sweep(
    planes: np.ndarray,
    codings: np.ndarray,
    complete: np.ndarray,
    factors: np.ndarray,
    odds: np.ndarray,
    sizes: np.ndarray,
    visits: np.ndarray,
    uniforms: np.ndarray,
    normals: np.ndarray,
    noise: float,
    included: np.ndarray,
    residual: np.ndarray,
    states: np.ndarray,
    effects: np.ndarray,
    z2: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Redraw the state (0, or mode x SIZES + size) and effect of each variant in `visits`, and note its modes' `z2`.

    `factors` multiply the prior's sizes, which are relative to the `noise` variance. To `sums`, (variants, modes + 2),
    are added each mode's conditional mean effect, the chance of any, and 1.
    """
    modes, words = len(odds), planes.shape[2]
    total = residual.astype(np.float64).sum()
    dots, shrunk, chances, change = np.empty(modes), np.empty(modes), np.empty_like(odds), np.empty(3, np.float32)
    for turn in range(len(visits)):
        v, later = visits[turn], visits[min(turn + 2, len(visits) - 1)]
        for word in range(0, min(2 * words, _AHEAD), LANES):  # the CPU cannot foresee a jump over resting variants
            prefetch(planes, 2 * later * words + word)
        prefetch(codings, later * modes * (3 + modes))
        prefetch(codings, (later + 1) * modes * (3 + modes) - 1)
        prefetch(sums, later * (modes + 2))
        prefetch(z2, later * modes)
        prefetch(effects, later)
        prefetch(factors, later)
        if complete[v]:
            both, high, _ = sum_by_bits(residual, planes, 2 * v * words, (2 * v + 1) * words, words, 2)
            low = both
        else:
            low, high, both = sum_by_bits(residual, planes, 2 * v * words, (2 * v + 1) * words, words, 3)
        old_mode, peak, mass = states[v] // SIZES, np.float32(0), np.float32(0)
        for mode in range(modes):
            dots[mode] = (
                codings[v, mode, 0] * both
                + codings[v, mode, 1] * (high - both)
                + codings[v, mode, 2] * (total - low - high + both)
            )
            dots[mode] += effects[v] * codings[v, mode, 3 + old_mode]  # put the variant's own effect back
            z2[v, mode] = dots[mode] ** 2 / noise
            peak = max(peak, peak_of(sizes, factors[v], z2[v, mode]))
        for mode in range(modes):  # one that is ruled out has a scale of 0, and so is one more way to have no effect
            scale = factors[v] * codings[v, mode, 3 + mode]
            own, shrunk[mode] = weigh(odds, sizes, mode, scale, z2[v, mode], peak, chances)
            mass += own
        for mode in range(modes):
            sums[v, mode] += shrunk[mode] * dots[mode] / mass
        sums[v, modes] += 1 - chances[0, 0] / mass
        sums[v, modes + 1] += 1
        state, effect = pick(chances, np.float32(uniforms[turn]) * mass), 0.0
        mode = state // SIZES
        if state and codings[v, mode, 3 + mode]:
            shrinkage = shrinkage_of(factors[v] * sizes[state % SIZES])
            effect = dots[mode] * shrinkage + math.sqrt(noise * shrinkage) * normals[turn]
        if effect or effects[v]:
            for copies in range(3):
                change[copies] = effect * codings[v, mode, copies] - effects[v] * codings[v, old_mode, copies]
            subtract_by_bits(residual, planes, 2 * v * words, included, (change[0], change[1], change[2]))
            states[v], effects[v] = state * (effect != 0), effect
