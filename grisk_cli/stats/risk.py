"""The one model from score to risk: a line in the score and the covariates, logistic for cases and controls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.data.calibration import Calibration, CovariateEffect
from grisk_cli.data.people import UNRELATED, Component, Links, Trait, Variable
from grisk_cli.stats.covariates import covariate_basis, design_columns, unexplained
from grisk_cli.stats.families import design_effect
from grisk_cli.stats.levels import as_trained, seen_levels
from grisk_cli.stats.regression import Fit, finite_log_odds, fit_logistic, fit_trait, logit, sigmoid
from grisk_cli.stats.units import standard_deviation, unit_of


def fit_line(
    scores: np.ndarray, outcome: np.ndarray, spread: float, start: np.ndarray | None = None
) -> tuple[float, float, Fit]:
    """The intercept and slope of the log odds on a score, and the fit itself, which is per `spread` of the score."""
    mean = scores.mean()
    fit = fit_logistic(np.array([np.ones(len(scores)), (scores - mean) / spread]), outcome, start)
    intercept, slope = fit.coefficients
    return float(intercept - slope * mean / spread), float(slope / spread), fit


@dataclass(frozen=True, eq=False)
class Evidence:
    """A score's slope beside the covariates, and that over its standard error."""

    slope: float = 0.0
    z: float = 0.0
    design_effect: float = 1.0  # how much relatives widen its variance


def evidence_for(
    scores: np.ndarray, trait: Trait, covariates: Sequence[Variable] = (), links: Links = UNRELATED
) -> Evidence:
    """The z is the likelihood ratio's, which holds even where the score separates cases from controls.

    Relatives count for less, as far as they resemble each other in both score and trait.
    """
    basis, outcome = covariate_basis(covariates, trait.known, report=False), trait.values[trait.known]
    scores, unit = scores[trait.known], 1.0 if trait.binary else unit_of(outcome)
    if unexplained(scores, basis)[1] < 1e-8:
        return Evidence()
    spread = standard_deviation(scores)
    designs = basis, np.vstack([basis, (scores - scores.mean()) / spread])
    null, full = (fit_trait(design, outcome / unit, trait.binary) for design in designs)
    gain = (
        null.deviance - full.deviance
        if trait.binary
        else len(scores) * np.log(null.deviance / max(full.deviance, 1e-300))
    )
    widening = 1.0
    if len(links):
        terms, own = np.zeros(len(trait.values)), unexplained(scores, basis)[0] * unexplained(outcome, basis)[0]
        terms[trait.known] = own - own.mean()
        widening = design_effect(terms, links)
    return Evidence(
        float(full.coefficients[-1]) * unit / spread,
        math.copysign(max(gain / widening, 0) ** 0.5, full.coefficients[-1]),
        widening,
    )


def fit_calibration(scores: np.ndarray, slope: float, trait: Trait, covariates: Sequence[Variable] = ()) -> Calibration:
    """The intercept and covariates' effects that go with this slope, and the controls' place on the score."""
    covariates = [covariate for covariate in covariates if not isinstance(covariate, Component)]
    basis, outcome, scores = (
        covariate_basis(covariates, trait.known, report=False),
        trait.values[trait.known],
        scores[trait.known],
    )
    centre = float(scores.mean())
    offset = slope * (scores - centre)
    if trait.binary:
        line = fit_logistic(basis, outcome, offset=offset).coefficients @ basis
    else:
        line = basis @ (outcome - offset) / len(outcome) @ basis
    intercept, effects = _in_own_units(line, covariates, trait.known)
    calibration = Calibration(
        intercept - slope * centre, slope, trait.case_fraction if trait.binary else None, covariates=effects
    )
    if not trait.binary or not slope or len(controls := scores[outcome == 0]) < 2:
        return calibration
    return replace(calibration, control_mean=float(controls.mean()), control_sd=standard_deviation(controls, ddof=1))


def _in_own_units(
    line: np.ndarray, covariates: Sequence[Variable], included: np.ndarray
) -> tuple[float, tuple[CovariateEffect, ...]]:
    """The intercept and effects that give these fitted values. A category's first level has no effect."""
    owned = [[column for _, column in design_columns(covariate, included)] for covariate in covariates]
    columns = np.array([column for own in owned for column in own]).reshape(-1, len(line))
    means, spreads = (
        columns.mean(axis=1),
        np.array([standard_deviation(column) if np.ptp(column) else np.inf for column in columns]),
    )
    standard = (columns - means[:, None]) / spreads[:, None]
    coefficients = np.linalg.lstsq(standard.T, line - line.mean(), rcond=1e-6)[0] / spreads if len(columns) else means
    effects, values = [], iter(coefficients.tolist())
    for covariate, own in zip(covariates, owned, strict=True):
        described, sizes = seen_levels(covariate, included)[0], [next(values) for _ in own]
        if described.levels is None:
            span = float(own[0].min()), float(own[0].max())
            effects.append(CovariateEffect(described, tuple(sizes), span if sizes[0] else None))
        else:
            effects.append(CovariateEffect(described, (0.0, *sizes)[: len(described.levels)]))
    return float(line.mean() - coefficients @ means), tuple(effects)


def likelihood_calibration(
    case_fraction: float, prior: float | None = None, slope: float = 1.0, shift: float = 0.0
) -> Calibration:
    """Where slope x score + shift is a log likelihood ratio: the prior's log odds are added once."""
    chance = case_fraction if prior is None else prior
    return Calibration(logit(chance) + shift, slope, chance, prior_given=prior is not None)


def published_calibration(or_per_sd: float, prevalence: float) -> Calibration:
    """For a standard normal score, with the intercept at which the mean risk is the prevalence."""
    points, shares = np.polynomial.hermite_e.hermegauss(101)
    slope = math.log(or_per_sd)
    intercept = intercept_for(prevalence, slope * points, shares / shares.sum())
    return Calibration(intercept, slope, prevalence, prior_given=True)


def intercept_for(prevalence: float, scores: np.ndarray, shares: np.ndarray) -> float:
    """That which gives this mean risk to people with these log odds, in these shares."""
    low, high = -scores.max() - 40, -scores.min() + 40
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if sigmoid(middle + scores) @ shares < prevalence else (low, middle)
    return float(low)


def at_prevalence(calibration: Calibration, prevalence: float) -> Calibration:
    """The same line among people with another share of cases: only the intercept moves."""
    shift = logit(prevalence) - logit(calibration.prior or prevalence)
    return replace(calibration, intercept=calibration.intercept + shift, prior=prevalence)


def predictions(scores: np.ndarray, calibration: Calibration, covariates: Sequence[Variable] = ()) -> np.ndarray:
    """Log odds, or a quantity. NaN for a person who lacks a covariate, or has one far from any in training."""
    line = calibration.intercept + calibration.slope * scores
    for one in calibration.covariates:
        values = as_trained(one.covariate, covariates, "covariate")
        if one.covariate.levels is None:
            line = line + one.effects[0] * np.where(one.outside(values), np.nan, values)
        else:
            line = line + np.array([*one.effects, np.nan])[np.nan_to_num(values, nan=-1).astype(int)]
    return line


def probabilities(scores: np.ndarray, calibration: Calibration) -> np.ndarray:
    return sigmoid(predictions(scores, calibration))


def moved_probabilities(chances: np.ndarray, prevalence: float, to: float) -> np.ndarray:
    """Probabilities that were stated at one prevalence, at another."""
    return probabilities(finite_log_odds(chances), at_prevalence(Calibration(0, 1, prevalence), to))
