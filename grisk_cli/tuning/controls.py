"""Whether a calibrated model's controls are of one ancestry, so that other people can be placed among them."""

import logging
from dataclasses import replace
from typing import TypeVar

import numpy as np

from grisk_cli.data.calibration import Calibration
from grisk_cli.data.models import Model
from grisk_cli.data.people import Trait
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.population.confounding import ancestry_in
from grisk_cli.runtime.notes import quietly
from grisk_cli.scoring.ancestry import model_markers
from grisk_cli.stats.units import unitless

log = logging.getLogger(__name__)

AnyModel = TypeVar("AnyModel", bound=Model)
_ALIKE = 0.02  # the usual control's distance from the model's frequencies
_SLIGHT = 0.05  # the share of the score's variance that ancestry may hold


def _usual_distance(model: Model, matcher: Matcher, controls: np.ndarray) -> float:
    """Less twice its error."""
    if (located := model_markers(model, matcher)) is None:
        return 0.0
    distance, error = (np.nan_to_num(values[controls]) for values in located.distances())
    return float(np.median(distance) - 2.5 * error.mean() / len(error) ** 0.5)


def _with_frequencies_of(model: AnyModel, matcher: Matcher) -> AnyModel:
    with quietly():
        matcher.settle_strands("", match := matcher.locate(model.variants), model.frequency)
    return replace(model, frequency=matcher.frequency(match))


def calibrated(
    model: AnyModel, calibration: Calibration, fileset: Fileset, trait: Trait, scores: np.ndarray
) -> AnyModel:
    """Its frequencies must be those of its controls, since they show later who is unlike them."""
    if calibration.control_mean is None:
        return model.with_calibration(calibration)
    own, matcher, controls = model, Matcher(fileset), trait.values == 0
    if (distance := _usual_distance(model, matcher, controls)) > _ALIKE:
        own = _with_frequencies_of(model, Matcher(fileset.with_people(np.flatnonzero(controls))))
        distance = _usual_distance(own, matcher, controls)
    if distance <= _ALIKE:
        found = ancestry_in(fileset, Trait("score", unitless(scores), binary=False).among(controls))
        if not (found.is_clear and found.share > _SLIGHT):
            return own.with_calibration(calibration)
    log.info("the controls are of mixed ancestry, so the model does not store their mean and SD for percentiles")
    return model.with_calibration(replace(calibration, control_mean=None, control_sd=None))
