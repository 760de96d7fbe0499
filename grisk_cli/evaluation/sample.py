"""The people whom a score is evaluated on, and their fit without it."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from grisk_cli.data.covariate_names import covariate_label
from grisk_cli.data.frames import Row
from grisk_cli.data.people import People, Trait, Variable
from grisk_cli.data.scores import Scores
from grisk_cli.errors import GriskError, UsageError, option
from grisk_cli.stats.covariates import complete_cases, covariate_basis, independent_rows, require_study, unexplained
from grisk_cli.stats.regression import Fit, fit_linear, fit_logistic, fit_trait, logit
from grisk_cli.stats.resampling import Resampler
from grisk_cli.stats.roc import auc
from grisk_cli.stats.units import standard_deviation, unit_of


def analysed_trait(scores: Scores, covariates: Sequence[Variable] = ()) -> Trait:
    if scores.in_sample:
        raise GriskError(
            "some of these people trained the model, so any accuracy would be too high; score only the others, with "
            f"{option('keep')} or {option('remove')}, or give {option('in_sample')} to grisk score"
        )
    if scores.trait is None or not scores.trait.known.any():
        raise GriskError(
            f"the scores have no trait (PHENO is NA or absent); give {option('trait', 'FILE')} here or to grisk score"
        )
    require_study(scores.people, scores.trait, covariates)
    scores.trait.require_variation()
    return complete_cases(scores.trait, covariates)


_FOLDS = 5


class Sample:
    """The people who have a given score, and the model without it."""

    def __init__(self, people: People, trait: Trait, covariates: Sequence[Variable], seed: int) -> None:
        self._resampler = Resampler(people, trait, seed)
        self.unit = 1.0 if trait.binary else unit_of(trait.values)
        self.known, self.binary, self.outcome = trait.known, trait.binary, trait.values[trait.known] / self.unit
        self.basis = covariate_basis(covariates, trait.known, report=False)
        self.null = fit_trait(self.basis, self.outcome, trait.binary)
        self.empty = fit_trait(self.basis[:1], self.outcome, trait.binary) if covariates else self.null

    def explained(self, fit: Fit) -> float:
        """R2, or Nagelkerke's."""
        if not self.binary:
            return 1 - fit.deviance / self.empty.deviance
        people = len(self.outcome)
        return math.expm1(min(fit.deviance - self.empty.deviance, 0) / people) / math.expm1(
            -self.empty.deviance / people
        )

    def _held_out(self, design: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Each person's log odds from the fit without their fold."""
        line = np.zeros(len(self.outcome))
        for held in self.folds:
            rows = independent_rows(rest := design.compress(~held, axis=1))  # a rare category may be all in one fold
            fit = fit_logistic(rest[rows], self.outcome[~held], start[rows])
            line[held] = fit.coefficients @ design[rows].compress(held, axis=1)
        return line.round(10)

    def held_out_with(self, standard: np.ndarray, fit: Fit) -> np.ndarray:
        """Those of the covariates and a standardised score, whose `fit` on everyone is the start."""
        return self._held_out(np.vstack([self.basis, standard]), fit.coefficients)

    @cached_property
    def folds(self) -> np.ndarray:
        """Empty if there are too few cases or controls."""
        enough = min(self.outcome.sum(), (1 - self.outcome).sum()) >= 2 * _FOLDS
        return self._resampler.folds(_FOLDS)[:, self.known] if enough else np.empty((0, len(self.outcome)), bool)

    @cached_property
    def null_held_out(self) -> np.ndarray:
        """Held out, matched covariates do worse than chance. They count as 0.5, or any noise would gain on them."""
        line = self._held_out(self.basis, self.null.coefficients)
        return line if auc(line, self.outcome == 1) > 0.5 else np.zeros(len(line))

    def start(self, standard: np.ndarray, covariates: int) -> np.ndarray:
        """Coefficients near the logistic fit's, which save it most of its steps."""
        fraction = self.outcome.mean()
        guess = min(max(self.outcome @ standard / len(standard) / (fraction * (1 - fraction)), -3), 3)
        return np.array([logit(fraction), *np.zeros(covariates), guess])

    def with_score(self, standard: np.ndarray) -> tuple[Fit, np.ndarray] | None:
        """The fit with a standardised score added, and its fitted values; None if the covariates explain the score."""
        if len(self.basis) > 1 and unexplained(standard, self.basis)[1] < 1e-8:
            return None
        design = np.vstack([self.basis, standard])
        if self.binary:
            fit = fit_logistic(design, self.outcome, self.start(standard, len(self.basis) - 1))
        else:
            fit = fit_linear(design, self.outcome)
        return fit, fit.coefficients @ design


def varies(values: np.ndarray) -> bool:
    return bool(len(values) and values.min() < values.max())


def groups_of(scores: Scores, trait: Trait, by: Variable | None) -> Iterator[tuple[str | None, Trait]]:
    """Each group's name and its trait. Without groups there is one, with no name."""
    if by is None:
        yield None, trait
        return
    scores.people.require_values(by)
    if by.levels is None:
        raise UsageError(f"{option('by')} needs categories, and {by.name} holds numbers; make it a factor")
    trait = complete_cases(trait, [by])
    for code in np.unique(by.values[trait.known]):
        yield by.levels[int(code)], trait.among(by.values == code)


def last_cells(covariates: Sequence[Variable], group: str | None) -> Row:
    """What a row is adjusted for, and whose it is."""
    row: Row = {"ADJUSTED_FOR": covariate_label([one.name for one in covariates])} if covariates else {}
    return row if group is None else row | {"GROUP": group}


def fitted_lines(scores: Scores, trait: Trait, covariates: Sequence[Variable], name: str, seed: int) -> Scores:
    """The held-out log odds of the covariates alone, and with one score. No columns if they cannot be had."""
    score, columns = scores.columns[name], {}
    own = trait.among(~np.isnan(score))
    if varies(own.values[own.known]) and varies(values := score[own.known]):
        sample, standard = (
            Sample(scores.people, own, covariates, seed),
            (values - values.mean()) / standard_deviation(values, ddof=1),
        )
        if len(sample.folds) and (full := sample.with_score(standard)):
            lines = np.full((2, len(score)), np.nan)
            lines[:, own.known] = (sample.null_held_out, sample.held_out_with(standard, full[0]))
            columns = {"covariates": lines[0], f"{name}+covariates": lines[1]}
    return Scores(scores.people, own, columns)
