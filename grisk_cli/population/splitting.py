"""`split`: a training and a test set, with no relatives across them."""

import logging
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.people import Trait
from grisk_cli.errors import GriskError, counted
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.population.kinship import SECOND_DEGREE
from grisk_cli.population.relatives import Relatives, relatives_in
from grisk_cli.rules import checked
from grisk_cli.stats.families import unrelated
from grisk_cli.stats.resampling import Resampler

log = logging.getLogger(__name__)

_BANDS = 10  # of a quantity


@dataclass(frozen=True, eq=False)
class Partition:
    """Masks of the fileset's people. Someone may be in neither."""

    train: np.ndarray
    test: np.ndarray
    relatives: Relatives


def _strata(trait: Trait) -> list[np.ndarray]:
    bands = trait.values
    if not trait.binary and trait.known.any():
        bands = np.searchsorted(np.quantile(bands[trait.known], np.arange(1, _BANDS) / _BANDS), bands)
    return [*(trait.known & (bands == band) for band in np.unique(bands[trait.known])), ~trait.known]


def split(fileset: Fileset, trait: Trait | None = None, test: float = 0.2, seed: int = 1) -> Partition:
    """Where a family is too large to go whole into either set, those who would link the two are left out."""
    test, seed, people = checked("test", test), checked("seed", seed), fileset.people
    people.require_values(trait)
    relatives, everyone = relatives_in(fileset), Trait("", np.zeros(len(people)), binary=False)
    if relatives.least is None:
        log.warning(
            f"{fileset.name} has too few common variants to show relatives or duplicates, "
            "so only its lists of parents were used"
        )
    elif relatives.least > 1.25 * SECOND_DEGREE:
        log.warning(
            f"these genotypes show only relatives with a kinship above {relatives.least:.2f}; "
            "the second degree's is 0.125"
        )
    links = relatives.links
    tested = Resampler(people, everyone, seed, links).test_set(test, _strata(trait or everyone))
    kept = unrelated(links[tested[links.first] != tested[links.second]], people.in_id_order())
    if not ((tested & kept).any() and (~tested & kept).any()):
        raise GriskError(
            f"the people of {fileset.name} are all so closely related that no test set is free of relatives"
        )
    if not kept.all():
        log.warning(
            "one family is too large for either list, "
            f"so {counted((~kept).sum(), 'person')} who would link them are in neither"
        )
    return Partition(~tested & kept, tested & kept, relatives)
