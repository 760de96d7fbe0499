"""`tune`: compare methods and sizes by cross-validation, refit the best, and calibrate it on held-out scores.

Association, ranking and clumping are repeated inside each fold, so no held-out person's trait is ever seen.
"""

import contextlib
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.data.frames import Records, Row
from grisk_cli.data.models import Calibration, Model
from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError, UsageError, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.methods.training import Training
from grisk_cli.rules import OneOf, Several, checked
from grisk_cli.stats.covariates import complete_cases, covariate_basis, require_study, unexplained
from grisk_cli.stats.resampling import Resampler
from grisk_cli.stats.risk import fit_calibration, flat_calibration
from grisk_cli.stats.roc import auc, null_z
from grisk_cli.stats.units import unitless
from grisk_cli.tuning.fitting import fit_model, function_named
from grisk_cli.tuning.table import METHODS, TUNED_BY_DEFAULT, Method, Needs
from grisk_cli.tuning.trials import Setting, Trial, at_size, cross_validate, with_statistics

log = logging.getLogger(__name__)
_FINAL_EFFORT = 3  # the model that is kept is worth less Monte Carlo noise than a fold's
_CLEAR_SIGNAL = 3.2  # null standard errors; the best of some fifty models rarely gets this far by chance


@dataclass(frozen=True, eq=False)
class Tuned:
    model: Model
    curve: Records  # METHOD, VARIANTS, CV_AUC (CV_R for a quantity) and CV_SE
    chosen: Row


def tune(
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    methods: Sequence[str] | None = None,
    folds: int = 5,
    seed: int = 1,
) -> Tuned:
    folds, seed = checked("folds", folds), checked("seed", seed)
    require_study(fileset.people, trait, covariates)
    trait = complete_cases(trait, covariates)
    tried = _usable(methods, trait, covariates)
    held_sets = Resampler(fileset.people, trait, seed).folds(folds)
    for check in filter(None, (method.check_room for method in tried)):
        function_named(check)(fileset)
    covariate_basis(covariates, trait.known)  # warns of collinear covariates once, where each fold would be silent
    everyone, measure = Training(fileset=fileset, trait=trait, covariates=covariates, seed=seed), measure_of(trait)
    with _quietly():
        trials = cross_validate(everyone, held_sets, tried)
        curve = _curve(everyone, held_sets, trials, [method.name for method in tried])
        best = max(curve, key=lambda setting: curve[setting][measure])
        method = METHODS[best[0]]
        model = fit_model(
            method, at_size(with_statistics(replace(everyone, effort=_FINAL_EFFORT), [method]), method, best[1])
        )
        final = Trial.of(model, fileset)
    accuracy, calibration = curve[best][measure], None
    predicts = _predicts(accuracy, trait)
    if trait.binary and predicts:
        calibration = _calibration([found[best] for found in trials], final, held_sets, trait)
    elif trait.binary:
        calibration = flat_calibration(trait.case_fraction)
    about = model.about | {"folds": str(folds), "seed": str(seed), measure.lower(): f"{accuracy:.6f}"}
    distinct = {(row["METHOD"], row["VARIANTS"]): row for row in (*curve.values(), curve[best])}
    return Tuned(replace(model, about=about, calibration=calibration), Records(distinct.values()), curve[best])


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


def _usable(names: Sequence[str] | None, trait: Trait, covariates: Sequence[Variable]) -> list[Method]:
    wanted = Several(OneOf(tuple(METHODS))).check(option("methods"), TUNED_BY_DEFAULT if names is None else names)
    if not wanted:
        raise UsageError(f"{option('methods')} names no method")
    unusable = [name for name in wanted if Needs.CLASSES in METHODS[name].needs and (covariates or not trait.binary)]
    if unusable and names:
        raise GriskError(
            f"{unusable[0]} needs a case-control trait without covariates; leave it out of {option('methods')}"
        )
    if unusable:
        log.info(f"left out {unusable[0]}, which needs a case-control trait without covariates")
    return [METHODS[name] for name in wanted if name not in unusable]


def _curve(
    everyone: Training, held_sets: np.ndarray, trials: list[dict[Setting, Trial]], methods: Sequence[str]
) -> dict[Setting, Row]:
    trait = everyone.study[1]
    tests = [(trait.among(held), covariate_basis(everyone.covariates, held)) for held in held_sets]
    curve = {}
    for setting in sorted(trials[0], key=lambda setting: methods.index(setting[0])):
        values = [_accuracy(found[setting].scores, *test) for found, test in zip(trials, tests, strict=True)]
        curve[setting] = {
            "METHOD": setting[0],
            "VARIANTS": round(np.mean([found[setting].variants for found in trials])),
            measure_of(trait): float(np.mean(values)),
            "CV_SE": float(np.std(values, ddof=1) / len(values) ** 0.5),
        }
    return curve


def _accuracy(scores: np.ndarray, trait: Trait, basis: np.ndarray) -> float:
    """AUC, or correlation for a quantity, of what the covariates leave of the score."""
    scores, outcome = unitless(scores[trait.known]), trait.values[trait.known]
    scores, share = unexplained(scores, basis) if len(basis) > 1 else (scores, np.ptp(scores))
    if trait.binary:
        return auc(scores, outcome == 1) if share > 1e-12 else 0.5
    outcome, left = unexplained(outcome, basis)
    return float(np.corrcoef(scores, outcome)[0, 1]) if share > 1e-12 and left else 0.0


def _predicts(accuracy: float, trait: Trait) -> bool:
    if trait.binary:
        z = null_z(accuracy, *trait.classes.sum(axis=1))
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
