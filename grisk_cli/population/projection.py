"""What each person's own genotypes say of their ancestry. The sums are exact, so no one else can change them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.genotypes.sums import AlignedWeights, add_up
from grisk_cli.population.markers import LEAST_MARKERS, standard_values

_SCALE = 2.0**40
_STRETCHES = 15  # of the genome, whose differences give the error
_FAR, _SURELY = 0.04, 3.5  # twice Fst, which is 0.01 within Europe and 0.2 between continents; and standard errors


@dataclass(frozen=True, eq=False)
class Located:
    """Markers in genome order, as a fileset has them."""

    fileset: Fileset
    rows: np.ndarray
    swapped: np.ndarray  # whether the allele of `frequency` is its second
    frequency: np.ndarray

    def _sums(self, tables: Iterable[tuple[slice, np.ndarray]]) -> np.ndarray:
        """(tables, people). Each has a value for 0, 1 and 2 copies of some of the markers; a missing call adds 0."""
        sums = []
        for part, table in tables:
            terms = AlignedWeights(
                self.rows[part].astype(np.int32), self.swapped[part], table, np.zeros(len(table)), None, _SCALE
            )
            sums.append(terms[np.argsort(terms.rows)])
        return np.array(add_up(Matcher(self.fileset.as_calls()), sums)) / _SCALE

    @cached_property
    def calls(self) -> np.ndarray:
        return (
            self._sums([(slice(None), np.ones((len(self.rows), 3)))])[0]
            if len(self.rows)
            else np.zeros(len(self.fileset.people))
        )

    @property
    def called(self) -> np.ndarray:
        """Each person's share of the markers; NaN if they have too few."""
        return np.where(self.calls >= min(LEAST_MARKERS, len(self.rows) / 2), self.calls / len(self.rows), np.nan)

    def projections(self, loadings: np.ndarray) -> np.ndarray:
        """(components, people), in SDs of a marker. Missing calls draw no one toward the centre."""
        if not len(loadings):
            return np.empty((0, len(self.fileset.people)))
        values = standard_values(self.frequency)
        return self._sums((slice(None), values * own[:, None]) for own in loadings) / len(values) ** 0.5 / self.called

    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each person's ancestry is from these frequencies, and its standard error.

        It is the mean product of their two alleles' standardised deviations, which for like people are independent.
        """
        first, count = self.frequency.clip(0.02, 0.98), len(self.rows)
        products = np.column_stack([first / (1 - first), -np.ones(count), (1 - first) / first])
        parts = [slice(*ends) for ends in pairwise(np.arange(_STRETCHES + 1) * count // _STRETCHES)]
        means = self._sums((part, products[part]) for part in parts) * _STRETCHES / count / self.called
        distance = np.asarray(sum(means)) / _STRETCHES  # row by row, which is the same for any number of people
        variance = sum((means - distance) ** 2) / (_STRETCHES - 1) / _STRETCHES
        return distance, np.sqrt(np.maximum(variance, 1 / (count * self.called)))


def is_far(distance: np.ndarray, error: np.ndarray) -> np.ndarray:
    return distance > _FAR + _SURELY * error
