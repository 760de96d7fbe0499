"""From a matched model to the weights that a pass adds up."""

import math

import numpy as np

from grisk_cli.data.copies import mean_weight
from grisk_cli.data.models import WeightModel
from grisk_cli.genotypes.match import Match
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.genotypes.ploidy import is_haploid, is_male_only
from grisk_cli.genotypes.sums import AlignedWeights


def fixed_point_scale(model: WeightModel) -> float:
    """The greatest power of two at which no total overflows. It depends on the model alone, and not on its order."""
    sizes = np.abs(model.weights[:, -1])
    sizes *= 2 if model.per_copy else 1
    for column in model.weights.T[:-1]:
        np.maximum(sizes, np.abs(column), out=sizes)
    if model.missing is not None:
        np.fmax(sizes, np.abs(model.missing), out=sizes)
    largest = max(float(sizes.max(initial=0)), 1e-280)
    sizes *= 1024 / largest
    return 2.0 ** (62 - math.frexp(max(np.ceil(sizes, out=sizes).sum(), 1) * largest / 1024)[1])


class WeightAligner:
    """Turns a matched model, or any run of its rows, into AlignedWeights.

    A missing call and an unmatched variant both add the model's own mean, or else that at `frequency`.
    """

    def __init__(
        self, model: WeightModel, match: Match, matcher: Matcher, frequency: np.ndarray | None, zero_missing: bool
    ) -> None:
        self._match, self._scale, self._weights, self._frequency = (
            match,
            fixed_point_scale(model),
            model.weights,
            frequency,
        )
        variants = model.variants.with_autosomes(matcher.fileset.autosomes)
        self._on_y, haploid = is_male_only(variants), is_haploid(matcher.fileset.variants)
        if model.per_copy and (haploid.any() or frequency is not None):
            halved = np.where(match.found, haploid[match.rows], is_haploid(variants))
            self._weights = (
                np.where(halved[:, None], model.weights / 2, model.weights) if halved.any() else model.weights
            )
        self._means = np.zeros(len(match.rows)) if zero_missing else model.missing
        if frequency is not None and (self._means is None or np.isnan(self._means).any()):
            means = mean_weight(self._weights, frequency)
            self._means = means if self._means is None else np.where(np.isnan(self._means), means, self._means)

    def build(self, start: int = 0, stop: int | None = None) -> AlignedWeights:
        part = slice(start, stop)
        piece, unmatched = self._match[part], (0, 0)
        means, frequency = (None if values is None else values[part] for values in (self._means, self._frequency))
        if means is not None and (absent := ~piece.found & ~piece.repeated).any():
            added, on_y = np.rint(np.nan_to_num(means[absent]) * self._scale).astype(np.int64), self._on_y[part][absent]
            unmatched = (int(added[~on_y].sum()), int(added[on_y].sum()))
        whole = AlignedWeights(piece.rows, piece.swapped, self._weights[part], means, frequency, self._scale, unmatched)
        if not (piece.rows[1:] > piece.rows[:-1]).all():
            order = piece.rows.astype(np.int64)
            order <<= 32
            order |= np.arange(len(order), dtype=np.int32)
            order.sort()  # several times faster than argsort
            order = order[order.searchsorted(0) :]
            order &= 0xFFFFFFFF
            whole = whole[order]
        return whole[int(whole.rows.searchsorted(np.int32(0))) :]
