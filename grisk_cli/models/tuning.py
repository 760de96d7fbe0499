"""`tune`: compare methods and sizes by cross-validation, refit the best, and calibrate it on held-out scores.

Association, ranking and clumping are repeated inside each fold, so no held-out person's trait is ever seen.
"""

import contextlib
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from grisk_cli.association.covariates import complete_cases, covariate_basis, unexplained
from grisk_cli.association.regression import logit
from grisk_cli.association.scan import associate
from grisk_cli.errors import GriskError
from grisk_cli.evaluation.roc import auc
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.parallel import ordered_map
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.models import joint, naive_bayes, refit
from grisk_cli.models.calibration import fit_calibration
from grisk_cli.models.candidates import without_sex_chromosomes
from grisk_cli.models.folds import held_out_sets
from grisk_cli.models.schemes import SCHEMES
from grisk_cli.models.selection import Choice, Selection, select
from grisk_cli.models.weights import make_weights, weight_model
from grisk_cli.scoring.scorer import Scoring, score
from grisk_cli.tables.model_types import Calibration, Model
from grisk_cli.tables.statistics import Statistics

log = logging.getLogger(__name__)
DEFAULT_METHODS = ("joint", "additive", "nbc")
SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 70, 100, 150, 200, 300, 450, 700, 1000, 2000, 5000, 10_000, 20_000)
_NESTED = (*SCHEMES, "nbc")
_UNADJUSTED = ("dominant", "recessive", "best", "nbc", "forward-roc")  # they need counts of cases and controls
_LOGISTIC_SIZES, _LASSO_CANDIDATES = (5, 10, 20, 45, 100), 2000
_CLEAR_SIGNAL = 3.2  # null standard errors; the best of some fifty models rarely gets this far by chance


@dataclass(frozen=True)
class Tuned:
    model: Model
    curve: list[dict[str, Any]]  # METHOD, VARIANTS, CV_AUC (CV_R for a quantity) and CV_SE
    chosen: dict[str, Any]


@dataclass
class _Training:
    """The models that one set of people gives."""

    fileset: Fileset
    trait: Trait
    covariates: Sequence[Variable]
    genotypic: bool
    seed: int

    @cached_property
    def statistics(self) -> Statistics:
        return associate(self.fileset, self.trait, self.covariates, genotypic=self.genotypic)

    def selection(self, size: int) -> Selection:
        return select(self.statistics, Choice(top=size), self.fileset)

    def marginal(self, method: str, selection: Selection) -> Model:
        if method == "nbc":
            return naive_bayes.classifier_of(
                selection, naive_bayes.likelihood_calibration(float(np.nanmean(self.trait.values)))
            )
        return weight_model(selection, SCHEMES[method](selection.statistics), method)

    def fit(self, method: str, size: int) -> Model:
        if method in _NESTED:
            return self.marginal(method, self.selection(size))
        if method == "bayes":
            return make_weights(self.statistics, Choice(), method, self.fileset)
        if method == "forward-roc":
            from grisk_cli.models.forward_roc import Search, forward_roc

            folds = int(min(Search.folds, max(2, self.trait.classes.sum(axis=1).min())))
            return forward_roc(
                without_sex_chromosomes(self.fileset), self.trait, (), Search(folds, seed=self.seed)
            ).model
        choice = {"joint": Choice(), "lasso": Choice(top=_LASSO_CANDIDATES), "logistic": Choice(top=size, clump=True)}[
            method
        ]
        statistics = None if method == "joint" else self.statistics
        return refit.refit_weights(
            statistics, choice, method, self.fileset, self.trait, self.covariates, None, self.seed
        )

    def trials(self, methods: Sequence[str]) -> dict[tuple[str, int], tuple[int, np.ndarray]]:
        """For each method and size (0 if it finds its own), the number of variants and everyone's scores."""
        found: dict[tuple[str, int], tuple[int, np.ndarray]] = {}
        if nested := [method for method in methods if method in _NESTED]:
            selection = self.selection(SIZES[-1])
            wanted = [
                size for size, smaller in zip(SIZES, (0, *SIZES), strict=False) if smaller < len(self.fileset.variants)
            ]
            sizes = [min(size, len(selection.statistics)) for size in wanted]
            models = [(method, self.marginal(method, selection)) for method in nested]
            columns = score(models, self.fileset, Scoring(nested=sorted(set(sizes)))).columns
            found |= {
                (method, key): (size, columns[f"{method}@{size}"])
                for method in nested
                for key, size in zip(wanted, sizes, strict=True)
            }
        for method in (method for method in methods if method not in _NESTED):
            for size in (
                [size for size in _LOGISTIC_SIZES if size == 5 or 5 * size < self.trait.known.sum()]
                if method == "logistic"
                else [0]
            ):
                found[method, size] = _scored(self.fit(method, size), self.fileset)
        return found


