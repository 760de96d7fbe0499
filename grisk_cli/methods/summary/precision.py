"""How precisely each row was measured. Its standard error and frequency say so too, and overrule a stated size.

The weights depend only on the rows' precision relative to each other. The study's size turns them into a heritability.
"""

import logging
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError, option

log = logging.getLogger(__name__)
_USUAL = 0.9  # the quantile of the rows' sizes that counts as the study's
_LEEWAY = 0.1  # in the log of a size, for departures from Hardy-Weinberg


def _quantile(values: np.ndarray, share: float = 0.5, otherwise: float = np.nan) -> float:
    return float(np.quantile(known, share)) if len(known := values[np.isfinite(values)]) else otherwise


def _variance(statistics: Statistics) -> np.ndarray:
    frequency = statistics.columns["A1_FREQ"]
    return np.where(np.abs(frequency - 0.5) < 0.5, 2 * frequency * (1 - frequency), np.nan)


def _errors(statistics: Statistics, z: np.ndarray) -> np.ndarray:
    """A rounded effect over the z of its P gives one only where z is well above 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.where(np.abs(z) > 1, np.abs(statistics.columns["BETA"] / z), np.nan)
    errors = np.where(statistics.columns["SE"] > 0, statistics.columns["SE"], errors)
    return np.where(errors > 0, errors, np.nan)


def _doubt(variance: np.ndarray) -> np.ndarray:
    """How far an error in a frequency, of its own kind's usual size, moves log 2pq."""
    return np.sqrt(np.maximum(1 - 2 * variance, 0) / variance)


@dataclass(frozen=True)
class Doubts:
    """Columns that were written too coarsely to be believed, where others can stand in."""

    errors_are_rounded: bool
    floor: float  # the -log10 P at which smaller ones were cut off

    @staticmethod
    def of(statistics: Statistics, sample: np.ndarray) -> "Doubts":
        errors, evidence = statistics.columns["SE"][sample], statistics.columns["NEG_LOG10_P"]
        steps, best = np.diff(np.unique(errors[errors >= 0])), np.max(evidence, where=np.isfinite(evidence), initial=0)
        rounded = len(errors) > 100 and len(steps) > 0 and steps.min() > 0.1 * _quantile(errors)
        tied = best > 10 and np.count_nonzero(evidence == best) > 1
        return Doubts(bool(rounded and np.isfinite(evidence[sample]).mean() > 0.9), float(best) if tied else np.inf)

    def cleared(self, statistics: Statistics) -> Statistics:
        errors, evidence = statistics.columns["SE"], statistics.columns["NEG_LOG10_P"]
        believed = {
            "SE": errors + (np.nan if self.errors_are_rounded else 0),
            "NEG_LOG10_P": np.where(evidence < self.floor, evidence, np.nan),
        }
        return replace(statistics, columns=statistics.columns | believed)


@dataclass(frozen=True)
class Scale:
    """What a sample of rows says of the whole study."""

    stated: float  # the usual size in the table, if any
    people: float  # the same, or the effective size that the errors of log odds ratios give
    binary: bool
    errors: tuple[float, float]  # of an effect where 2pq is 1, at the usual size: on the autosomes, and on X
    sloppiness: float  # of the frequencies, which may be a small panel's
    drift: float  # the panel's Fst from it, or 1 if that is unknown

    @staticmethod
    def of(sample: Statistics, drift: float) -> "Scale":
        stated, variance = _quantile(sample.sizes, _USUAL), _variance(sample)
        shares, on_x = sample.size_shares(stated), sample.variants.on("X")
        units = _errors(sample, sample.z) * np.sqrt(variance * shares)
        if np.isnan(typical := _quantile(units[variance > 0.1], otherwise=_quantile(units))):
            raise GriskError(
                f"{option('scheme', 'ld')} needs standard errors or P values, and the statistics have neither"
            )
        errors = (
            _quantile(units[~on_x & (variance > 0.1)], otherwise=typical),
            _quantile(units[on_x], otherwise=typical),
        )
        gaps = 2 * np.log(units / np.where(on_x, errors[1], errors[0]))
        sloppiness = 1.5 * _quantile(np.abs(gaps[variance < 0.1]) / _doubt(variance[variance < 0.1]), otherwise=0.1)
        people, log_odds = stated, sample.from_ratios or sample.has_counts
        if log_odds:
            people = 4 / errors[0] ** 2
            if not sample.has_counts and not 0.8 < stated / people < 1.25:
                instead = f", and not {stated:,.0f}" if stated > 0 else ""
                log.info(f"the odds ratios' errors are those of an effective sample size of {people:,.0f}{instead}")
        return Scale(stated, people, log_odds or "N_EFF" in sample.columns, errors, sloppiness, drift)


@dataclass(frozen=True, eq=False)
class Precision:
    z: np.ndarray  # the correlation with the trait x the root of the row's size
    shares: np.ndarray  # of the usual size
    units: np.ndarray  # the standard error at the usual size
    corrected: np.ndarray

    @staticmethod
    def of(statistics: Statistics, scale: Scale) -> "Precision":
        z, variance = statistics.z, _variance(statistics)
        shares = statistics.size_shares(scale.stated)
        usual = np.where(statistics.variants.on("X"), scale.errors[1], scale.errors[0]) / np.sqrt(variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            # A strong variant shrinks its own residual, and so its error.
            widening = np.sqrt(1 + z**2 / (shares * scale.people)) if scale.people > 0 else 1
            errors = np.where(
                statistics.columns["SE"] > 0, statistics.columns["SE"] * widening, usual / np.sqrt(shares)
            )
            implied = (usual / errors) ** 2
            corrected = np.abs(np.log(implied / shares)) > _LEEWAY + 3 * scale.sloppiness * _doubt(variance)
        shares = np.where(corrected, implied, np.where(shares > 0, shares, np.nan))
        z = np.where(np.isnan(z), statistics.columns["BETA"] / errors, z / widening)
        return Precision(z, shares, errors * np.sqrt(shares), corrected)
