"""The columns of an evaluation, in words."""

import math
from collections.abc import Collection, Iterator

from grisk_cli.data.frames import Row
from grisk_cli.reports.cells import readable

# For each run of columns: whether covariates are allowed for, if that applies, and its meaning.
_COLUMNS: dict[str, tuple[bool | None, str]] = {
    "VARIANTS": (None, "The size of a nested score."),
    "N N_CASE N_CONTROL": (None, "The people who have the trait, the score and every covariate."),
    "AUC AUC_LO AUC_HI": (
        False,
        "The chance that a case outscores a control, with its 95% interval. 0.5 is no better than a coin.",
    ),
    "THRESHOLD SENSITIVITY SPECIFICITY": (
        False,
        "The score that best divides these people, and the shares of cases above it and of controls below it.",
    ),
    "INTERCEPT SLOPE": (False, "The line from score to log odds in these people."),
    "OR_PER_SD OR_LO OR_HI": (
        True,
        "What one standard deviation of the score multiplies the odds by, with its 95% interval.",
    ),
    "R R_LO R_HI": (False, "The score's correlation with the trait, with its 95% interval."),
    "BETA_PER_SD SE BETA_LO BETA_HI": (
        True,
        "What one standard deviation of the score adds to the trait, with its standard error and 95% interval.",
    ),
    "P": (True, "The two-sided test of that effect."),
    "R2 R2_LO R2_HI": (
        True,
        "The share of the trait's variation that the score explains; Nagelkerke's for cases and controls.",
    ),
    "R2_LIABILITY": (True, "The same for the liability to disease, at the given prevalence."),
    "DELTA_AUC DELTA_R DELTA_P": (False, "The difference from the compared score, and its two-sided test."),
    "AUC_COVAR AUC_FULL": (
        None,
        "The AUC of the covariates alone and with the score, fitted on these people and so a little high.",
    ),
    "CV_AUC_COVAR CV_AUC_FULL": (None, "The same, with each person predicted by a fit that left them out."),
    "GAIN GAIN_LO GAIN_HI GAIN_P": (
        None,
        "What the score adds to that AUC, with its 95% interval and the one-sided test of a gain.",
    ),
    "BRIER": (None, "The mean squared error of the model's probabilities. Lower is better."),
    "RMSE BIAS": (None, "The root mean squared error of the predictions and their mean error, in the trait's units."),
    "CALIBRATION_SLOPE": (
        None,
        "1 if the model's predictions are as bold as they should be; less if they are too bold.",
    ),
}


def explained(names: Collection[str], adjusted: bool) -> Iterator[tuple[list[str], str]]:
    """Each run of these columns, and its meaning."""
    for run, (allows, meaning) in _COLUMNS.items():
        if present := [name for name in run.split() if name in names]:
            label = "" if allows is None or not adjusted else "Adjusted. " if allows else "Unadjusted. "
            yield present, label + meaning


def verdict(row: Row) -> str:
    """Whether a score adds to the covariates."""
    if math.isnan(row["R2"]):
        return "has no fit beside the covariates"
    if "GAIN" not in row:
        return (
            f"adds {row['R2']:.4f} to the covariates' R2 "
            f"(95% interval {row['R2_LO']:.4f} to {row['R2_HI']:.4f}; P = {readable(row['P'])})"
        )
    if math.isnan(row["GAIN"]):
        return "cannot be cross-validated: there are under 10 cases or controls"
    return (
        f"{'adds' if row['GAIN_LO'] > 0 else 'is not shown to add'} to the covariates: "
        "the cross-validated AUC goes from "
        f"{row['CV_AUC_COVAR']:.3f} to {row['CV_AUC_FULL']:.3f}, a gain of {row['GAIN']:.4f} "
        f"(95% interval {row['GAIN_LO']:.4f} to {row['GAIN_HI']:.4f})"
    )
