"""Every drawing of people: stratified folds and bootstrap samples."""

from functools import cached_property
from statistics import NormalDist

import numpy as np
import pyarrow.compute as pc

from grisk_cli.data.people import People, Trait
from grisk_cli.errors import GriskError, option


class Resampler:
    """Draws among the people whose trait is known, from one seeded stream.

    People are taken in order of ID, so the order of a .fam cannot matter.
    """

    def __init__(self, people: People, trait: Trait, seed: int) -> None:
        self.rng, self._people, self._trait = np.random.default_rng(seed), people, trait

    @cached_property
    def _strata(self) -> list[np.ndarray]:
        """The numbers of the cases and of the controls; or, for a quantity, of everyone."""
        order, trait = pc.sort_indices(self._people.keys()).to_numpy().astype(int), self._trait
        return [order[members[order]] for members in (trait.classes if trait.binary else [trait.known])]

    def folds(self, folds: int) -> np.ndarray:
        """(folds, people): who is held out of each."""
        binary = self._trait.binary
        for members, name in zip(self._strata, ("cases", "controls") if binary else ("people",), strict=True):
            if len(members) < (folds if binary else 3 * folds):
                raise GriskError(f"{len(members)} {name} are too few for {folds} folds; lower {option('folds')}")
        order = np.concatenate([self.rng.permutation(members) for members in self._strata])
        held = np.zeros((folds, len(self._people)), bool)
        held[np.arange(len(order)) % folds, order] = True
        return held

    def bootstrap(self, among: np.ndarray) -> np.ndarray:
        """How often each person is drawn, keeping the size of each stratum `among` the given people."""
        pools = (members[among[members]] for members in self._strata)
        drawn = [pool[self.rng.integers(len(pool), size=len(pool))] for pool in pools]
        return np.bincount(np.concatenate(drawn), minlength=len(among)).astype(np.uint8)


def clear_z(variants: int) -> float:
    """The z of held-out scores that chance reaches in well under one study of 200.

    Folds share most of their people. So they tend to choose the same lucky variant, whose held-out z is then nearly
    that of the best of all the variants; and the z of any model has up to twice its usual variance.
    """
    return NormalDist().inv_cdf(1 - 0.0025 / variants) + 0.7
