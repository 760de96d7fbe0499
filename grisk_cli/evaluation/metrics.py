"""The evaluation table: one row of measures for each score column."""

import logging
import math
from collections.abc import Sequence
from decimal import Decimal
from statistics import NormalDist

import numpy as np

from grisk_cli.data.frames import Records, Row
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.scores import Scores, nested_size
from grisk_cli.errors import GriskError, UsageError, listing, option, suggestion
from grisk_cli.rules import checked_if_given
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.stats.covariates import complete_cases, covariate_basis, require_study, unexplained
from grisk_cli.stats.regression import Fit, fit_linear, fit_logistic, fit_trait, logit, wald_test
from grisk_cli.stats.risk import fit_line
from grisk_cli.stats.roc import Z_95, Roc, auc, paired_test
from grisk_cli.stats.units import standard_deviation, unit_of

log = logging.getLogger(__name__)
_BINARY = (
    "N_CASE N_CONTROL AUC AUC_LO AUC_HI THRESHOLD SENSITIVITY SPECIFICITY INTERCEPT SLOPE OR_PER_SD OR_LO OR_HI P R2"
)
_QUANTITATIVE = "N R BETA_PER_SD SE P R2"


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


def analysed_trait(scores: Scores, covariates: Sequence[Variable] = ()) -> Trait:
    if scores.trait is None or not scores.trait.known.any():
        raise GriskError(
            f"the scores have no trait (PHENO is NA or absent); give {option('trait', 'FILE')} here or to grisk score"
        )
    require_study(scores.people, scores.trait, covariates)
    scores.trait.require_variation()
    return complete_cases(scores.trait, covariates)


class _People:
    """The people who have a given score, and the model without it."""

    def __init__(self, trait: Trait, covariates: Sequence[Variable], report: bool) -> None:
        self.unit = 1.0 if trait.binary else unit_of(trait.values)
        self.known, self.binary, self.outcome = trait.known, trait.binary, trait.values[trait.known] / self.unit
        self.basis = covariate_basis(covariates, trait.known, report)
        self.null = fit_trait(self.basis, self.outcome, trait.binary)
        self.empty = fit_trait(self.basis[:1], self.outcome, trait.binary) if covariates else self.null

    def explained(self, fit: Fit) -> float:
        """R2, or Nagelkerke's."""
        if not self.binary:
            return 1 - fit.deviance / self.empty.deviance
        people = len(self.outcome)
        return math.expm1(min(fit.deviance - self.empty.deviance, 0) / people) / math.expm1(
            -self.empty.deviance / people
        )

    def start(self, standard: np.ndarray, covariates: int) -> np.ndarray:
        """Coefficients near the logistic fit's, which save it most of its steps."""
        fraction = self.outcome.mean()
        guess = min(max(self.outcome @ standard / len(standard) / (fraction * (1 - fraction)), -3), 3)
        return np.array([logit(fraction), *np.zeros(covariates), guess])

    def with_score(self, standard: np.ndarray) -> tuple[Fit, np.ndarray] | None:
        """The fit with a standardised score added, and its fitted values; None if the covariates explain the score."""
        if len(self.basis) > 1 and unexplained(standard, self.basis)[1] < 1e-8:
            return None
        design = np.vstack([self.basis, standard])
        if self.binary:
            fit = fit_logistic(design, self.outcome, self.start(standard, len(self.basis) - 1))
        else:
            fit = fit_linear(design, self.outcome)
        return fit, fit.coefficients @ design


