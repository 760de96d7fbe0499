"""Trying methods at each of their sizes, on some people and not others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.association.scan import Scan
from grisk_cli.data.calibration import Calibration
from grisk_cli.data.models import Model
from grisk_cli.data.people import Trait, Variable
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.training import Training
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.scorer import score
from grisk_cli.stats.covariates import unexplained
from grisk_cli.stats.risk import fit_calibration
from grisk_cli.stats.roc import auc
from grisk_cli.stats.units import standard_deviation, unitless
from grisk_cli.tuning.fitting import fit_model, function_named
from grisk_cli.tuning.table import Method, Needs

Setting = tuple[str, int]  # a method and a size; 0 if the method finds its own


@dataclass(frozen=True, eq=False)
class Trial:
    variants: int
    scores: np.ndarray  # of everyone, held out or not

    @staticmethod
    def of(model: Model, fileset: Fileset) -> "Trial":
        return Trial(len(model.variants), score(model, fileset, Scoring(min_match=0, in_sample=True)).columns["SCORE"])


def with_statistics(training: Training, methods: Sequence[Method]) -> Training:
    """With the scan that these methods need, if any does."""
    if not any(Needs.STATISTICS in method.needs for method in methods):
        return training
    genotypic = any(Needs.GENOTYPIC_FITS in method.needs for method in methods)
    return replace(training, statistics=Scan(*training.study, training.covariates, genotypic=genotypic).whole())


def at_size(training: Training, method: Method, size: int) -> Training:
    statistics = training.statistics if Needs.STATISTICS in method.needs else None
    choice = Choice(top=size, clump=method.sizes.clump, min_match=0) if method.sizes else Choice(min_match=0)
    return replace(training, statistics=statistics, choice=choice)


def _sizes(method: Method, people: int) -> list[int]:
    """Every fold must try the same sizes, so `people` are the fileset's and not the fold's."""
    if not method.sizes:
        return [0]
    return [size for size in method.sizes.tried if size * method.sizes.people_each < people] or [1]


def _nested_trials(training: Training, methods: Sequence[Method]) -> dict[Setting, Trial]:
    """Methods with the same nested sizes share one choice of variants."""
    fileset = training.study[0]
    wanted = _sizes(methods[0], len(fileset.people))
    largest = at_size(training, methods[0], wanted[-1])
    models = [(method.name, fit_model(method, largest)) for method in methods]
    sizes = {size: min(size, len(largest.selection.statistics)) for size in wanted}
    columns = score(models, fileset, Scoring(sorted(set(sizes.values())), min_match=0, in_sample=True)).columns
    return {
        (method.name, size): Trial(reached, columns[f"{method.name}@{reached}"])
        for method in methods
        for size, reached in sizes.items()
    }


def _trials(fold: Training, methods: Sequence[Method]) -> dict[Setting, Trial]:
    fold, fileset, found = with_statistics(fold, methods), fold.study[0], dict[Setting, Trial]()
    for sizes in dict.fromkeys(method.sizes for method in methods):
        alike = [method for method in methods if method.sizes == sizes]
        if sizes and sizes.nested:
            found |= _nested_trials(fold, alike)
            continue
        for method in alike:
            for size in _sizes(method, len(fileset.people)):
                found[method.name, size] = Trial.of(fit_model(method, at_size(fold, method, size)), fileset)
    return found


def cross_validate(everyone: Training, held_sets: np.ndarray, methods: Sequence[Method]) -> list[dict[Setting, Trial]]:
    """Each fold's trials."""
    fileset, trait = everyone.study
    folds = [replace(everyone, trait=trait.among(~held)) for held in held_sets]
    one_by_one = [method for method in methods if not method.together]
    trials = list(ordered_map(lambda fold: _trials(fold, one_by_one), folds, "Cross-validating"))
    for method in methods:
        if method.together:
            for found, model in zip(trials, function_named(method.together)(folds), strict=True):
                found[method.name, 0] = Trial.of(model, fileset)
    return trials


def measure_of(trait: Trait) -> str:
    return "CV_AUC" if trait.binary else "CV_R"


def accuracy_of(scores: np.ndarray, trait: Trait, basis: np.ndarray) -> float:
    """AUC, or correlation for a quantity, of what the covariates leave of the score."""
    scores, outcome = unitless(scores[trait.known]), trait.values[trait.known]
    scores, share = unexplained(scores, basis) if len(basis) > 1 else (scores, np.ptp(scores))
    if trait.binary:
        return auc(scores, outcome == 1) if share > 1e-12 else 0.5
    outcome, left = unexplained(outcome, basis)
    return float(np.corrcoef(scores, outcome)[0, 1]) if share > 1e-12 and left else 0.0


def pooled_scores(trials: Sequence[Trial], held_sets: np.ndarray, trait: Trait) -> np.ndarray:
    """Each person's score from the fold that left them out. Each fold is centred on its training people."""
    pooled = np.zeros(len(trait.values))
    for trial, held in zip(trials, held_sets, strict=True):
        pooled[held] = trial.scores[held] - trial.scores[trait.known & ~held].mean()
    return pooled


def held_out_calibration_of(
    final: np.ndarray, pooled: np.ndarray, spread: float, slope: float, trait: Trait, covariates: Sequence[Variable]
) -> Calibration:
    """For the model of everyone, whose scores are `final`, from the folds' models, whose `spread` in training is given.

    It has seen more people and its scores spread a little more. The controls' mean and SD allow for that.
    """
    fitted, centre = fit_calibration(pooled, slope, trait, covariates), float(final[trait.known].mean())
    fitted = replace(fitted, intercept=fitted.intercept - slope * centre)
    if fitted.control_mean is None or not fitted.control_sd:
        return fitted
    growth = standard_deviation(final[trait.known]) / spread
    return replace(fitted, control_mean=centre + growth * fitted.control_mean, control_sd=growth * fitted.control_sd)


def training_spread(trials: Sequence[Trial], held_sets: np.ndarray, trait: Trait) -> float:
    return float(
        np.mean(
            [
                standard_deviation(trial.scores[trait.known & ~held])
                for trial, held in zip(trials, held_sets, strict=True)
            ]
        )
    )
