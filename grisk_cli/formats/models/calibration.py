"""The lines of a model's header that hold its calibration."""

import json

from grisk_cli.data.calibration import Calibration, CovariateEffect, Exposure
from grisk_cli.errors import GriskError

_NUMBERS = ("intercept", "slope", "prior", "control_mean", "control_sd")


def calibration_notes(calibration: Calibration | None) -> dict[str, object]:
    if calibration is None:
        return {}
    values = {key: getattr(calibration, key) for key in _NUMBERS}
    notes: dict[str, object] = {key: repr(float(value)) for key, value in values.items() if value is not None}
    if calibration.prior is None:
        notes["predicts"] = "quantity"
    else:
        notes["prior_source"] = "user" if calibration.prior_given else "study"
    if calibration.covariates:
        described = [
            {"name": one.covariate.name, "levels": one.covariate.levels, "effects": one.effects, "range": one.span}
            for one in calibration.covariates
        ]
        notes["covariate_effects"] = json.dumps(described, ensure_ascii=False, separators=(",", ":"))
    return notes


def read_calibration(source: str, notes: dict[str, str]) -> Calibration | None:
    """Its lines are taken out of `notes`."""
    texts = {key: notes.pop(key) for key in _NUMBERS if key in notes}
    given, quantity = notes.pop("prior_source", "study") == "user", notes.pop("predicts", "") == "quantity"
    try:
        covariates = tuple(
            CovariateEffect(
                Exposure(str(one["name"]), one["levels"] and tuple(map(str, one["levels"]))),
                tuple(map(float, one["effects"])),
                one.get("range") and (float(one["range"][0]), float(one["range"][1])),
            )
            for one in json.loads(notes.pop("covariate_effects", "[]"))
        )
    except (ValueError, LookupError, TypeError, GriskError):
        raise GriskError(f"{source}: the #covariate_effects line is damaged") from None
    if not texts:
        return None
    try:
        values = {key: float(text) for key, text in texts.items()}
        controls, prior = (values.get("control_mean"), values.get("control_sd")), None if quantity else values["prior"]
        return Calibration(values["intercept"], values["slope"], prior, given, *controls, covariates)
    except (KeyError, ValueError, GriskError):
        raise GriskError(
            f"{source}: the header's #intercept, #slope and #prior must all be numbers, and the prior between 0 and 1"
        ) from None
