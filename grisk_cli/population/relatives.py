"""Who is related, to the second degree: by the genotypes, or by the parents that the fileset names."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from grisk_cli.data.frames import data_frame
from grisk_cli.data.people import Links, People, Trait, person_keys
from grisk_cli.data.texts import as_mask, index_in
from grisk_cli.errors import counted
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.population.kinship import LEAST_FOR_KINSHIP, SCREEN_MARKERS, Screen, bits_of, kinships, tallies_over
from grisk_cli.population.markers import evenly, pick_markers
from grisk_cli.stats.resampling import Resampler, some_of

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    import pandas as pd

_PEOPLE_TO_PICK = 2000  # who show which variants are common
_MOST_VARIANTS = 1_000_000
_SIBLINGS = 50  # of a larger sibship, each is linked to so many


@dataclass(frozen=True, eq=False)
class Relatives:
    people: People
    links: Links
    kinship: np.ndarray  # KING's; NaN without the genotypes for it
    least: float | None  # the kinship above which genotypes showed a pair; None if they were too few

    def columns(self) -> dict[str, Any]:
        first, second = self.people[self.links.first], self.people[self.links.second]
        return {"FID1": first.fid, "IID1": first.iid, "FID2": second.fid, "IID2": second.iid, "KINSHIP": self.kinship}

    def to_pandas(self) -> "pd.DataFrame":
        """The table as `grisk split --relatives` writes it."""
        return data_frame(self.columns())


def _pedigree(people: People) -> np.ndarray:
    """(2, pairs), once for each parent that two people share, and twice for a parent and child."""
    pairs = [np.empty((2, 0), int)]
    for ids in people.parents:
        children = np.flatnonzero(as_mask(ids.is_valid()))
        parents = person_keys(people.fid.take(children), ids.take(children))
        present = index_in(parents, people.keys())
        pairs += [np.array([children, present])[:, (present >= 0) & (present != children)]] * 2
        sibships = index_in(parents, parents)
        children, sibships = children[order := np.argsort(sibships, kind="stable")], sibships[order]
        for gap in range(1, _SIBLINGS):
            pairs.append(np.array([children[:-gap], children[gap:]])[:, sibships[:-gap] == sibships[gap:]])
    return np.sort(np.hstack(pairs), axis=0)


def find_relatives(fileset: Fileset) -> Relatives:
    people, count = fileset.people, len(fileset.people)
    pairs, shared = np.unique(np.dot([count, 1], _pedigree(people)), return_counts=True)
    stated, kinship, least = shared / 8, np.full(len(pairs), np.nan), None
    rows = np.empty(0, int)
    if len(fileset.variants) >= LEAST_FOR_KINSHIP and count > 1:
        rows = pick_markers(fileset.with_people(some_of(people, _PEOPLE_TO_PICK)), SCREEN_MARKERS, 0.1).rows
    if len(rows) >= LEAST_FOR_KINSHIP:
        screen = Screen(bits_of(fileset, rows, np.arange(count)), people)
        named, pairs, least = pairs, np.union1d(pairs, np.dot([count, 1], screen.candidates())), screen.least
        stated = np.bincount(np.searchsorted(pairs, named), stated, len(pairs)).astype(float)
        if len(pairs):
            rows = np.flatnonzero(is_autosomal(fileset.variants))
            sums = tallies_over(fileset, rows[evenly(len(rows), _MOST_VARIANTS)], *np.divmod(pairs, count))
            kept = screen.are_related(sums) | (stated > 0)
            pairs, stated, kinship = pairs[kept], stated[kept], kinships(sums)[kept]
    return Relatives(people, Links(*np.divmod(pairs, count), np.fmax(kinship, stated)), kinship, least)


def relatives_in(fileset: Fileset) -> Relatives:
    """From the whole genome, whatever variants the fileset is limited to."""

    def find() -> Relatives:
        found = find_relatives(fileset.genome())
        if len(found.links):
            involved = len(np.union1d(found.links.first, found.links.second))
            log.info(f"found {counted(len(found.links), 'pair')} of relatives, among {involved:,} people")
        return found

    return fileset.once("relatives", find)


def resampler_for(fileset: Fileset, trait: Trait, seed: int) -> Resampler:
    """One that keeps relatives together."""
    return Resampler(fileset.people, trait, seed, relatives_in(fileset).links)
