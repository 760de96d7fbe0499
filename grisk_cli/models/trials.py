"""Fitting any method by name, as `tune` does in each fold and then on everyone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.association.scan import associate
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.parallel import ordered_map
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.models import joint, naive_bayes, refit
from grisk_cli.models.candidates import without_sex_chromosomes
from grisk_cli.models.forward_roc import Search, forward_roc
from grisk_cli.models.schemes import SCHEMES
from grisk_cli.models.selection import Choice, Selection, select
from grisk_cli.models.weights import make_weights, weight_model
from grisk_cli.scoring.cohort import Scoring
from grisk_cli.scoring.scorer import score
from grisk_cli.tables.model_types import Model
from grisk_cli.tables.statistics import Statistics

SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 70, 100, 150, 200, 300, 450, 700, 1000, 2000, 5000, 10_000, 20_000)
_NESTED = (*SCHEMES, "nbc")
_LOGISTIC_SIZES, _LASSO_CANDIDATES = (5, 10, 20, 45, 100), 2000
Setting = tuple[str, int]  # a method and a size; 0 if the method finds its own


@dataclass(frozen=True)
class Trial:
    variants: int
    scores: np.ndarray  # of everyone, held out or not


@dataclass(frozen=True)
class Training:
    """The people whose trait is known are the ones who train."""

    fileset: Fileset
    trait: Trait
    covariates: Sequence[Variable]
    seed: int

    def scan(self, methods: Sequence[str]) -> Statistics:
        return associate(self.fileset, self.trait, self.covariates, genotypic="genotypic" in methods)

    def trial(self, model: Model) -> Trial:
        return Trial(len(model.variants), score(model, self.fileset).columns["SCORE"])

    def fit(self, method: str, size: int, statistics: Statistics | None = None) -> Model:
        fileset, trait = self.fileset, self.trait
        if method == "joint":  # only the final fit comes here, and it is worth less Monte Carlo noise
            return refit.refit_weights(None, Choice(), method, fileset, trait, self.covariates, None, self.seed, 3)
        if method == "forward-roc":
            folds = int(np.clip(trait.classes.sum(axis=1).min(), 2, Search.folds))
            return forward_roc(without_sex_chromosomes(fileset), trait, (), Search(folds, seed=self.seed)).model
        statistics = statistics or self.scan([method])
        if method in _NESTED:
            return self._marginal(method, select(statistics, Choice(top=size), fileset))
        if method == "bayes":
            return make_weights(statistics, Choice(), method, fileset)
        choice = Choice(top=_LASSO_CANDIDATES) if method == "lasso" else Choice(top=size, clump=True)
        return refit.refit_weights(statistics, choice, method, fileset, trait, self.covariates, seed=self.seed)

    def _marginal(self, method: str, selection: Selection) -> Model:
        if method != "nbc":
            return weight_model(selection, SCHEMES[method](selection.statistics), method)
        calibration = naive_bayes.likelihood_calibration(self.trait.case_fraction)
        return naive_bayes.classifier_of(selection, calibration)

    def _nested_trials(self, methods: Sequence[str], statistics: Statistics) -> dict[Setting, Trial]:
        selection = select(statistics, Choice(top=SIZES[-1]), self.fileset)
        sizes = {wanted: min(wanted, len(selection.statistics)) for wanted in SIZES}
        models = [(method, self._marginal(method, selection)) for method in methods]
        columns = score(models, self.fileset, Scoring(nested=sorted(set(sizes.values())))).columns
        return {
            (method, wanted): Trial(size, columns[f"{method}@{size}"])
            for method in methods
            for wanted, size in sizes.items()
        }

    def trials(self, methods: Sequence[str]) -> dict[Setting, Trial]:
        statistics = self.scan(methods)
        nested = [method for method in methods if method in _NESTED]
        found = self._nested_trials(nested, statistics) if nested else {}
        # Every fold must try the same sizes, so the limit comes from the fileset and not from the fold.
        logistic_sizes = [size for size in _LOGISTIC_SIZES if 5 * size < len(self.fileset.people)] or [1]
        for method in (method for method in methods if method not in _NESTED):
            for size in logistic_sizes if method == "logistic" else [0]:
                found[method, size] = self.trial(self.fit(method, size, statistics))
        return found


def cross_validate(everyone: Training, held_sets: np.ndarray, methods: Sequence[str]) -> list[dict[Setting, Trial]]:
    """Each fold's trials. The folds' joint fits run together, on one copy of the genotypes."""
    folds = [replace(everyone, trait=everyone.trait.among(~held)) for held in held_sets]
    others = [method for method in methods if method != "joint"]
    trials = list(ordered_map(lambda fold: fold.trials(others) if others else {}, folds, "Cross-validating"))
    if "joint" in methods:
        usable = refit.for_joint_fits(everyone.fileset)
        problems = [joint.Problem(fold.trait, refit.joint_basis(usable, fold.trait, fold.covariates)) for fold in folds]
        for found, fit in zip(trials, joint.fit_joint(usable, problems, seed=everyone.seed), strict=True):
            found["joint", 0] = everyone.trial(refit.fitted_model(usable, *fit, {}))
    return trials
