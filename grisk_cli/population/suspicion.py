"""A screen for confounding, on so few variants that every training can afford it.

Each half of the genome gives a score for the trait. Loci that truly matter make the two scores agree only through the
trait, but ancestry makes them agree among people with the same trait too.
"""

import numpy as np

from grisk_cli.data.copies import allele_frequency
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.kernels.formulas import MEDIAN_CHI_SQUARE
from grisk_cli.population.markers import LEAST_MARKERS, Multiplier, is_common, spaced, standard_values
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.stats.covariates import unexplained

NOTABLE = 0.25  # as an addition to the inflation factor
_LEAST_MAF = 0.02
_AGREE = 3.1  # in standard errors
_FOLLOWS = 10  # the chi-square of the trait on what they agree about
_STRONG = 4.0  # no locus counts for more than this z
_AXES = 4


class _Halves:
    """A few hundred to a few thousand markers, in memory."""

    def __init__(self, fileset: Fileset, known: np.ndarray) -> None:
        affordable = min(
            150_000_000 // fileset.width, 3000, max(len(fileset.variants) // 16, 20_000_000 // fileset.width)
        )
        rows, members = spaced(fileset, max(affordable, 300), _LEAST_MAF), fileset.subsets(known[None])

        def load(own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            counts = members.count(block := fileset.read(np.sort(own)))[:, 0]
            return block, standard_values(allele_frequency(counts) * is_common(counts, _LEAST_MAF))

        gap = len(rows) // 40  # so that the halves are not linked
        halves = rows[: len(rows) // 2 - gap], rows[len(rows) // 2 + gap :]
        self._parts = list(ordered_map(load, [part for half in halves for part in np.array_split(half, 2)]))
        self._multiplier = Multiplier(fileset, known)
        self.common = np.concatenate([values.any(axis=1) for _, values in self._parts])

    def scan(self, values: np.ndarray, most: float) -> tuple[np.ndarray, np.ndarray]:
        """Each marker's z for standardised values, and each half's score with those as weights."""
        spread = self._multiplier.spread(values[None] / len(values) ** 0.5)
        z, scores = zip(
            *ordered_map(lambda part: self._multiplier.there_and_back(*part, spread, most), self._parts), strict=True
        )
        halves = np.vstack([scores[0] + scores[1], scores[2] + scores[3]])
        return np.concatenate(z)[self.common, 0], halves.take(self._multiplier.places, axis=1).astype(float)


def _explain_too_much(z: np.ndarray, people: int) -> bool:
    """Where ancestry is the trait itself, the markers explain more of it than any cause could."""
    sizes, count = np.sort(np.abs(z)), len(z)
    picked = sizes[count // 20] > 0.4 * sizes[count // 2]  # for their association; a scan has many z near 0
    return bool(not picked and (sizes[count // 2] ** 2 / MEDIAN_CHI_SQUARE - 1 - 8 / count**0.5) * count / people > 1)


def is_suspect(fileset: Fileset, known: np.ndarray, basis: np.ndarray, residual: np.ndarray) -> bool:
    """`residual` is what the `basis` leaves of the trait, standardised.

    Even a chance lean toward one ancestry makes the halves agree. So what they agree about is made a covariate, again
    and again, and the trait is suspect only if that takes much of it.
    """
    halves, people, chi_square, first = _Halves(fileset, known), len(residual), 0.0, None
    if halves.common.sum() < 0.75 * LEAST_MARKERS:
        return False
    for _ in range(_AXES):
        z, scores = halves.scan(residual, _STRONG)
        inflation = np.mean(z.clip(-_STRONG, _STRONG) ** 2)
        if (first := first or inflation) - inflation > NOTABLE or _explain_too_much(z, people):
            return True
        front, back = (unexplained(score, np.vstack([basis, residual]))[0] for score in scores)
        if front @ back / people * (people - len(basis) - 1) ** 0.5 < _AGREE:
            return False
        axis = unexplained(halves.scan(front, np.inf)[1][1], basis)[0]
        if (chi_square := chi_square + (axis @ residual) ** 2 / people) > _FOLLOWS:
            return True
        residual = unexplained(residual, basis := np.vstack([basis, axis]))[0]
    return bool(inflation > 1 + NOTABLE)  # they still agree, as among many families
