"""The measures of one score. Each function gives some cells of its row."""

import math
from decimal import Decimal
from statistics import NormalDist

import numpy as np

from grisk_cli.data.frames import Row
from grisk_cli.evaluation.sample import Sample
from grisk_cli.kernels.formulas import normal_neg_log10_p
from grisk_cli.stats.covariates import unexplained
from grisk_cli.stats.regression import Fit, finite_log_odds, student_margin, student_neg_log10_p, wald_test
from grisk_cli.stats.risk import fit_line, moved_probabilities
from grisk_cli.stats.roc import Z_95, Roc, auc, paired_difference, paired_test
from grisk_cli.stats.units import standard_deviation, unit_of, unitless


def p_value(neg_log10_p: float) -> float | Decimal:
    """A Decimal where a float would underflow."""
    if not math.isfinite(neg_log10_p):
        return math.nan if math.isnan(neg_log10_p) else 0.0
    whole = math.floor(neg_log10_p)
    return 10**-neg_log10_p if whole < 300 else Decimal(f"{10 ** (whole - neg_log10_p):.7g}e-{whole}")


def liability_r2(linear_r2: float, prevalence: float, case_fraction: float) -> float:
    """Lee et al. (2012), for a study that oversamples cases."""
    threshold = NormalDist().inv_cdf(1 - prevalence)
    height = NormalDist().pdf(threshold)
    scale = (prevalence * (1 - prevalence) / height) ** 2 / (case_fraction * (1 - case_fraction))
    shift = height / prevalence * (case_fraction - prevalence) / (1 - prevalence)
    return linear_r2 * scale / (1 + linear_r2 * scale * shift * (shift - threshold))


def discrimination(score: np.ndarray, sample: Sample) -> Row:
    """Of the score alone."""
    if not sample.binary:
        return {"N": len(score)}
    roc = Roc.of(score, sample.outcome == 1)
    row: Row = {"N_CASE": int(roc.cases.sum()), "N_CONTROL": int(roc.controls.sum()), "AUC": roc.area()}
    row["AUC_LO"], row["AUC_HI"] = roc.interval()
    row["THRESHOLD"], row["SENSITIVITY"], row["SPECIFICITY"] = roc.best_point()
    return row


def association(score: np.ndarray, sample: Sample, adjusted: bool, prevalence: float | None) -> Row:
    """The score's effect, beside any covariates."""
    outcome, row = sample.outcome, Row()
    if adjusted and sample.binary:
        row["AUC_COVAR"] = row["AUC_FULL"] = auc((sample.null.coefficients @ sample.basis).round(10), outcome == 1)
    if score.min() == score.max():
        return row
    spread = standard_deviation(score, ddof=1)
    standard = (score - score.mean()) / spread
    if sample.binary:
        row["INTERCEPT"], row["SLOPE"], fit = fit_line(score, outcome, spread, sample.start(standard, 0))
    else:
        row["R"] = np.corrcoef(standard, outcome)[0, 1]
        row["R_LO"], row["R_HI"] = _correlation_interval(row["R"], len(outcome) - 3)
    if adjusted or not sample.binary:
        if (full := sample.with_score(standard)) is None:
            return row
        fit, fitted = full
    effect, error, left = fit.coefficients[-1], fit.errors[-1], 1 - sample.explained(sample.null)
    row["P"] = p_value(wald_test(fit, len(outcome), sample.binary))
    row["R2"] = max(sample.explained(fit) - sample.explained(sample.null), 0.0)
    if not sample.binary:
        return row | _effect_on_quantity(effect * sample.unit, error * sample.unit, row["R2"], left, sample)
    row["OR_PER_SD"], row["OR_LO"], row["OR_HI"] = odds_ratio(effect, error)
    if adjusted:
        row |= {"AUC_FULL": auc(fitted.round(10), outcome == 1)} | _gain(standard, fit, sample)
    if prevalence is not None:
        gain = (unexplained(standard, sample.basis)[0] @ outcome / len(outcome)) ** 2 / outcome.var()
        row["R2_LIABILITY"] = liability_r2(gain, prevalence, outcome.mean())
    return row | {"firth": fit.firth}


def odds_ratio(effect: float, error: float) -> np.ndarray:
    """With the ends of its 95% interval."""
    return np.exp(np.minimum(effect + Z_95 * error * np.array([0, -1, 1]), 700))


