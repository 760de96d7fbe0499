"""`tune`: compare methods and sizes by cross-validation, refit the best or their stack, and calibrate it.

Association, ranking and clumping are repeated inside each fold, so no held-out person's trait is ever seen.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.association.scan import Filters, Scan
from grisk_cli.data.covariate_names import covariate_label
from grisk_cli.data.frames import Records, Row
from grisk_cli.data.models import Model
from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError, UsageError, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.overlap import fingerprint_of
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.shrinkage import warn_if_picked
from grisk_cli.methods.training import Training
from grisk_cli.population.adjusting import with_ancestry
from grisk_cli.population.relatives import resampler_for
from grisk_cli.rules import OneOf, Several, checked
from grisk_cli.runtime.notes import only_notes_from, quietly
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.scorer import Scorer
from grisk_cli.stats.covariates import complete_cases, covariate_basis
from grisk_cli.tuning.choosing import choose
from grisk_cli.tuning.controls import calibrated
from grisk_cli.tuning.drift import without_drift
from grisk_cli.tuning.fitting import fit_model, function_named
from grisk_cli.tuning.summing import summed_model
from grisk_cli.tuning.table import METHODS, TUNED_BY_DEFAULT, Method, Needs
from grisk_cli.tuning.trials import (
    Setting,
    Trial,
    accuracy_of,
    at_size,
    cross_validate,
    held_out_calibration_of,
    measure_of,
    with_statistics,
)

log = logging.getLogger(__name__)

_SHORT_LIST = 5000  # variants, which may have been picked beforehand
_FINAL_EFFORT = 3  # the model that is kept is worth less Monte Carlo noise than a fold's
STACK = "stack"


@dataclass(frozen=True, eq=False)
class Tuned:
    model: Model
    curve: Records  # METHOD, VARIANTS, CV_AUC (CV_R for a quantity) and CV_SE, of each setting
    chosen: Row  # the same for the model, with an accuracy that allows for its having been chosen


def tune(
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    methods: Sequence[str] | None = None,
    folds: int = 5,
    seed: int = 1,
    filters: Filters | None = None,
    pcs: int | None = None,
) -> Tuned:
    """If the trait follows ancestry and `pcs` is not given, it adjusts for as many components as that takes."""
    folds, seed = checked("folds", folds), checked("seed", seed)
    wanted = Several(OneOf(tuple(METHODS))).check(option("methods"), TUNED_BY_DEFAULT if methods is None else methods)
    covariates = with_ancestry(fileset, trait, covariates, pcs, adjusts=True)
    trait = complete_cases(trait, covariates)
    tried = _usable(wanted, methods is not None, trait, covariates)
    held_sets = resampler_for(fileset, trait, seed).folds(folds)
    if filters not in (None, Filters()):
        fileset = Scan(fileset, trait, (), filters).passing()
    for check in filter(None, (method.check_room for method in tried)):
        function_named(check)(fileset)
    covariate_basis(covariates, trait.known)  # warns of collinear covariates before the long work
    if len(fileset.variants) <= _SHORT_LIST:
        with quietly():
            scan = Scan(fileset, trait, covariates).whole()
        warn_if_picked(scan)
    everyone = Training(fileset=fileset, trait=trait, covariates=covariates, seed=seed)
    with quietly():
        trials = cross_validate(everyone, held_sets, tried)
    curve, measure = _curve(everyone, held_sets, trials, [method.name for method in tried]), measure_of(trait)
    verdict = choose({setting: [found[setting] for found in trials] for setting in curve}, held_sets, everyone)
    with only_notes_from(logging.WARNING):
        model = _refitted(replace(everyone, effort=_FINAL_EFFORT), verdict.factors, curve)
    with quietly():
        model = without_drift(model, everyone, bool(verdict.slope))
        final = Trial.of(model, fileset).scores
    calibration = held_out_calibration_of(final, verdict.pooled, verdict.spread, verdict.slope, trait, covariates)
    chosen = {
        "METHOD": model.about["method"],
        "VARIANTS": len(model.variants),
        measure: verdict.accuracy,
        "CV_SE": verdict.error,
    }
    about = model.about | {"folds": str(folds), "seed": str(seed), measure.lower(): f"{verdict.accuracy:.6f}"}
    distinct = {(row["METHOD"], row["VARIANTS"]): row for row in curve.values()}
    return Tuned(
        calibrated(replace(model, about=about), calibration, fileset, trait, final), Records(distinct.values()), chosen
    )


def _refitted(everyone: Training, factors: dict[Setting, float], curve: dict[Setting, Row]) -> Model:
    everyone, models = with_statistics(everyone, [METHODS[name] for name, _ in factors]), {}
    for name, size in factors:
        method = METHODS[name]
        training = at_size(everyone, method, size)
        if method.sizes and curve[name, size]["VARIANTS"] < size and (method.sizes.nested or method.sizes.clump):
            training = replace(
                training, choice=Choice(everything=True, clump=True, min_match=0)
            )  # the folds ran out too
        models[name] = fit_model(method, training)
    if len(models) == 1:
        return models.popitem()[1]
    (fileset, trait), scorer = everyone.study, Scorer(everyone.study[0], Scoring(min_match=0, in_sample=True))
    for name, model in models.items():
        scorer.add(name, model)
    stack = summed_model(fileset, trait, ((factor, scorer.terms(name)) for (name, _), factor in factors.items()))
    parts = ",".join(f"{name}@{len(models[name].variants)}:{factor:.6g}" for (name, _), factor in factors.items())
    about = {"method": STACK, "parts": parts} | (
        {"covariates": covariate_label([one.name for one in everyone.covariates])} if everyone.covariates else {}
    )
    return replace(stack, trained_on=fingerprint_of(fileset, trait), about=about)


def _usable(wanted: Sequence[str], named: bool, trait: Trait, covariates: Sequence[Variable]) -> list[Method]:
    if not wanted:
        raise UsageError(f"{option('methods')} names no method")
    unusable = [name for name in wanted if Needs.CLASSES in METHODS[name].needs and (covariates or not trait.binary)]
    if unusable and named:
        raise GriskError(
            f"{unusable[0]} needs a case-control trait without covariates or components; "
            f"leave it out of {option('methods')}"
        )
    if unusable:
        log.info(f"left out {unusable[0]}, which needs a case-control trait without covariates")
    return [METHODS[name] for name in wanted if name not in unusable]


def _curve(
    everyone: Training, held_sets: np.ndarray, trials: list[dict[Setting, Trial]], methods: Sequence[str]
) -> dict[Setting, Row]:
    trait = everyone.study[1]
    tests = [(trait.among(held), covariate_basis(everyone.covariates, held, report=False)) for held in held_sets]
    curve = {}
    for setting in sorted(trials[0], key=lambda setting: methods.index(setting[0])):
        values = [accuracy_of(found[setting].scores, *test) for found, test in zip(trials, tests, strict=True)]
        curve[setting] = {
            "METHOD": setting[0],
            "VARIANTS": round(np.mean([found[setting].variants for found in trials])),
            measure_of(trait): float(np.mean(values)),
            "CV_SE": float(np.std(values, ddof=1) / len(values) ** 0.5),
        }
    return curve
