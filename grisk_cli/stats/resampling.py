"""Every drawing of people: stratified folds, splits and bootstrap samples, in which relatives stay together."""

import logging
from collections.abc import Iterable
from functools import cached_property
from statistics import NormalDist

import numpy as np

from grisk_cli.data.people import UNRELATED, Links, People, Trait
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.stats.families import families

log = logging.getLogger(__name__)


_FULLEST = 2.0  # a part may have up to so many times its share, or that much less, before families are cut


def some_of(people: People, most: int) -> np.ndarray:
    """The ascending numbers of at most so many, who are always the same."""
    if len(people) <= most:
        return np.arange(len(people))
    return np.sort(np.random.default_rng(0).permutation(people.in_id_order())[:most])


class Resampler:
    """Draws among the people whose trait is known, from one seeded stream."""

    def __init__(self, people: People, trait: Trait, seed: int, links: Links = UNRELATED) -> None:
        self.rng, self._people, self._trait = np.random.default_rng(seed), people, trait
        self.links, self._families = links.among(trait.known), dict[int, np.ndarray]()

    @cached_property
    def _order(self) -> np.ndarray:
        return self._people.in_id_order()

    def _in_order(self, strata: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [self._order[members[self._order]] for members in strata]

    @cached_property
    def _strata(self) -> list[np.ndarray]:
        """The numbers of the cases and of the controls; or, for a quantity, of everyone."""
        return self._in_order(self._trait.classes if self._trait.binary else [self._trait.known])

    def _family(self, most: int) -> np.ndarray:
        """Each person's, numbered by ID."""
        if most not in self._families:
            ranks, links = np.argsort(self._order), self.links
            ranked = Links(ranks[links.first], ranks[links.second], links.closeness)
            self._families[most] = families(ranked, len(ranks), most)[ranks]
        return self._families[most]

    def _dealt(self, strata: list[np.ndarray], turns: np.ndarray, family: np.ndarray) -> np.ndarray:
        """Each person's part, or -1. `turns` are the parts of the strata's people, in a row, if none had relatives.

        Families go first, the largest to the emptiest part. The others take the turns that are left.
        """
        parts, sizes = np.full(len(family), -1), np.bincount(family, minlength=len(family))
        shares = np.split(turns, np.cumsum([len(members) for members in strata])[:-1])
        quotas = np.array([np.bincount(share, minlength=turns.max() + 1) for share in shares])
        filled, several = np.zeros_like(quotas), np.flatnonzero(sizes > 1)
        if len(several):
            held = np.array([np.bincount(family[members], minlength=len(family))[several] for members in strata]).T
            part_of, order = np.full(len(family), -1), self.rng.permutation(len(several))
            for number in order[np.argsort(-sizes[several[order]], kind="stable")].tolist():
                own = held[number]
                part_of[several[number]] = part = (own @ ((filled + own[:, None] / 2) / (quotas + 0.1))).argmin()
                filled[:, part] += own
            parts = part_of[family]
        for members, share, taken in zip(strata, shares, filled, strict=True):
            free, alone = np.ones(len(share), bool), self.rng.permutation(members[parts[members] < 0])
            for part in np.flatnonzero(taken):
                free[np.flatnonzero(share == part)[: taken[part]]] = False
            parts[alone] = share[free][: len(alone)]
        return parts

    def _parts(self, strata: list[np.ndarray], turns: np.ndarray, needed: list[np.ndarray]) -> np.ndarray:
        """Families are cut only if a part would otherwise be far from its size, or lack one of the `needed` kinds."""
        quotas, most = np.bincount(turns), len(turns)
        while True:
            parts = self._dealt(strata, turns, self._family(most) if len(self.links) else np.arange(len(self._people)))
            fullness = np.bincount(parts[parts >= 0], minlength=len(quotas)) / quotas
            even = fullness.min() >= 1 / _FULLEST and fullness.max() <= _FULLEST
            if (
                most == 1
                or not len(self.links)
                or (even and all(len(set(parts[kind])) == len(quotas) for kind in needed))
            ):
                return parts
            most = max(min(most // 2, int(quotas.min())), 1)

    def folds(self, folds: int) -> np.ndarray:
        """(folds, people): who is held out of each."""
        binary = self._trait.binary
        for members, name in zip(self._strata, ("cases", "controls") if binary else ("people",), strict=True):
            if len(members) < (folds if binary else 3 * folds):
                raise GriskError(f"{len(members)} {name} are too few for {folds} folds; lower {option('folds')}")
        parts = self._parts(self._strata, np.arange(self._trait.known.sum()) % folds, self._strata)
        if parted := np.count_nonzero(parts[self.links.first] != parts[self.links.second]):
            log.info(
                "a family is too large for one fold, "
                f"so {parted:,} of the {len(self.links):,} pairs of relatives are parted, the most distant first"
            )
        return parts == np.arange(folds)[:, None]

    def test_set(self, share: float, strata: Iterable[np.ndarray]) -> np.ndarray:
        """A mask of this share of the people in each of the strata, which are masks."""
        turns = np.diff(np.floor(np.arange(self._trait.known.sum() + 1) * share + 0.5)).astype(int)
        if turns.all() or not turns.any():
            raise GriskError(f"{option('test', share)} of {counted(len(turns), 'person')} would leave one list empty")
        return self._parts(self._in_order(strata), turns, []) == 1

    def bootstrap(self, among: np.ndarray) -> np.ndarray:
        """How often each of the people `among` is drawn. Families go whole, in strata by the classes they hold."""
        pools = [members[among[members]] for members in self._strata]
        if not len(self.links):
            drawn = [pool[self.rng.integers(len(pool), size=len(pool))] for pool in pools]
            return np.bincount(np.concatenate(drawn), minlength=len(among)).astype(np.uint8)
        family, kinds = self._family(max(int(self._trait.known.sum()) // 10, 2)), np.zeros(len(among), int)
        for number, pool in enumerate(pools):
            kinds[family[pool]] |= 1 << number
        drawn = [
            self.rng.choice(pool := np.flatnonzero(kinds == kind), len(pool)) for kind in np.unique(kinds[kinds > 0])
        ]
        return (np.bincount(np.concatenate(drawn), minlength=len(among))[family] * (among & self._trait.known)).astype(
            np.uint8
        )


def clear_z(variants: int) -> float:
    """The z of held-out scores that chance reaches in well under one study of 200.

    Folds share most of their people. So they tend to choose the same lucky variant, whose held-out z is then nearly
    that of the best of all the variants; and the z of any model has up to twice its usual variance.
    """
    return NormalDist().inv_cdf(1 - 0.0025 / variants) + 0.7
