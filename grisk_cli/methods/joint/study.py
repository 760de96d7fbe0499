"""What the fits on genotypes share: their variants, people and covariates, and the model that they end in."""

from dataclasses import dataclass

import numpy as np

from grisk_cli.data.copies import allele_frequency, expectation, oriented, shares_of
from grisk_cli.data.covariate_names import covariate_label
from grisk_cli.data.models import WeightModel
from grisk_cli.data.people import Trait
from grisk_cli.errors import GriskError, UsageError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import apply_tests
from grisk_cli.genotypes.ploidy import is_male_only, sex_covariate, without_y
from grisk_cli.methods.selection import select
from grisk_cli.methods.training import Training
from grisk_cli.stats.covariates import complete_cases, covariate_basis, require_study
from grisk_cli.stats.units import unitless


@dataclass(frozen=True, eq=False)
class JointStudy:
    """Only the variants to fit, and only the people who have every covariate."""

    fileset: Fileset
    trait: Trait
    basis: np.ndarray
    additive: bool
    about: dict[str, str]

    @staticmethod
    def of(training: Training, method: str, inheritance: str) -> "JointStudy":
        """Without statistics, every variant of the fileset enters."""
        (fileset, trait), statistics, covariates = training.study, training.statistics, training.covariates
        require_study(fileset.people, trait, covariates)
        if statistics is not None:
            trait.require_same_as(statistics.trait)
            statistics.require_covariates([covariate.name for covariate in covariates], trait.binary)
        trait, fileset, about = complete_cases(trait, covariates), without_y(fileset).distinct(), {}
        if statistics is not None:
            selection = select(statistics, training.choice, fileset, clump_by_default=False, left_out=is_male_only)
            fileset, about = fileset.with_variants(np.sort(np.asarray(selection.rows))), selection.about
        elif training.choice.needs_statistics:
            raise UsageError("choosing variants by rank, frequency or clumping needs statistics; pipe in grisk assoc")
        elif tests := training.choice.filters.tests(fileset.variants):
            fileset = fileset.with_variants(apply_tests(tests, len(fileset.variants)))
        inheritance = training.inheritance or inheritance
        about = about | {"method": method, "inheritance": inheritance}
        about |= {"covariates": covariate_label([covariate.name for covariate in covariates])} if covariates else {}
        basis = covariate_basis(covariates, trait.known, unreported=sex_covariate(fileset))
        return JointStudy(fileset, trait, basis, inheritance == "additive", about)

    def model(self, weights: np.ndarray, counts: np.ndarray, **settings: object) -> WeightModel:
        """From weights and counts by copies of the first allele. Variants are ordered by the variance that they add."""
        variants, swapped = self.fileset.variants.in_allele_order()
        weights, counts = oriented(weights, swapped), oriented(counts, swapped)
        weights, shares = weights - weights[:, :1], shares_of(counts)
        if self.additive:  # exactly so, whatever the rounding
            weights[:, 2] = 2 * weights[:, 1]
        means = expectation(weights, shares)
        variances = expectation(unitless(weights - means[:, None]) ** 2, shares)
        order = np.argsort(-variances, kind="stable")[: np.count_nonzero(variances)]
        if not len(order):
            raise GriskError("no variant varies among these people, so there is nothing to fit")
        return WeightModel(
            variants=variants[order],
            frequency=allele_frequency(counts)[order],
            weights=weights[order],
            missing=means[order],
            trait=self.trait.name,
            about=self.about | {name: str(value) for name, value in settings.items()},
        )