def _correlation_interval(correlation: float, freedom: int) -> np.ndarray:
    """Fisher's."""
    margin = Z_95 / freedom**0.5 if freedom > 0 else math.nan
    return np.tanh(np.arctanh(np.clip(correlation, -1 + 1e-15, 1 - 1e-15)) + margin * np.array([-1, 1]))


def _effect_on_quantity(effect: float, error: float, gain: float, left: float, sample: Sample) -> Row:
    """`left` is the share of the variance that the covariates leave, and `gain` the share that the score takes."""
    freedom = len(sample.outcome) - len(sample.basis) - 1
    margin = student_margin(error, freedom)
    low, high = _correlation_interval((gain / left) ** 0.5 if left > 0 else math.nan, freedom - 1)
    interval = {"BETA_LO": effect - margin, "BETA_HI": effect + margin}
    return {"BETA_PER_SD": effect, "SE": error, "R2_LO": left * max(low, 0) ** 2, "R2_HI": left * high**2} | interval


def _gain(standard: np.ndarray, fit: Fit, sample: Sample) -> Row:
    """In people whom neither fit saw. Only a gain is evidence for the score, so the test is one-sided."""
    if not len(sample.folds):
        return {}
    is_case, without = sample.outcome == 1, sample.null_held_out
    full = sample.held_out_with(standard, fit)
    gain, error = paired_difference(full, without, is_case)
    evidence = normal_neg_log10_p(gain / error) + math.log10(2) if error else math.nan
    return {
        "CV_AUC_COVAR": auc(without, is_case),
        "CV_AUC_FULL": auc(full, is_case),
        "GAIN": gain,
        "GAIN_LO": gain - Z_95 * error,
        "GAIN_HI": gain + Z_95 * error,
        "GAIN_P": p_value(evidence) if gain > 0 else 1 - 10**-evidence,
    }


def difference(score: np.ndarray, baseline: np.ndarray, outcome: np.ndarray, binary: bool) -> Row:
    """From another score on the same people: DeLong's test of AUCs, or Williams's of correlations."""
    if binary:
        delta, evidence = paired_test(score, baseline, outcome == 1)
        return {"DELTA_AUC": delta, "DELTA_P": p_value(evidence)}
    if (people := len(outcome)) < 4 or not np.ptp(score) or not np.ptp(baseline):
        return {}
    matrix = np.corrcoef([unitless(column) for column in (score, baseline, outcome)])
    ours, theirs, shared = matrix[0, 2], matrix[1, 2], matrix[0, 1]
    if abs(shared) > 1 - 1e-12:
        return {"DELTA_R": 0.0, "DELTA_P": 1.0} if shared > 0 else {"DELTA_R": ours - theirs}
    variance = 2 * (people - 1) / (people - 3) * np.linalg.det(matrix) + (ours + theirs) ** 2 / 4 * (1 - shared) ** 3
    t = (ours - theirs) * np.sqrt((people - 1) * (1 + shared) / variance)
    return {"DELTA_R": ours - theirs, "DELTA_P": p_value(float(student_neg_log10_p(t, np.array(people - 3))))}


def of_probabilities(chance: np.ndarray, outcome: np.ndarray, prevalence: float | None, case_fraction: float) -> Row:
    """Probabilities stated for a prevalence are first moved to the study's share of cases."""
    if prevalence is not None:
        chance = moved_probabilities(chance, prevalence, case_fraction)
    row = {"BRIER": np.mean((chance - outcome) ** 2)}
    if np.ptp(line := finite_log_odds(chance)):
        row["CALIBRATION_SLOPE"] = fit_line(line, outcome, standard_deviation(line))[1]
    return row


def of_predictions(predicted: np.ndarray, outcome: np.ndarray) -> Row:
    unit = unit_of(outcome)
    predicted, outcome = predicted / unit, outcome / unit
    row = {"RMSE": unit * np.mean((predicted - outcome) ** 2) ** 0.5, "BIAS": unit * np.mean(predicted - outcome)}
    if np.ptp(predicted):
        row["CALIBRATION_SLOPE"] = np.cov(predicted, outcome)[0, 1] / predicted.var(ddof=1)
    return row
