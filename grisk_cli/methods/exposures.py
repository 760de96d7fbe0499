"""Where the methods that split on a numeric exposure cut it."""

from collections.abc import Sequence

import numpy as np


def cut_points(values: np.ndarray, quantiles: Sequence[float]) -> list[float]:
    """Observed values that leave someone above them: the quantiles, or all of them if there are few."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    cuts = distinct if len(distinct) <= len(quantiles) + 1 else np.unique(np.quantile(known, quantiles, method="lower"))
    return [cut for cut in cuts.tolist() if cut < distinct[-1]]
