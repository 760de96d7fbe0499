"""Logistic and linear fits of one design, in float64. A design is (predictors, people)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.kernels.formulas import normal_neg_log10_p

_LEVEL = 1e-3  # a last step's gain in deviance. Where the classes are wholly apart, Firth's likelihood has a plateau.


@dataclass(frozen=True, eq=False)
class Fit:
    coefficients: np.ndarray
    errors: np.ndarray  # NaN if the fit failed
    deviance: float  # the residual sum of squares, or -2 x the highest log likelihood
    firth: bool = False


def logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-log_odds, 700)))


def finite_log_odds(chances: np.ndarray) -> np.ndarray:
    """Even of probabilities that were written as 0 or 1."""
    chances = np.clip(chances, 1e-15, 1 - 1e-15)
    return np.log(chances / (1 - chances))


def _newton(
    design: np.ndarray, outcome: np.ndarray, coefficients: np.ndarray, firth: bool, offset: np.ndarray | float
) -> Fit:
    """Converged when no person's log odds still move, which under separation never happens."""
    log_odds, errors = coefficients @ design + offset, np.full(len(design), np.nan)
    for left in reversed(range(500 if firth else 30)):
        chance = sigmoid(log_odds)
        residual, weighted = outcome - chance, design * (chance * (1 - chance))
        try:
            steering = covariance = np.linalg.inv(weighted @ design.T)
            if firth:
                leverage = np.einsum("ij,ij->j", covariance @ design, weighted)
                residual += leverage * (0.5 - chance)
                steering = np.linalg.inv((weighted * (1 + leverage)) @ design.T)
        except np.linalg.LinAlgError:
            break
        step = steering @ (design @ residual)
        change = step @ design
        size = np.abs(change).max()
        if not np.isfinite(size) or (np.diag(covariance) <= 0).any():
            break
        damping = 1.0 if size < 1 else _damping(log_odds, change, outcome, *((4 / size, 10) if firth else (1, 1e-6)))
        coefficients, log_odds = coefficients + damping * step, log_odds + damping * change
        if size < 1e-6 or (firth and not left and change @ residual < _LEVEL):
            errors = np.sqrt(np.diag(covariance))
            break
    return Fit(coefficients, errors, deviance(log_odds, outcome), firth)


def deviance(log_odds: np.ndarray, outcome: np.ndarray) -> float:
    return 2 * float((np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)).sum() - outcome @ log_odds)


def _damping(log_odds: np.ndarray, change: np.ndarray, outcome: np.ndarray, most: float, cost: float) -> float:
    """The share of a long step that does not overshoot. Firth's penalty may `cost` a little deviance."""
    share, before = min(most, 1.0), deviance(log_odds, outcome)
    while share > 1e-4 and deviance(log_odds + share * change, outcome) > before + cost:
        share /= 2
    return share


def fit_logistic(
    design: np.ndarray,
    outcome: np.ndarray,
    start: np.ndarray | None = None,
    firth: bool = False,
    offset: np.ndarray | float = 0.0,
) -> Fit:
    """Maximum likelihood; Firth's fit if asked for, or if there is no maximum."""
    start = np.zeros(len(design)) if start is None else start
    fit = _newton(design, outcome, start, firth, offset)
    if firth or np.isfinite(fit.errors).all():
        return fit
    return replace(_newton(design, outcome, start, True, offset), deviance=fit.deviance)


def fit_linear(design: np.ndarray, outcome: np.ndarray) -> Fit:
    covariance = np.linalg.inv(design @ design.T)
    coefficients = covariance @ (design @ outcome)
    squares, freedom = float(((outcome - coefficients @ design) ** 2).sum()), len(outcome) - len(design)
    return Fit(coefficients, np.sqrt(np.diag(covariance) * (squares / freedom if freedom > 0 else np.nan)), squares)


def fit_trait(design: np.ndarray, outcome: np.ndarray, binary: bool) -> Fit:
    return fit_logistic(design, outcome) if binary else fit_linear(design, outcome)


def student_neg_log10_p(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Two-sided, and from the tail's expansion where P underflows."""
    from scipy.special import betaln, stdtr

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        p = 2 * stdtr(freedom, -np.abs(t))
        ratio = t**2 / freedom
        leading = (
            -freedom / 2 * np.log1p(ratio) + np.log1p(1 / ratio) / 2 - np.log(freedom / 2) - betaln(freedom / 2, 0.5)
        )
        tail = leading + np.log1p(-1 / (ratio * (freedom + 2)))
        return np.where(p > 1e-300, 0.0 - np.log10(p), -tail / math.log(10))


def wald_test(fit: Fit, people: int, binary: bool) -> float:
    """-log10 P of the last coefficient."""
    with np.errstate(divide="ignore", invalid="ignore"):
        z = fit.coefficients[-1] / fit.errors[-1]
    return normal_neg_log10_p(z) if binary else float(student_neg_log10_p(z, np.array(people - len(fit.errors))))


def student_margin(error: float, freedom: int) -> float:
    """Half a 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975) * error)
