"""The one model from score to risk: a logistic line, at a stated share of cases."""

from dataclasses import replace

import numpy as np

from grisk_cli.data.models import Calibration
from grisk_cli.errors import GriskError
from grisk_cli.stats.regression import Fit, fit_logistic, logit, sigmoid
from grisk_cli.stats.units import standard_deviation


def fit_line(
    scores: np.ndarray, outcome: np.ndarray, spread: float, start: np.ndarray | None = None
) -> tuple[float, float, Fit]:
    """The intercept and slope of the log odds on a score, and the fit itself, which is per `spread` of the score."""
    mean = scores.mean()
    fit = fit_logistic(np.array([np.ones(len(scores)), (scores - mean) / spread]), outcome, start)
    intercept, slope = fit.coefficients
    return float(intercept - slope * mean / spread), float(slope / spread), fit


def fit_calibration(scores: np.ndarray, outcome: np.ndarray) -> Calibration:
    if scores.min() == scores.max():
        raise GriskError("cannot calibrate a score that is the same for everyone")
    intercept, slope, _ = fit_line(scores, outcome, standard_deviation(scores))
    controls = scores[outcome == 0]
    control_sd = standard_deviation(controls, ddof=1) if len(controls) > 1 else None
    return Calibration(intercept, slope, float(outcome.mean()), False, float(controls.mean()), control_sd)


def likelihood_calibration(case_fraction: float, prior: float | None = None) -> Calibration:
    """For a score that is a log likelihood ratio: the prior's log odds are added once."""
    chance = case_fraction if prior is None else prior
    return Calibration(logit(chance), 1.0, chance, prior_given=prior is not None)


def flat_calibration(case_fraction: float) -> Calibration:
    """For a score that predicts nothing."""
    return replace(likelihood_calibration(case_fraction), slope=0.0)


def at_prevalence(calibration: Calibration, prevalence: float) -> Calibration:
    """The same line among people with another share of cases: only the intercept moves."""
    shift = logit(prevalence) - logit(calibration.prior)
    return replace(calibration, intercept=calibration.intercept + shift, prior=prevalence)


def log_odds(scores: np.ndarray, calibration: Calibration) -> np.ndarray:
    return calibration.intercept + calibration.slope * scores


def probabilities(scores: np.ndarray, calibration: Calibration) -> np.ndarray:
    return sigmoid(log_odds(scores, calibration))


def moved_probabilities(chances: np.ndarray, prevalence: float, to: float) -> np.ndarray:
    """Probabilities that were stated at one prevalence, at another."""
    chances = np.clip(chances, 1e-15, 1 - 1e-15)
    return probabilities(np.log(chances / (1 - chances)), at_prevalence(Calibration(0, 1, prevalence), to))
