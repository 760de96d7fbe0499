"""The evaluation table: one row of measures for each score column."""

import logging
import math
from collections.abc import Sequence
from decimal import Decimal
from statistics import NormalDist
from typing import Any

import numpy as np

from grisk_cli.association.covariates import complete_cases, covariate_basis, unexplained
from grisk_cli.association.regression import Fit, fit_linear, fit_logistic, fit_trait, logit, wald_test
from grisk_cli.errors import GriskError, UsageError, listing, suggestion
from grisk_cli.evaluation.roc import Z_95, Roc, auc, paired_test
from grisk_cli.genotypes.parallel import ordered_map
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.tables.scores import Scores, nested_size

log = logging.getLogger(__name__)
Row = dict[str, Any]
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
        raise GriskError("the scores have no trait (PHENO is NA or absent); give --pheno FILE here or to grisk score")
    scores.trait.require_variation()
    return complete_cases(scores.trait, covariates)


class _People:
    """The people who have a given score, and the model without it."""

    def __init__(self, trait: Trait, covariates: Sequence[Variable], report: bool) -> None:
        self.known, self.binary, self.outcome = trait.known, trait.binary, trait.values[trait.known]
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

    def with_score(self, score: np.ndarray, basis: np.ndarray) -> tuple[Fit, np.ndarray] | None:
        """The fit with a standardised score added, and its fitted values; None if the basis explains the score."""
        if len(basis) > 1 and unexplained(score, basis)[1] < 1e-8:
            return None
        design = np.vstack([basis, score])
        if not self.binary:
            return (fit := fit_linear(design, self.outcome)), fit.coefficients @ design
        fraction = self.outcome.mean()
        guess = min(max(self.outcome @ score / len(score) / (fraction * (1 - fraction)), -3), 3)
        fit = fit_logistic(design, self.outcome, np.array([logit(fraction), *np.zeros(len(basis) - 1), guess]))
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
    mean, spread = float(score.mean()), float(score.std(ddof=1))
    standard = (score - mean) / spread
    alone = people.with_score(standard, people.basis[:1])
    if people.binary and alone:
        intercept, slope = alone[0].coefficients
        row |= {"INTERCEPT": intercept - slope * mean / spread, "SLOPE": slope / spread}
    else:
        row["R"] = np.corrcoef(standard, outcome)[0, 1]
    if (full := people.with_score(standard, people.basis) if adjusted else alone) is None:
        return row
    fit, fitted = full
    effect, error = fit.coefficients[-1], fit.errors[-1]
    row |= {
        "P": p_value(wald_test(fit, len(outcome), people.binary)),
        "R2": max(people.explained(fit) - people.explained(people.null), 0.0),
    }
    if not people.binary:
        return row | {"BETA_PER_SD": effect, "SE": error}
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
) -> list[Row]:
    """People without a score are left out of that score's row. What cannot be computed is NaN."""
    trait = analysed_trait(scores, covariates)
    if not trait.binary and (compare is not None or prevalence is not None):
        raise UsageError(f"--compare and --prevalence need cases and controls, and {trait.name} is a quantity")
    if compare is not None and compare not in scores.names:
        raise GriskError(f"--compare: there is no score {compare}; {suggestion(compare, scores.names)}")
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
    return [
        {"MODEL": name, "VARIANTS": nested_size(name)[1]} | {key: row.get(key, math.nan) for key in names}
        for name, row in found.items()
    ]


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


def curves(rows: list[Row]) -> dict[str, list[Row]]:
    """Each nested model's rows, by size. Empty if no model has several."""
    by_model: dict[str, list[Row]] = {}
    for row in sorted((row for row in rows if row["VARIANTS"] is not None), key=lambda row: row["VARIANTS"]):
        by_model.setdefault(nested_size(row["MODEL"])[0], []).append(row)
    return by_model if any(len(sizes) > 1 for sizes in by_model.values()) else {}


def headline(row: Row) -> str:
    """The column that ranks models."""
    return "AUC" if "AUC" in row else "R2"


def best_rows(rows: list[Row]) -> list[Row]:
    """The plain scores, and the best size of each nested model."""
    nested = curves(rows)
    peaks = [max(sizes, key=lambda row: np.nan_to_num(row[headline(row)], nan=-1)) for sizes in nested.values()]
    return peaks + [row for row in rows if not nested or row["VARIANTS"] is None]


def readable(cell: Any) -> str:
    """A cell, rounded for people."""
    if cell is None or cell != cell:
        return "NA"
    return f"{cell:,}" if isinstance(cell, int) else cell if isinstance(cell, str) else f"{cell:.4g}"
