"""`tune`: compare methods and sizes by cross-validation, refit the best, and calibrate it on held-out scores.

Association, ranking and clumping are repeated inside each fold, so no held-out person's trait is ever seen.
"""

import contextlib
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grisk_cli.association.covariates import complete_cases, covariate_basis, unexplained
from grisk_cli.association.regression import logit
from grisk_cli.errors import GriskError
from grisk_cli.evaluation.roc import auc
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.models import joint
from grisk_cli.models.calibration import fit_calibration
from grisk_cli.models.folds import held_out_sets
from grisk_cli.models.trials import Setting, Training, Trial, cross_validate
from grisk_cli.tables.model_types import Calibration, Model

log = logging.getLogger(__name__)
DEFAULT_METHODS = ("joint", "additive", "nbc")
_UNADJUSTED = ("dominant", "recessive", "best", "nbc", "forward-roc")  # they need counts of cases and controls
_CLEAR_SIGNAL = 3.2  # null standard errors; the best of some fifty models rarely gets this far by chance
Row = dict[str, Any]  # METHOD, VARIANTS, CV_AUC (CV_R for a quantity) and CV_SE


@dataclass(frozen=True)
class Tuned:
    model: Model
    curve: list[Row]
    chosen: Row


def tune(
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    methods: Sequence[str] | None = None,
    folds: int = 5,
    seed: int = 1,
) -> Tuned:
    trait = complete_cases(trait, covariates)
    methods = _usable(methods, trait, covariates)
    held_sets = held_out_sets(fileset.people, trait, folds, np.random.default_rng(seed))
    if "joint" in methods:
        joint.require_room(fileset)
    covariate_basis(covariates, trait.known)  # for its report
    everyone, measure = Training(fileset, trait, covariates, seed), measure_of(trait)
    with _quietly():
        trials = cross_validate(everyone, held_sets, methods)
        curve = _curve(everyone, held_sets, trials, methods)
        best = max(curve, key=lambda setting: curve[setting][measure])
        model = everyone.fit(*best)
        final = everyone.trial(model)
    accuracy, calibration = curve[best][measure], None
    predicts = _predicts(accuracy, trait)
    if trait.binary:
        flat = Calibration(logit(trait.case_fraction), 0.0, trait.case_fraction)
        calibration = _calibration([found[best] for found in trials], final, held_sets, trait) if predicts else flat
    about = model.about | {"folds": str(folds), "seed": str(seed), measure.lower(): f"{accuracy:.6f}"}
    distinct = {(row["METHOD"], row["VARIANTS"]): row for row in (*curve.values(), curve[best])}
    return Tuned(replace(model, about=about, calibration=calibration), list(distinct.values()), curve[best])


def measure_of(trait: Trait) -> str:
    return "CV_AUC" if trait.binary else "CV_R"


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """What each fold would report is noise."""
    logger = logging.getLogger("grisk_cli")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _usable(methods: Sequence[str] | None, trait: Trait, covariates: Sequence[Variable]) -> list[str]:
    wanted = methods or DEFAULT_METHODS
    unusable = [method for method in wanted if method in _UNADJUSTED and (covariates or not trait.binary)]
    if unusable and methods:
        raise GriskError(f"{unusable[0]} needs a case-control trait without covariates; leave it out of --methods")
    if unusable:
        log.info(f"left out {unusable[0]}, which needs a case-control trait without covariates")
    return [method for method in wanted if method not in unusable]


def _curve(
    everyone: Training, held_sets: np.ndarray, trials: list[dict[Setting, Trial]], methods: Sequence[str]
) -> dict[Setting, Row]:
    tests = [(everyone.trait.among(held), covariate_basis(everyone.covariates, held)) for held in held_sets]
    curve = {}
    for setting in sorted(trials[0], key=lambda setting: methods.index(setting[0])):
        values = [_accuracy(found[setting].scores, *test) for found, test in zip(trials, tests, strict=True)]
        curve[setting] = {
            "METHOD": setting[0],
            "VARIANTS": round(np.mean([found[setting].variants for found in trials])),
            measure_of(everyone.trait): float(np.mean(values)),
            "CV_SE": float(np.std(values, ddof=1) / len(values) ** 0.5),
        }
    return curve


def _accuracy(scores: np.ndarray, trait: Trait, basis: np.ndarray) -> float:
    """AUC, or correlation for a quantity, of what the covariates leave of the score."""
    scores, outcome = scores[trait.known], trait.values[trait.known]
    scores, share = unexplained(scores, basis) if len(basis) > 1 else (scores, np.ptp(scores))
    if trait.binary:
        return auc(scores, outcome == 1) if share > 1e-12 else 0.5
    outcome, left = unexplained(outcome, basis)
    return float(np.corrcoef(scores, outcome)[0, 1]) if share > 1e-12 and left else 0.0


def _predicts(accuracy: float, trait: Trait) -> bool:
    cases, controls = trait.classes.sum(axis=1)
    if trait.binary:
        z = (accuracy - 0.5) * math.sqrt(12 * cases * controls / (cases + controls))
        verdict = f"AUC, {accuracy:.3f}, is within chance, so the model gives everyone the same probability"
    else:
        z, verdict = accuracy * math.sqrt(trait.known.sum()), f"correlation, {accuracy:.3f}, is within chance"
    if z < _CLEAR_SIGNAL:
        log.warning(f"no model predicts: the best held-out {verdict}")
    return z >= _CLEAR_SIGNAL


def _calibration(trials: list[Trial], final: Trial, held_sets: np.ndarray, trait: Trait) -> Calibration:
    """Each model's scores are centred on its own training people, so that the folds' can be pooled.

    The final model has seen more people and its scores spread a little more; the controls' mean and SD allow for that.
    """
    pooled, spreads = np.zeros(len(trait.values)), []
    for trial, held in zip(trials, held_sets, strict=True):
        training = trial.scores[trait.known & ~held]
        pooled[held] = trial.scores[held] - training.mean()
        spreads.append(training.std())
    fitted = fit_calibration(pooled[trait.known], trait.values[trait.known])
    centre, growth = float(final.scores[trait.known].mean()), float(final.scores[trait.known].std() / np.mean(spreads))
    return replace(
        fitted,
        intercept=fitted.intercept - fitted.slope * centre,
        control_mean=centre + growth * (fitted.control_mean or 0),
        control_sd=growth * (fitted.control_sd or 0),
    )
