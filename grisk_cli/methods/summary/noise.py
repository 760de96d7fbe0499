"""Learning the noise: how well the panel's linkage fits the statistics, and whether they hold any signal."""

import logging

import numpy as np

from grisk_cli.errors import GriskError
from grisk_cli.kernels.formulas import normal_neg_log10_p
from grisk_cli.methods.summary.likelihood import Noise, Solution, size_noise
from grisk_cli.methods.summary.rows import FitRows
from grisk_cli.population.panel import Panel, reach_of, tapered
from grisk_cli.runtime.parallel import ordered_map

log = logging.getLogger(__name__)
_FEW, _MANY = 12, 48  # blocks to probe, in a small study and a large one
_RIDGE = 0.05
_TIGHT = 4  # the precision of a variant that its neighbours nearly determine
_MOST_OWN = 0.2
_POOR = 100  # people
_LEEWAY = 0.001  # an Fst too small to show
_PEAK = 60  # times the median squared z: what is above it says nothing of the crowd
_SEEPING = 0.25  # the share of true signal that shows in the intercept, because LD scores are measured with error
_CHANCE = 0.002  # that a null study passes for one with signal


def _probe(rows: FitRows, panel: Panel, signal: float) -> tuple[float, float, float]:
    """One block's `Noise.own` and `Noise.apart`, and the `Noise.error` that would explain the first.

    A variant that its neighbours determine has little signal of its own, so what they miss of it is mostly noise.
    Sampling a panel adds twice the predictors' number over its size to what they are expected to miss.
    """
    least, beyond = size_noise(rows.shares)
    z, beyond, ones = rows.z / np.float32(least**0.5), beyond / np.float32(least), np.ones(len(rows), np.float32)
    matrix, fade = tapered(panel.correlations(panel.planes(rows.places)), ones, panel.error)
    solution = Solution.of(matrix, own := _RIDGE + beyond, z)
    expected = solution.precision.diagonal()
    from_own, from_sizes, absorbed = np.array([ones, beyond, own**2]) @ solution.precision**2
    from_signal = signal * (1 - 2 * expected * own + absorbed) * solution.trusted
    tight, excess = expected > _TIGHT, solution.pulls**2 - expected + _RIDGE * from_own - from_signal
    predictors, missed = (1 - (own * expected).mean()) * reach_of(fade), expected - _RIDGE * from_own - from_sizes
    return (
        excess[tight].sum() / (from_own[tight].sum() + 1000),
        1 + beyond @ excess / (beyond @ from_sizes + 10),
        excess[tight].sum() / (2 * predictors * missed[tight].sum() + 1000),
    )


def _inflation(z2: np.ndarray, scores: np.ndarray, blocks: list[slice]) -> tuple[float, float]:
    """The intercept of LD score regression (Bulik-Sullivan et al. 2015), and its jackknife error.

    Signal grows with linkage and confounding does not, so without linkage they cannot be told apart.
    """
    if len(blocks) < 6 or np.median(scores) < 2:
        return 1, np.inf
    weights = 1 / (scores * (1 + max(z2.mean() - 1, 0) * scores / scores.mean()) ** 2)
    starts, terms = [part.start for part in blocks], (1, scores, scores**2, z2, scores * z2)
    each = np.array([np.add.reduceat(weights * term, starts) for term in terms])
    count, x, xx, y, xy = each.sum(axis=1, keepdims=True) - each
    intercepts = (xx * y - x * xy) / (count * xx - x * x)
    return float(intercepts.mean()), float(intercepts.std() * (len(blocks) - 1) ** 0.5)


def _has_peaks(z2: np.ndarray) -> bool:
    """Simes's test."""
    best = np.sqrt(np.sort(z2[z2 > 4])[::-1][:1000])
    return any(10.0 ** -normal_neg_log10_p(z) * len(z2) < _CHANCE * rank for rank, z in enumerate(best.tolist(), 1))


def learn_noise(rows: FitRows, scores: np.ndarray, blocks: list[slice], panel: Panel, drift: float) -> Noise | None:
    """None if the statistics are as chance and confounding would give.

    `scores` are the rows' LD scores, and `drift` is the panel's Fst from the study, or 1 if that is unknown.
    """
    z2 = rows.z.astype(float) ** 2 * rows.shares
    crowd = np.minimum(z2, _PEAK * np.median(z2))
    mean, linkage, (inflation, error) = float(crowd.mean()), float(scores.mean()), _inflation(crowd, scores, blocks)
    peaks = np.maximum.reduceat(z2, [part.start for part in blocks])
    quiet = [blocks[number] for number in np.flatnonzero(peaks <= 5 * np.quantile(peaks, 0.1))]
    some = quiet[:: -(-len(quiet) // min(max(len(blocks) // 16, _FEW), _MANY))]
    own, apart, mismatch = np.median(
        list(ordered_map(lambda part: _probe(rows[part], panel, max(mean - 1, 0) / linkage), some)), axis=0
    ).tolist()
    own = max(own, 0)
    confounding = max(1, inflation - 2 * error - (_SEEPING + 10 * own) * max(mean - inflation, 0))
    if own > _MOST_OWN * confounding:
        raise GriskError(misfit(f"linked variants disagree by a variance of {own:.2f} in z", panel))
    if confounding > 1.1:
        log.warning(f"the statistics are inflated {inflation:.2f} times, as by confounding; that part is left out")
    chance = (2 * linkage / len(rows)) ** 0.5
    level, doubt = (inflation, error) if inflation - 2 * error > 1 else (1, 0)
    if mean - level < 3 * (doubt + level * chance) and not _has_peaks(z2 / (level + doubt)):
        return None
    # Imputation and rounding add own noise too, so the frequencies limit how much of it is put down to the panel.
    panel_error = panel.error + float(np.clip(mismatch / confounding - panel.error, 0, _LEEWAY + drift))
    if drift == 1 and 1 / panel_error < min(_POOR, panel.people / 3):
        log.warning(
            f"the statistics fit the linkage in {panel.fileset.name} only as they would a panel of "
            f"{1 / panel_error:.0f} people. The fit allows for that, but one more like the study's would predict better"
        )
    signal = max(mean - confounding, 0) / linkage
    return Noise(panel_error, own, float(np.clip(apart, 0.1, 1)), confounding, signal)


def misfit(sign: str, panel: Panel) -> str:
    return (
        f"the statistics do not fit the linkage in {panel.fileset.name}: {sign}. The panel may be of another ancestry, "
        "so use one like the study's people. Or else the table's signs or alleles are mixed up, "
        "which no scheme can mend"
    )
