"""The `logistic` and `lasso` schemes: regressions on all the chosen variants at once."""

import logging
from collections.abc import Iterable

import numpy as np

from grisk_cli.data.copies import MISSING, expectation, shares_of
from grisk_cli.data.inheritance import COPIES, HETEROZYGOUS
from grisk_cli.data.models import WeightModel
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.methods.joint.study import JointStudy
from grisk_cli.methods.training import Training
from grisk_cli.population.relatives import resampler_for
from grisk_cli.runtime.notes import quietly
from grisk_cli.runtime.parallel import spans
from grisk_cli.runtime.resources import require_memory
from grisk_cli.stats.covariates import complete_cases, independent_rows, require_study
from grisk_cli.stats.regression import fit_trait
from grisk_cli.stats.units import standard_deviation

log = logging.getLogger(__name__)
_LASSO_FOLDS = 5


class _Design:
    """Standardised columns for a study's variants."""

    def __init__(self, training: Training, scheme: str, held_sets: Iterable[np.ndarray] = ()) -> None:
        self.study = study = JointStudy.of(training, scheme, "additive", held_sets)
        outcome = study.trait.values[study.trait.known]
        self.unit = 1.0 if study.trait.binary else standard_deviation(outcome)  # the solvers' tolerances assume 1
        self.outcome = outcome / self.unit
        self._scheme, self._genotypic, fileset = scheme, training.inheritance == "genotypic", study.fileset
        self._counts = fileset.expected_counts(
            np.arange(len(fileset.variants)), fileset.subsets(study.trait.known[None])
        )[:, 0]
        self._owners, self._codings = _codings(self._counts, self._genotypic & is_autosomal(fileset.variants))

    @property
    def offered(self) -> np.ndarray:
        """(choices, columns), as the study has it for variants."""
        return self.study.offered[:, self._owners]

    def __len__(self) -> int:
        return len(self._owners)

    def matrix(self, dtype: type, bytes_per_cell: int) -> np.ndarray:
        """(columns, people). `bytes_per_cell` allows for the fit's own copies."""
        require_memory(
            len(self) * len(self.outcome) * bytes_per_cell,
            f"{option('scheme', self._scheme)} with {counted(len(self), 'effect')}",
            f"choose fewer variants, or use {option('scheme', 'joint')}",
        )
        design: np.ndarray = np.empty((len(self), len(self.outcome)), dtype)
        for part in spans(len(self), 1_000_000 // len(self.outcome)):
            design[part] = self.study.fileset.values(self._owners[part], self._codings[part])[:, self.study.trait.known]
        return design

    def model(self, coefficients: np.ndarray, **settings: object) -> WeightModel:
        weights = np.zeros((len(self._counts), 3))
        np.add.at(weights, self._owners, self.unit * coefficients[:, None] * self._codings[:, :MISSING])
        model = self.study.model(weights, self._counts, **settings)
        log.info(f"{self._scheme}: {len(model.variants):,} of {self.study.offered[0].sum():,} variants have a weight")
        return model


def logistic(training: Training) -> WeightModel:
    design = _Design(training, "logistic")
    study, people = design.study, len(design.outcome)
    if len(design) + len(study.basis) >= people:
        raise GriskError(
            f"{option('scheme', 'logistic')} cannot fit {counted(len(design), 'effect')} to "
            f"{counted(people, 'person')}; "
            f"choose fewer variants, or use {option('scheme', 'lasso')} or joint"
        )
    return design.model(_fit_all(design.matrix(float, 40), study.basis, design.outcome, study.trait.binary))


def lasso(training: Training) -> WeightModel:
    from grisk_cli.methods.joint.lasso import fit_lasso

    fileset, trait = training.study
    require_study(fileset.people, trait, training.covariates)
    with quietly():
        trait = complete_cases(trait, training.covariates)
    held_sets = resampler_for(fileset, trait, training.seed).folds(_LASSO_FOLDS)
    design = _Design(training, "lasso", held_sets)
    coefficients, penalty = fit_lasso(
        design.matrix(np.float32, 6),
        design.study.basis,
        design.outcome,
        trait.binary,
        held_sets[:, trait.known],
        design.offered,
    )
    return design.model(coefficients, seed=training.seed, penalty=f"{penalty * design.unit:.6g}")


def _codings(counts: np.ndarray, genotypic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each design column's variant, and its standardised value for 0, 1 and 2 copies and a missing call.

    A genotypic variant has an additive column and one for the heterozygotes' departure from it.
    """
    genotypic = genotypic & (counts.min(axis=1) > 0)
    owners = np.concatenate([np.flatnonzero((counts > 0).sum(axis=1) > 1), np.flatnonzero(genotypic)])
    if not len(owners):
        raise GriskError("no chosen variant varies among these people, so there is nothing to fit")
    values = np.where((np.arange(len(owners)) < len(owners) - genotypic.sum())[:, None], COPIES, HETEROZYGOUS)
    shares = shares_of(counts[owners])
    values -= expectation(values, shares)[:, None]
    values /= np.sqrt(expectation(values**2, shares))[:, None]
    return owners, np.column_stack([values, np.zeros(len(owners))])


def _fit_all(design: np.ndarray, basis: np.ndarray, outcome: np.ndarray, binary: bool) -> np.ndarray:
    everything = np.vstack([basis, design])
    kept = independent_rows(everything)
    if not kept.all():
        log.info(f"dropped {counted((~kept).sum(), 'effect')} that others determine")
    fit = fit_trait(everything[kept], outcome, binary)
    if not np.isfinite(fit.errors).all():
        raise GriskError(
            "the joint fit does not converge, even with Firth's penalty; choose fewer variants, "
            f"or use {option('scheme', 'lasso')}"
        )
    if fit.firth:
        log.warning("the variants separate cases from controls, so the fit is Firth's")
    coefficients = np.zeros(len(everything))
    coefficients[kept] = fit.coefficients
    return coefficients[len(basis) :]