def _scored(model: Model, fileset: Fileset) -> tuple[int, np.ndarray]:
    return len(model.variants), score(model, fileset).columns["SCORE"]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """What each fold would report is noise."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _usable(methods: Sequence[str] | None, trait: Trait, covariates: Sequence[Variable]) -> list[str]:
    unusable = [
        method for method in methods or DEFAULT_METHODS if method in _UNADJUSTED and (covariates or not trait.binary)
    ]
    if unusable and methods:
        raise GriskError(f"{unusable[0]} needs a case-control trait without covariates; leave it out of --methods")
    if unusable:
        log.info(f"left out {unusable[0]}, which needs a case-control trait without covariates")
    return [method for method in methods or DEFAULT_METHODS if method not in unusable]


def _accuracy(scores: np.ndarray, trait: Trait, basis: np.ndarray) -> float:
    """AUC, or correlation for a quantity, of what the covariates leave of the score."""
    scores, share = unexplained(scores, basis) if len(basis) > 1 else (scores, np.ptp(scores))
    outcome = trait.values[trait.known]
    if trait.binary:
        return auc(scores, outcome == 1) if share > 1e-12 else 0.5
    outcome, left = unexplained(outcome, basis)
    return float(np.corrcoef(scores, outcome)[0, 1]) if share > 1e-12 and left else 0.0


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
    everyone, *trainings = (
        _Training(fileset, trait.among(~held), covariates, "genotypic" in methods, seed)
        for held in (~trait.known, *held_sets)
    )
    with _quietly():
        others = [method for method in methods if method != "joint"]
        trials = list(ordered_map(lambda training: training.trials(others), trainings, "Cross-validating"))
        if "joint" in methods:
            usable = refit.for_joint_fits(fileset)
            problems = [joint.Problem(one.trait, refit.joint_basis(usable, one.trait, covariates)) for one in trainings]
            for found, fit in zip(trials, joint.fit_joint(usable, problems, seed=seed), strict=True):
                found["joint", 0] = _scored(refit.fitted_model(usable, *fit, {}), fileset)
        tests = [(trait.among(held), covariate_basis(covariates, held)) for held in held_sets]
    measure, curve = "CV_AUC" if trait.binary else "CV_R", dict[tuple[str, int], dict[str, Any]]()
    for key in sorted(trials[0], key=lambda key: methods.index(key[0])):
        values = [
            _accuracy(found[key][1][test.known], test, basis)
            for found, (test, basis) in zip(trials, tests, strict=True)
        ]
        size = round(np.mean([found[key][0] for found in trials]))
        curve[key] = {
            "METHOD": key[0],
            "VARIANTS": size,
            measure: float(np.mean(values)),
            "CV_SE": float(np.std(values, ddof=1) / folds**0.5),
        }
    best = max(curve, key=lambda key: curve[key][measure])
    with _quietly():
        model = everyone.fit(*best)
        final_scores = _scored(model, fileset)[1]
    predicts = _predicts(curve[best][measure], trait)
    calibration = (
        _calibration([found[best][1] for found in trials], final_scores, held_sets, trait, predicts)
        if trait.binary
        else None
    )
    about = model.about | {"folds": str(folds), "seed": str(seed), measure.lower(): f"{curve[best][measure]:.6f}"}
    rows = list(
        {(row["METHOD"], row["VARIANTS"]): row for row in (*curve.values(), curve[best])}.values()
    )  # sizes past the last lead repeat
    return Tuned(replace(model, about=about, calibration=calibration), rows, curve[best])


def _predicts(accuracy: float, trait: Trait) -> bool:
    cases, controls = trait.classes.sum(axis=1)
    z = (
        (accuracy - 0.5) * math.sqrt(12 * cases * controls / (cases + controls))
        if trait.binary
        else accuracy * math.sqrt(trait.known.sum())
    )
    if z < _CLEAR_SIGNAL:
        log.warning(
            "no model predicts: the best held-out "
            f"{'AUC' if trait.binary else 'correlation'}, {accuracy:.3f}, is within chance. "
            "The best model is "
            f"written{', but gives everyone the same probability' if trait.binary else ' all the same'}"
        )
    return z >= _CLEAR_SIGNAL


def _calibration(
    fold_scores: list[np.ndarray], final_scores: np.ndarray, held_sets: np.ndarray, trait: Trait, predicts: bool
) -> Calibration:
    """Each model's scores are centred on its own training people, so that the folds' can be pooled.

    The final model has seen more people and its scores spread a little more; the controls' mean and SD allow for that.
    """
    centre, outcome = float(final_scores[trait.known].mean()), trait.values[trait.known]
    pooled, spreads = np.zeros(len(trait.values)), []
    for scores, held in zip(fold_scores, held_sets, strict=True):
        pooled[held] = scores[held] - scores[trait.known & ~held].mean()
        spreads.append(scores[trait.known & ~held].std())
    if not predicts:
        return Calibration(logit(outcome.mean()), 0.0, float(outcome.mean()))
    fitted, growth = (
        fit_calibration(pooled[trait.known], outcome),
        float(final_scores[trait.known].std() / np.mean(spreads)),
    )
    control_mean, control_sd = centre + growth * (fitted.control_mean or 0), growth * (fitted.control_sd or 0)
    return replace(
        fitted, intercept=fitted.intercept - fitted.slope * centre, control_mean=control_mean, control_sd=control_sd
    )
