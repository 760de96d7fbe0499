"""A panel of genotypes as a measure of linkage: its correlations, and where they are few enough to cut."""

from itertools import pairwise

import numpy as np

from grisk_cli.data.copies import allele_frequency
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.kernels.linkage import correlations, squares_by_distance, sums_of_r2
from grisk_cli.runtime.parallel import ordered_map, spans

_MOST_PEOPLE = 5000  # more would cost time and add almost nothing
_REACH, _LEAST_R2 = 128, 0.03  # which pairs count as linked
_FAR = 3_000_000  # bases
_WIDTHS = np.geomspace(0.5, 4000, 40)


class Panel:
    def __init__(self, fileset: Fileset) -> None:
        self.people = min(len(fileset.people), _MOST_PEOPLE)
        self.fileset = fileset.with_people(np.arange(self.people) * len(fileset.people) // self.people)
        self._everyone = np.ones(self.people, bool)
        self.error = self._chance_r2()

    def _chance_r2(self) -> float:
        """The mean r2 of far-apart variants: one over the people, and more if they are related or of mixed ancestry."""
        rows = np.arange(0, len(self.fileset.variants), -(-len(self.fileset.variants) // 400))
        counts, some = self.counts(rows), self.fileset.variants[rows]
        usable = np.flatnonzero((np.abs(allele_frequency(counts) - 0.5) < 0.4) & is_autosomal(some))
        sites = some.sites()[usable]
        if (far := np.abs(sites[:, None] - sites) > _FAR).sum() < 1000:
            return 1 / self.people
        r2 = self.correlations(self.planes(rows[usable]))[far] ** 2
        return max(float(np.minimum(r2, 25 * np.median(r2)).mean()), 1 / self.people)  # a few may be truly linked

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return self.fileset.count_everyone(rows)

    def planes(self, rows: np.ndarray) -> np.ndarray:
        return self.fileset.planes(rows, self._everyone)

    def correlations(self, planes: np.ndarray) -> np.ndarray:
        return correlations(planes, self.people)

    def survey(self, rows: np.ndarray) -> np.ndarray:
        """For rows in genome order: each one's LD score, and the r2 that a cut before it would sever."""

        def stretch(part: slice) -> np.ndarray:
            first = max(part.start - _REACH, 0)
            planes, floor = self.planes(rows[first : part.stop + _REACH]), max(_LEAST_R2, 12 * self.error)
            return sums_of_r2(planes, self.people, _REACH, floor)[:, part.start - first : part.stop - first]

        return np.hstack(list(ordered_map(stretch, spans(len(rows), 4096), "Finding blocks")))


def cut_blocks(severed: np.ndarray, chromosomes: np.ndarray, least: int) -> list[slice]:
    """Runs of `least` to twice `least` variants, cut where the least r2 crosses."""
    cuts = [0]
    for end in [*(np.flatnonzero(np.diff(chromosomes)) + 1).tolist(), len(severed)]:
        while end - cuts[-1] > 2 * least:
            first = cuts[-1] + least
            cuts.append(first + int(severed[first : min(first + least, end - least) + 1].argmin()))
        cuts.append(end)
    return [slice(*ends) for ends in pairwise(cuts)]


def tapered(matrix: np.ndarray, weights: np.ndarray, error: float) -> tuple[np.ndarray, np.ndarray]:
    """Correlations faded with distance, and the factor for each distance.

    Far pairs are mostly the panel's noise, of variance `error` each. The width is the one with the least estimated
    squared error, with rows counted by `weights`. A Gaussian fade keeps the matrix positive semidefinite.
    """
    pairs, squares = squares_by_distance(matrix, weights)
    fades = np.exp(-np.minimum((np.arange(len(matrix)) / _WIDTHS[:, None]).astype(np.float32) ** 2, 20))
    fade = fades[((1 - fades) ** 2 @ (squares - error * pairs) + fades**2 @ (error * pairs)).argmin()]
    both_ways = np.concatenate([fade[:0:-1], fade])
    return matrix * np.lib.stride_tricks.sliding_window_view(both_ways, len(matrix))[::-1], fade


def reach_of(fade: np.ndarray) -> float:
    """How many neighbours' correlations a variant keeps, in effect."""
    return min(2 * float(fade @ fade) - 1, len(fade))
