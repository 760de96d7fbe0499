"""Whether a panel is of the study's ancestry, by allele frequencies: the table's own, or those its errors imply."""

import numpy as np

from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError, option
from grisk_cli.population.panel import Panel

_LEAST_ROWS = 100
_MIXED, _ALONG = 0.0004, 30  # the r2 that ancestry adds to unlinked variants; a chi-square of the z along its axis
_MOST_FST = 0.025  # Finns are 0.007 from other Europeans, and East Asians 0.1
# Correlations of 2pq with what the errors imply: the panel's, with each row's size and without; and the table's own.
_ALIKE, _ROUGHLY, _RELATED = 0.87, 0.72, 0.3


def _fst(stated: np.ndarray, seen: np.ndarray, calls: np.ndarray) -> float:
    """Hudson's."""
    between = stated * (1 - seen) + seen * (1 - stated)
    return float(((stated - seen) ** 2 - seen * (1 - seen) / (2 * calls - 1)).sum() / between.sum())


def _follows(implied: np.ndarray, frequency: np.ndarray) -> float:
    """The correlation, or 1 where too little varies to show one."""
    known = np.isfinite(implied + frequency)
    implied, variance = implied[known], (2 * frequency * (1 - frequency))[known]
    if len(implied) < _LEAST_ROWS or variance.std() < 0.1:
        return 1
    implied = np.minimum(implied / np.quantile(implied, 0.9), 1.2)
    return float(np.corrcoef(implied, variance)[0, 1]) if implied.std() > 1e-6 else 0


def checked_drift(sample: Statistics, seen: np.ndarray, calls: np.ndarray, panel: str) -> float:
    """The Fst, or 1 if the table has no frequencies. `seen` are the panel's, among so many `calls`."""
    stated, errors = sample.columns["A1_FREQ"], sample.columns["SE"]
    implied = (
        1 / np.where(errors > 0, errors, np.nan) ** 2 / sample.size_shares(float(np.max(np.nan_to_num(sample.sizes))))
    )
    wrong = f"{panel} is not of the study's ancestry, so its linkage would mislead"
    remedy = f"Use a panel like the study's people, or choose them with {option('keep')}"
    standardised = f"If the effects are standardised, and not per allele, give {option('columns', 'SE=none')}"
    if (known := np.isfinite(stated + seen)).sum() < _LEAST_ROWS:
        if (correlation := _follows(implied, seen)) < (_ALIKE if np.ptp(np.nan_to_num(sample.sizes)) > 0 else _ROUGHLY):
            raise GriskError(
                f"{wrong}: its frequencies do not give the table's standard errors (r = {correlation:.2f}). "
                f"{remedy}. {standardised}"
            )
        return 1
    if (fst := _fst(stated[known], seen[known], calls[known])) > _MOST_FST:
        raise GriskError(
            f"{wrong}: their allele frequencies differ by an Fst of {fst:.2f}. {remedy}. "
            f"If the table's frequencies are not the study's, give {option('columns', 'A1_FREQ=none')}"
        )
    if (correlation := _follows(implied, stated)) < _RELATED:
        raise GriskError(f"the standard errors do not follow the frequencies (r = {correlation:.2f}). {standardised}")

    return max(fst, 0)


def require_unstratified(z: np.ndarray, places: np.ndarray, panel: Panel) -> None:
    """In a panel of mixed ancestry, drift itself looks like linkage, and so confounding would pass for signal."""
    if panel.error < 1 / panel.people + _MIXED:
        return
    step = -(-len(z) // 400)
    axis = np.linalg.eigh(panel.correlations(panel.planes(places[::step])))[1][:, -1]
    z = np.clip(z[::step], *np.quantile(z, [0.02, 0.98]))
    if (axis @ z) ** 2 > _ALONG * np.mean(z**2):
        raise GriskError(
            f"the statistics follow the main axis of ancestry in {panel.fileset.name}, so the weights would predict "
            "ancestry and not the trait; use a scan that was adjusted for principal components"
        )