def _measures(score: np.ndarray, people: _People, adjusted: bool, prevalence: float | None) -> Row:
    outcome, row = people.outcome, Row()
    if people.binary:
        roc = Roc.of(score, outcome == 1)
        row |= dict(
            zip(
                _BINARY.split(),
                [int(roc.cases.sum()), int(roc.controls.sum()), roc.area(), *roc.interval(), *roc.best_point()],
                strict=False,
            )
        )
        if adjusted:
            row["AUC_COVAR"] = row["AUC_FULL"] = auc((people.null.coefficients @ people.basis).round(10), outcome == 1)
    else:
        row["N"] = len(outcome)
    if score.min() == score.max():
        return row
    mean, spread = float(score.mean()), standard_deviation(score, ddof=1)
    standard = (score - mean) / spread
    if people.binary:
        row["INTERCEPT"], row["SLOPE"], fit = fit_line(score, outcome, spread, people.start(standard, 0))
    else:
        row["R"] = np.corrcoef(standard, outcome)[0, 1]
    if adjusted or not people.binary:
        if (full := people.with_score(standard)) is None:
            return row
        fit, fitted = full
    effect, error = fit.coefficients[-1], fit.errors[-1]
    row |= {
        "P": p_value(wald_test(fit, len(outcome), people.binary)),
        "R2": max(people.explained(fit) - people.explained(people.null), 0.0),
    }
    if not people.binary:
        return row | {"BETA_PER_SD": effect * people.unit, "SE": error * people.unit}
    row |= dict(
        zip(
            ("OR_PER_SD", "OR_LO", "OR_HI"),
            np.exp(np.minimum(effect + Z_95 * error * np.array([0, -1, 1]), 700)),
            strict=True,
        )
    )
    if adjusted:
        row["AUC_FULL"] = auc(fitted.round(10), outcome == 1)
    if prevalence is not None:
        gain = (unexplained(standard, people.basis)[0] @ outcome / len(outcome)) ** 2 / outcome.var()
        row["R2_LIABILITY"] = liability_r2(gain, prevalence, outcome.mean())
    return row | {"firth": fit.firth}


def evaluate(
    scores: Scores, covariates: Sequence[Variable] = (), compare: str | None = None, prevalence: float | None = None
) -> Records:
    """People without a score are left out of that score's row. What cannot be computed is NaN."""
    prevalence = checked_if_given("prevalence", prevalence)
    trait = analysed_trait(scores, covariates)
    if not trait.binary and (compare is not None or prevalence is not None):
        raise UsageError(
            f"{option('compare')} and {option('prevalence')} need cases and controls, and {trait.name} is a quantity"
        )
    if compare is not None and compare not in scores.names:
        raise GriskError(f"{option('compare')}: there is no score {compare}; {suggestion(compare, scores.names)}")
    names = (_BINARY if trait.binary else _QUANTITATIVE).split()
    names += ["DELTA_AUC", "DELTA_P"] * (compare is not None) + ["AUC_COVAR", "AUC_FULL"] * (
        trait.binary and bool(covariates)
    )
    names += ["R2_LIABILITY"] * (prevalence is not None)
    everyone = _People(trait, covariates, report=True)

    def measure(name: str) -> Row:
        score, people = scores.columns[name], everyone
        if np.isnan(score.compress(everyone.known)).any():
            own = trait.among(~np.isnan(score))
            if len(np.unique(own.values[own.known])) < 2:
                return {
                    "N": int(own.known.sum()),
                    "N_CASE": int(own.classes[0].sum()),
                    "N_CONTROL": int(own.classes[1].sum()),
                    "lacking": True,
                }
            people = _People(own, covariates, report=False)
        row = _measures(score.compress(people.known), people, bool(covariates), prevalence) | {
            "lacking": people is not everyone
        }
        if compare is not None:
            both = people.known & ~np.isnan(scores.columns[compare])
            if len(np.unique(trait.values[both])) == 2:
                difference, evidence = paired_test(score[both], scores.columns[compare][both], trait.values[both] == 1)
                row |= {"DELTA_AUC": difference, "DELTA_P": p_value(evidence)}
        return row

    found = dict(zip(scores.names, ordered_map(measure, scores.names, "Evaluating"), strict=True))
    if not any("AUC" in row or row["N"] > 1 for row in found.values()):
        raise GriskError("no score is known for both cases and controls; the score columns are NA")
    _warn(found)
    return Records(
        {"MODEL": name, "VARIANTS": nested_size(name)[1]} | {key: row.get(key, math.nan) for key in names}
        for name, row in found.items()
    )


def _warn(found: dict[str, Row]) -> None:
    concerns = {
        "people whose score is NA are left out of its row": lambda row: row["lacking"],
        "the score does not vary, or the covariates explain it, so it has no fit": lambda row: "P" not in row,
        "the score separates cases from controls, so the fit is Firth's": lambda row: row.get("firth"),
        "the AUC is under 0.5; if it is clearly so, check for flipped effect alleles or case coding": lambda row: (
            row.get("AUC", 1) < 0.5
        ),
    }
    for concern, applies in concerns.items():
        if names := [name for name, row in found.items() if applies(row)]:
            log.warning(f"{listing(names, 3)}: {concern}")
