"""The evaluation table: one row of measures for each score column."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grisk_cli.data.frames import Records, Row
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.scores import Scores, nested_size
from grisk_cli.errors import GriskError, UsageError, listing, option, suggestion
from grisk_cli.evaluation.measures import association, difference, discrimination, of_predictions, of_probabilities
from grisk_cli.evaluation.ranking import labelled
from grisk_cli.evaluation.sample import Sample, analysed_trait, groups_of, last_cells, varies
from grisk_cli.rules import checked, checked_if_given
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.stats.covariates import covariate_basis

log = logging.getLogger(__name__)
_BINARY = (
    "N_CASE N_CONTROL AUC AUC_LO AUC_HI THRESHOLD SENSITIVITY SPECIFICITY INTERCEPT SLOPE OR_PER_SD OR_LO OR_HI P R2"
)
_QUANTITATIVE = "N R BETA_PER_SD SE P R2 R_LO R_HI BETA_LO BETA_HI R2_LO R2_HI"


def _column_names(scores: Scores, binary: bool, adjusted: bool, compared: bool, liability: bool) -> list[str]:
    stated = any(name.endswith(":probability" if binary else ":prediction") for name in scores.columns)
    parts = {
        _BINARY if binary else _QUANTITATIVE: True,
        "DELTA_AUC DELTA_P" if binary else "DELTA_R DELTA_P": compared,
        "AUC_COVAR AUC_FULL": binary and adjusted,
        "R2_LIABILITY": liability,
        "CV_AUC_COVAR CV_AUC_FULL GAIN GAIN_LO GAIN_HI GAIN_P": binary and adjusted,
        "BRIER CALIBRATION_SLOPE" if binary else "RMSE BIAS CALIBRATION_SLOPE": stated,
    }
    return [name for part, wanted in parts.items() if wanted for name in part.split()]


def evaluate(
    scores: Scores,
    covariates: Sequence[Variable] = (),
    compare: str | None = None,
    prevalence: float | None = None,
    by: Variable | None = None,
    seed: int = 1,
) -> Records:
    """People without a score are left out of that score's row. What cannot be computed is NaN."""
    prevalence, seed = checked_if_given("prevalence", prevalence), checked("seed", seed)
    trait = analysed_trait(scores, covariates)
    if not trait.binary and prevalence is not None:
        raise UsageError(f"{option('prevalence')} needs cases and controls, and {trait.name} is a quantity")
    if compare is not None and compare not in scores.names:
        raise GriskError(f"{option('compare')}: there is no score {compare}; {suggestion(compare, scores.names)}")
    names = _column_names(scores, trait.binary, bool(covariates), compare is not None, prevalence is not None)
    covariate_basis(covariates, trait.known)  # for its warnings
    found = {
        (name, group): row
        for group, own in groups_of(scores, trait, by)
        for name, row in _measured(replace(scores, trait=trait), own, covariates, compare, prevalence, seed).items()
    }
    if not any("AUC" in row or (not trait.binary and row["N"] > 1) for row in found.values()):
        raise GriskError(
            "no score is known for both cases and controls; the score columns are NA"
            if by is None
            else f"the trait does not vary within any group of {by.name}"
        )
    _warn({labelled(name, group): row for (name, group), row in found.items()})
    return Records(
        {"MODEL": name, "VARIANTS": nested_size(name)[1]}
        | {key: row.get(key, math.nan) for key in names}
        | last_cells(covariates, group)
        for (name, group), row in found.items()
    )


def _measured(
    scores: Scores,
    trait: Trait,
    covariates: Sequence[Variable],
    compare: str | None,
    prevalence: float | None,
    seed: int,
) -> dict[str, Row]:
    def sample_of(own: Trait) -> Sample | None:
        return Sample(scores.people, own, covariates, seed) if varies(own.values[own.known]) else None

    everyone, known = sample_of(trait), trait.known

    def measure(name: str) -> Row:
        score = scores.columns[name]
        lacking = bool(np.isnan(score.compress(known)).any())
        own = trait.among(~np.isnan(score)) if lacking else trait
        if (sample := sample_of(own) if lacking else everyone) is None:
            cases, controls = own.classes.sum(axis=1).tolist()
            return {"N": int(own.known.sum()), "N_CASE": cases, "N_CONTROL": controls, "lacking": lacking}
        values = score.compress(sample.known)
        row = discrimination(values, sample) | association(values, sample, bool(covariates), prevalence)
        if compare is not None and varies(trait.values[both := sample.known & ~np.isnan(scores.columns[compare])]):
            row |= difference(score[both], scores.columns[compare][both], trait.values[both], trait.binary)
        if (extra := f"{name}:{'probability' if trait.binary else 'prediction'}") in scores.columns:
            stated, outcome = scores.paired(extra, own)
            row["unstated"] = len(outcome) < len(values)
            if varies(outcome):
                everyones = scores.paired(extra, scores.trait or trait)[1].mean()  # in every group
                row |= (
                    of_probabilities(stated, outcome, prevalence, everyones)
                    if trait.binary
                    else of_predictions(stated, outcome)
                )
        return row | {"lacking": lacking}

    return dict(zip(scores.names, ordered_map(measure, scores.names, "Evaluating"), strict=True))


def _warn(found: dict[str, Row]) -> None:
    concerns = {
        "people whose score is NA are left out of its row": lambda row: row["lacking"],
        "the score or the trait does not vary, or the covariates explain the score, so it has no fit": lambda row: (
            "P" not in row
        ),
        "people whose probability or prediction is NA are left out of its error and slope": lambda row: row.get(
            "unstated"
        ),
        "the score separates cases from controls, so the fit is Firth's": lambda row: row.get("firth"),
        "the AUC is clearly under 0.5; check for flipped effect alleles or case coding": lambda row: (
            row.get("AUC_HI", 1) < 0.5
        ),
    }
    for concern, applies in concerns.items():
        if names := [name for name, row in found.items() if applies(row)]:
            log.warning(f"{listing(names, 3)}: {concern}")
