"""Calibrating a finished model on a set of people."""

from dataclasses import replace
from typing import TypeVar

from grisk_cli.data.models import Model
from grisk_cli.data.people import Trait
from grisk_cli.errors import option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.scoring.scorer import Scorer
from grisk_cli.stats.risk import fit_calibration

AnyModel = TypeVar("AnyModel", bound=Model)


def calibrate(model: AnyModel, fileset: Fileset, trait: Trait) -> AnyModel:
    """On the training data the result is overconfident, and a warning says so."""
    fileset.people.require_values(trait)
    trait.require_same_as(model.trait)
    trait.require_classes(option("calibrate"))
    scorer = Scorer(
        fileset,
        trait=trait,
        on_training_data="the calibration is overconfident; calibrate on other people, or use grisk tune",
    )
    scorer.add("model", model)
    scores = scorer.finish().columns["model"]
    return replace(model, calibration=fit_calibration(scores[trait.known], trait.values[trait.known]))
