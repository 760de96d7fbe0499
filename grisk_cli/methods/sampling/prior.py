"""The one prior for effects: none, or a normal one from a ladder of variances, in one of some modes of inheritance.

Variances are those of a standardised effect, as multiples of its sampling variance. The odds of each, the ladder's
scale, and the power of 2pq that multiplies it are learnt.
"""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from grisk_cli.kernels.mixture import SIZES, slopes
from grisk_cli.runtime.parallel import spans

_RUNGS = SIZES - 1
_SMALLEST = 0.5  # effects below this act only as a crowd, which a few of this size stand for
_FIRST_COUNTS = np.array([50, 100, 100, 20, 2.5, 0.25, 0.025])  # of effects on each rung, before any learning
_USUAL_POWER, _POWER_SD, _SCALE_SD = 0.5, 0.2, 0.7
_BEND_SD = 4  # of the log odds along the ladder; a stiffer line cannot follow effects that are all of about one size
_OTHER_MODES, _OTHER_MODES_SD = -2.5, 2  # their usual log odds against the additive one
_PSEUDO_EFFECTS, _PSEUDO_NULLS = 0.5, 15  # the nulls favour the sparser of two equal fits, which is quicker to sample
_DAMPING = 0.5


def commonness(frequency: np.ndarray) -> np.ndarray:
    """log 2pq, about that of a typical common variant."""
    return np.log(np.maximum(2 * frequency * (1 - frequency), 1e-3) / 0.25).astype(np.float32)


@cache
def _penalty(modes: int) -> tuple[np.ndarray, np.ndarray]:
    """The precision and mean of a normal prior on the parameters.

    Log odds bend little along the ladder, and those of the other modes run beside the additive ones.
    """
    rungs = np.eye(modes * _RUNGS + 2)
    additive, scale, power = rungs[:_RUNGS], rungs[-2], rungs[-1]
    terms = [np.diff(additive, 2, axis=0) / _BEND_SD, scale / _SCALE_SD, power / _POWER_SD]
    for mode in range(1, modes):
        gaps = rungs[mode * _RUNGS : (mode + 1) * _RUNGS] - additive
        terms += [np.diff(gaps, axis=0), gaps.mean(axis=0) / _OTHER_MODES_SD]
    mean = np.r_[np.zeros(_RUNGS), np.full((modes - 1) * _RUNGS, _OTHER_MODES), 0, _USUAL_POWER]
    return np.vstack(terms).T @ np.vstack(terms), mean


@dataclass(eq=False)
class Prior:
    ladder: np.ndarray
    parameters: np.ndarray  # in the order of `kernels.mixture.slopes`
    odds: np.ndarray = field(init=False)
    sizes: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        odds = np.exp(self.parameters[:-2]).reshape(-1, _RUNGS)
        self.odds = np.column_stack([np.arange(len(odds)) == 0, odds]).astype(np.float32)
        self.sizes = np.append(0, self.ladder * np.exp(self.parameters[-2])).astype(np.float32)

    @staticmethod
    def first(variants: int, largest: float, modes: int = 1) -> "Prior":
        """With a ladder that reaches the `largest` squared z to be expected."""
        ladder = np.geomspace(_SMALLEST, max(largest, 100), _RUNGS)
        return Prior(
            ladder,
            _penalty(modes)[1] + np.r_[np.tile(np.log(_FIRST_COUNTS / (variants + 2000)), modes), 0, 0],
        )

    @property
    def power(self) -> float:
        return float(self.parameters[-1])

    def factors(self, commonness: np.ndarray) -> np.ndarray:
        return np.exp(np.float32(self.power) * commonness)

    def evidence(self, z2: np.ndarray, precisions: np.ndarray, commonness: np.ndarray) -> np.ndarray:
        """The products of the slopes, summed over variants, from each one's (variants, modes) fit given the others."""
        scales, total = precisions * self.factors(commonness)[:, None], np.zeros((len(self.parameters) + 1,) * 2)
        for part in spans(len(z2), 4096):
            each = slopes(z2[part], scales[part], commonness[part], self.odds, self.sizes)
            total += each.T @ each
        return total

    def step(self, evidence: np.ndarray) -> np.ndarray:
        """Newton's, on the likelihood with each variant's own effect summed out.

        Its slope is on average that of the whole likelihood. Redrawing the odds from counts of effects would take
        thousands of sweeps to do the same, where most effects are too small to see.
        """
        precision, mean = _penalty(len(self.odds))
        shares = (self.odds[:, 1:] / self.odds.sum()).ravel()
        slope = evidence[-1, :-1] - precision @ (self.parameters - mean)
        slope[:-2] += _PSEUDO_EFFECTS / len(shares) - min(_PSEUDO_NULLS, 2 + evidence[-1, -1] / 200) * shares
        step = np.linalg.solve(evidence[:-1, :-1] + precision + _DAMPING * np.eye(len(slope)), slope)
        return step / max(1, np.abs(step).max())

    def along_ridge(self, move: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """The move with all the odds shifted together, so that it leaves the total signal as it is."""
        together = np.r_[np.ones(len(move) - 2), 0, 0]
        response = evidence[:-1, :-1] @ together
        return move - together * (response @ move) / (response @ together + 1e-9)

    def at(self, parameters: np.ndarray) -> "Prior":
        return replace(self, parameters=parameters)
