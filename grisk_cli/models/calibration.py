"""The logistic model of trait on score, which turns a score into a probability."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from grisk_cli.association.regression import fit_logistic
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.people import Trait
from grisk_cli.scoring.scorer import Scorer
from grisk_cli.tables.model_types import Calibration, Model

AnyModel = TypeVar("AnyModel", bound=Model)


def fit_calibration(scores: np.ndarray, outcome: np.ndarray) -> Calibration:
    if scores.min() == scores.max():
        raise GriskError("cannot calibrate a score that is the same for everyone")
    mean, spread = scores.mean(), scores.std()
    intercept, slope = fit_logistic(np.array([np.ones(len(scores)), (scores - mean) / spread]), outcome).coefficients
    controls = scores[outcome == 0]
    control_sd = float(controls.std(ddof=1)) if len(controls) > 1 else None
    return Calibration(
        float(intercept - slope * mean / spread),
        float(slope / spread),
        float(outcome.mean()),
        False,
        float(controls.mean()),
        control_sd,
    )


def calibrate(model: AnyModel, fileset: Fileset, trait: Trait) -> AnyModel:
    """On the training data the result is overconfident, and a warning says so."""
    trait.require_classes("--calibrate")
    scorer = Scorer(
        fileset,
        trait=trait,
        on_training_data="the calibration is overconfident; calibrate on other people, or use grisk tune",
    )
    scorer.add("model", model)
    scores = scorer.finish().columns["model"]
    return replace(model, calibration=fit_calibration(scores[trait.known], trait.values[trait.known]))
