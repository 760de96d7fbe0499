"""The winner's curse. Chosen variants look stronger than they are, so a classifier's own odds are too bold.

The whole scan says how much of each effect is likely to be real, and so how far apart the cases' and controls'
scores will lie in new people. That distance over the score's variance is the slope of the true log odds.
"""

import numpy as np

from grisk_cli.data.copies import expectation, hardy_weinberg, shares_of
from grisk_cli.data.statistics import Statistics
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.methods.marginal.bayes import fit_mixture
from grisk_cli.methods.selection import Selection

_SLOPES = np.linspace(0.01, 1.51, 7)
_LINKED_BASES, _LINKED_VARIANTS, _LINKED_PEOPLE = 2_000_000, 2000, 4000


class Curse:
    """What is expected of the chosen variants in new people."""

    def __init__(self, scan: Statistics, chosen: Statistics, case_fraction: float) -> None:
        self._mixture = fit_mixture(scan)
        effects, counts = self._mixture.weights(chosen), chosen.counts
        pooled = np.where(
            np.isnan(counts[:, 0]), hardy_weinberg(chosen.columns["A1_FREQ"]), shares_of(counts.sum(axis=1))
        )
        self.seen = np.where(np.isnan(counts), pooled[:, None], shares_of(counts))
        expected = pooled[:, None] * np.exp(effects[:, None] * np.array([1 - case_fraction, -case_fraction])[:, None])
        self._cases, self._controls = (expected / expected.sum(axis=2, keepdims=True)).transpose(1, 0, 2)

    @property
    def predicts(self) -> bool:
        return self._mixture.has_effects

    def distances(self, weights: np.ndarray) -> np.ndarray:
        """What each variant adds to the gap between the cases' and the controls' mean scores."""
        return np.asarray(expectation(weights, self._cases - self._controls))

    def variances(self, weights: np.ndarray) -> np.ndarray:
        """Within a class."""
        centred = [
            (weights - expectation(weights, shares)[:, None], shares) for shares in (self._cases, self._controls)
        ]
        return np.mean([expectation(gaps**2, shares) for gaps, shares in centred], axis=0)

    def lines(self, weights: np.ndarray, linkage: np.ndarray | float = 1.0) -> np.ndarray:
        """(variants, 2) shift and slope that make a log likelihood ratio of the score of the variants up to each.

        `linkage` is how many times that score's variance exceeds the sum of its variants'. The shift makes the
        ratio's mean among controls 1; it is interpolated between a few slopes.
        """
        variances = np.maximum(np.cumsum(self.variances(weights)), 1e-300)
        slopes = np.nan_to_num(np.cumsum(self.distances(weights)) / variances / linkage)
        slopes = np.clip(slopes, 0, _SLOPES[-1]) * self.predicts
        growth = np.array(
            [np.cumsum(np.log(expectation(np.exp(slope * weights), self._controls))) / slope for slope in _SLOPES]
        )
        place = np.interp(slopes, _SLOPES, np.arange(len(_SLOPES)))
        lower, rows = np.minimum(place.astype(int), len(_SLOPES) - 2), np.arange(len(weights))
        per_slope = growth[lower, rows] + (place - lower) * (growth[lower + 1, rows] - growth[lower, rows])
        return np.column_stack([-slopes * per_slope - slopes**2 * variances * (linkage - 1) / 2, slopes])


def linkage_inflation(fileset: Fileset, selection: Selection, weights: np.ndarray) -> np.ndarray:
    """For the variants up to each, how many times linkage multiplies their score's variance. The best decide it."""
    rows, swapped = np.asarray(selection.rows)[:_LINKED_VARIANTS], np.asarray(selection.swapped)[:_LINKED_VARIANTS]
    calls = fileset.calls(rows, swapped, slice(None, None, -(-len(fileset.people) // _LINKED_PEOPLE)))
    table = np.column_stack([weights[: len(rows)], np.full(len(rows), np.nan)]).astype(np.float32)
    terms = np.take_along_axis(table, calls, axis=1)
    known = ~np.isnan(terms)
    terms = np.where(
        known, terms - np.nansum(terms, axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1), 0
    )
    variants, shared = fileset.variants[rows], np.zeros(len(rows))
    chromosomes = variants.chrom.dictionary_encode().indices.to_numpy()
    for own in (np.flatnonzero(chromosomes == code) for code in np.unique(chromosomes)):
        near = np.abs(variants.pos[own, None] - variants.pos[own]) <= _LINKED_BASES
        shared[own] = np.tril(terms[own] @ terms[own].T * near, -1).sum(axis=1)
    inflation = np.maximum(1 + 2 * np.cumsum(shared) / np.maximum(np.cumsum((terms**2).sum(axis=1)), 1e-30), 1)
    return np.pad(inflation, (0, len(weights) - len(rows)), "edge")
