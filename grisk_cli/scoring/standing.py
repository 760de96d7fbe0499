"""A score's place among other people's."""

from statistics import NormalDist

import numpy as np

from grisk_cli.scoring.ancestry import Ancestry
from grisk_cli.stats.units import standard_deviation, unit_of, unitless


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


def beside_ancestry(scores: np.ndarray, among: np.ndarray, ancestry: Ancestry) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of scores, less the mean and over the SD of people of the same ancestry.

    Mean and variance are each a line in the components, as they are in the shares of an admixed person's ancestries.
    """
    design, among = ancestry.among[:, ancestry.usable], among[ancestry.usable]
    if len(design) == 1 or among.min() == among.max():
        return scores * ancestry.own[0], among
    scores, among = scores / unit_of(among), unitless(among)
    mean = design @ among / len(among)
    squares = (among - _line(mean, design)) ** 2
    squares, variance = squares / max(squares.mean(), 1e-300), np.eye(len(design))[0]
    prior = _STEADYING * np.diag(np.arange(len(design)) > 0)
    for _ in range(8):
        weighted = design / np.maximum(_line(variance, design), _LEAST_VARIANCE) ** 2
        variance = np.linalg.solve(weighted @ design.T + prior, weighted @ squares)
    own, theirs = (
        (values - _line(mean, rows)) / np.sqrt(np.maximum(_line(variance, rows), _LEAST_VARIANCE))
        for values, rows in ((scores, ancestry.own), (among, design))
    )
    return own, theirs
