"""Learning the noise: how well the panel's linkage fits the statistics, and whether they hold any signal."""

import logging
import os

import numpy as np

from grisk_cli.errors import GriskError, option
from grisk_cli.kernels.formulas import normal_neg_log10_p
from grisk_cli.methods.summary.likelihood import Noise, Solution, size_noise
from grisk_cli.methods.summary.rows import Rows
from grisk_cli.population.panel import Panel, tapered
from grisk_cli.runtime.parallel import ordered_map

log = logging.getLogger(__name__)
_FEW, _MANY = 12, 48  # blocks to probe, in a small study and a large one
_RIDGE = 0.05
_TIGHT = 4  # the precision of a variant that its neighbours nearly determine
_MOST_OWN = 0.2
_MISMATCH = 0.2  # the variance of a correlation that goes with a unit of own noise
_PEAK = 60  # times the median squared z: what is above it says nothing of the crowd
_SEEPING = 0.25  # the share of true signal that shows in the intercept, because LD scores are measured with error
_CHANCE = 0.002  # that a null study passes for one with signal


def _probe(rows: Rows, panel: Panel) -> tuple[float, float]:
    """One block's `Noise.own` and `Noise.apart`, from how far its rows are from what the others predict.

    A variant that its neighbours determine has hardly any signal of its own, so what they miss of it is noise.
    """
    least, beyond = size_noise(rows.shares)
    z, beyond, ones = rows.z / np.float32(least**0.5), beyond / np.float32(least), np.ones(len(rows), np.float32)
    matrix = tapered(panel.correlations(panel.planes(rows.places)), ones, 1 / panel.people)[0]
    solution = Solution.of(matrix, _RIDGE + beyond, z)
    expected, (from_own, from_sizes) = solution.precision.diagonal(), np.array([ones, beyond]) @ solution.precision**2
    tight, excess = expected > _TIGHT, solution.pulls**2 - expected + _RIDGE * from_own
    return excess[tight].sum() / (from_own[tight].sum() + 1000), 1 + beyond @ excess / (beyond @ from_sizes + 10)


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


def learn_noise(rows: Rows, scores: np.ndarray, blocks: list[slice], panel: Panel) -> Noise | None:
    """None if the statistics are as chance and confounding would give. `scores` are the rows' LD scores."""
    z2 = rows.z.astype(float) ** 2 * rows.shares
    crowd = np.minimum(z2, _PEAK * np.median(z2))
    mean, linkage, (inflation, error) = float(crowd.mean()), float(scores.mean()), _inflation(crowd, scores, blocks)
    some = blocks[:: -(-len(blocks) // min(max(len(blocks) // 16, _FEW), _MANY))]
    own, apart = np.median(list(ordered_map(lambda part: _probe(rows[part], panel), some)), axis=0).tolist()
    if os.environ.get("KV"):
        log.warning(
            f"own {own:.3f} apart {apart:.3f} link {linkage:.1f} infl {inflation:.3f} se {error:.3f} mean {mean:.3f}"
        )
    confounding = max(1, inflation - 2 * error - _SEEPING * (mean - inflation))
    if (own := max(own, 0)) > _MOST_OWN * confounding:
        raise GriskError(misfit(f"linked variants disagree by a variance of {own:.2f} in z", panel))
    if confounding > 1.1:
        log.warning(f"the statistics are inflated {inflation:.2f} times, as by confounding; that part is left out")
    chance = (2 * linkage / len(rows)) ** 0.5
    level, doubt = (inflation, error) if inflation - 2 * error > 1 else (1, 0)
    if mean - level < 3 * (doubt + level * chance) and not _has_peaks(z2 / (level + doubt)):
        return None
    panel_error, signal = 1 / panel.people + _MISMATCH * own / confounding, max(mean - confounding, 0) / linkage
    return Noise(panel_error, own, float(np.clip(apart, 0.1, 1)), confounding, signal)


def misfit(sign: str, panel: Panel) -> str:
    return (
        f"the statistics do not fit the linkage in {panel.fileset.name}: {sign}. The panel may be of another ancestry, "
        f"or the table's alleles mixed up; use a panel like the study's people, or {option('scheme', 'bayes')}"
    )
