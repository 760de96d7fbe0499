"""A score's place among other people's."""

from statistics import NormalDist

import numpy as np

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
    return {"z": (scores - ordered.mean()) / spread, "percentile": 50 * ranks / len(ordered) + 0 * spread}
