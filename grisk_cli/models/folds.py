"""Stratified folds and bootstrap samples. People are taken in order of ID, so the .fam's order cannot matter."""

import numpy as np
import pyarrow.compute as pc

from grisk_cli.errors import GriskError
from grisk_cli.genotypes.people import People, Trait


def strata(people: People, trait: Trait) -> list[np.ndarray]:
    """The numbers of the cases and of the controls; or, for a quantity, of everyone."""
    order = pc.sort_indices(people.keys()).to_numpy().astype(int)
    return [order[members[order]] for members in (trait.classes if trait.binary else [trait.known])]


def held_out_sets(people: People, trait: Trait, folds: int, rng: np.random.Generator) -> np.ndarray:
    """(folds, people) booleans."""
    groups = strata(people, trait)
    for members, name in zip(groups, ("cases", "controls") if trait.binary else ("people",), strict=True):
        if len(members) < (folds if trait.binary else 3 * folds):
            raise GriskError(f"{len(members)} {name} are too few for {folds} folds; lower --folds")
    order = np.concatenate([rng.permutation(members) for members in groups])
    held = np.zeros((folds, len(people)), bool)
    held[np.arange(len(order)) % folds, order] = True
    return held


def bootstrap(groups: list[np.ndarray], among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How often each person is drawn, keeping the size of each stratum `among` the given people."""
    drawn = [pool[rng.integers(len(pool), size=len(pool))] for members in groups for pool in [members[among[members]]]]
    return np.bincount(np.concatenate(drawn), minlength=len(among)).astype(np.uint8)
