"""A score's place among other people's."""

from statistics import NormalDist

import numpy as np

from grisk_cli.scoring.ancestry import Ancestry
from grisk_cli.stats.units import standard_deviation


def standing(scores: np.ndarray, among: np.ndarray | NormalDist) -> dict[str, np.ndarray]:
    """`z` and `percentile`, among other people's scores (ties count half) or a normal distribution.

    Both are NaN where those people all have the same score.
    """
    if isinstance(among, NormalDist):
        z = (scores - among.mean) / among.stdev
        return {"z": z, "percentile": 100 * np.array([NormalDist().cdf(value) for value in z.tolist()])}
    ordered = np.sort(among)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    spread = standard_deviation(ordered, ddof=1) if ordered[0] < ordered[-1] else np.nan
    z = (scores - ordered.mean()) / spread
    return {"z": z, "percentile": 50 * ranks / len(ordered) + 0 * z}


_STEADYING = 50  # people who show no change in variance, so that a few cannot claim a large one
_LEAST_VARIANCE = 0.1


def _line(coefficients: np.ndarray, design: np.ndarray) -> np.ndarray:
    return np.asarray(sum(coefficients[:, None] * design))


def _mosaic(stretches: np.ndarray, design: np.ndarray) -> np.ndarray:
    """(stretches, components): how much more than the whole genome's each stretch's score follows each component."""
    slopes = stretches @ design[1:].T / design.shape[1]
    return slopes - slopes.mean(axis=0)


def beside_ancestry(
    scores: np.ndarray, among: np.ndarray, ancestry: Ancestry, stretches: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of scores, less the mean and over the SD of people of the same ancestry.

    The mean is a line in the components, as it is in the shares of an admixed person's ancestries. So is the variance,
    but for one more part: which ancestry each of the `stretches` of the score comes from is chance. That part is 0 for
    anyone of a single ancestry, and is a line less a known square, so it needs no admixed people to be fitted.
    """
    design, among = ancestry.among[:, ancestry.usable], among[ancestry.usable]
    if len(design) == 1 or among.min() == among.max():
        return scores * ancestry.own[0], among
    mean = design @ among / len(among)
    unit = standard_deviation(among - _line(mean, design)) or 1.0
    slopes = () if stretches is None else _mosaic(stretches[:, ancestry.usable] / unit, design)
    prior = _STEADYING * np.diag(np.arange(len(design)) > 0)

    def square(rows: np.ndarray) -> np.ndarray:
        return sum((_line(own, rows[1:]) ** 2 / 2 for own in slopes), np.zeros(rows.shape[1]))

    known = square(design)
    flat = np.eye(len(design))[0] + design @ known / len(among)
    variance, squares = flat, ((among - _line(mean, design)) / unit) ** 2 + known
    for _ in range(8):
        weighted = design / np.maximum(_line(variance, design) - known, 2 * _LEAST_VARIANCE) ** 2
        variance = (variance + np.linalg.solve(weighted @ design.T + prior, weighted @ squares + prior @ flat)) / 2
    own, theirs = (
        (values - _line(mean, rows)) / unit / np.sqrt(np.maximum(_line(variance, rows) - square(rows), _LEAST_VARIANCE))
        for values, rows in ((scores, ancestry.own), (among, design))
    )
    return own, theirs
