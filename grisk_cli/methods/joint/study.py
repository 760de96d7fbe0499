"""What the fits on genotypes share: their variants, people and covariates, and the model that they end in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grisk_cli.association.scan import Scan
from grisk_cli.data.covariate_names import covariate_label
from grisk_cli.data.fingerprint import Fingerprint
from grisk_cli.data.models import WeightModel
from grisk_cli.data.people import Trait
from grisk_cli.errors import NoVariantError, UsageError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import apply_tests
from grisk_cli.genotypes.imputation import only_well_imputed
from grisk_cli.genotypes.overlap import Roster, fingerprint_of
from grisk_cli.genotypes.ploidy import is_male_only, sex_covariate, without_y
from grisk_cli.methods.fitted import fitted_model
from grisk_cli.methods.selection import select
from grisk_cli.methods.training import Training
from grisk_cli.runtime.notes import quietly
from grisk_cli.stats.covariates import complete_cases, covariate_basis, require_study


@dataclass(frozen=True, eq=False)
class JointStudy:
    """Only the variants to fit, and only the people who have every covariate."""

    fileset: Fileset
    trait: Trait
    basis: np.ndarray
    additive: bool
    about: dict[str, str]
    trained_on: tuple[Fingerprint, ...]
    offered: np.ndarray  # (choices, variants): those chosen on everyone, and then without each of `held_sets`

    @staticmethod
    def of(training: Training, method: str, inheritance: str, held_sets: Iterable[np.ndarray] = ()) -> "JointStudy":
        """Without statistics, every variant of the fileset enters."""
        (fileset, trait), statistics, covariates = training.study, training.statistics, training.covariates
        require_study(fileset.people, trait, covariates)
        if statistics is not None:
            trait.require_same_as(statistics.trait)
            statistics.require_covariates([covariate.name for covariate in covariates], trait.binary)
        trait, fileset, about = complete_cases(trait, covariates), without_y(fileset).distinct(), {}
        if statistics is not None:
            selection = select(statistics, training.choice, fileset, clump_by_default=False, left_out=is_male_only)
            choices = [np.asarray(selection.rows), *_choices_without(training, fileset, trait, held_sets)]
            about = selection.about
            rows = np.unique(np.concatenate(choices))
            fileset, offered = fileset.with_variants(rows), np.array([np.isin(rows, chosen) for chosen in choices])
        elif training.choice.needs_statistics_for(fileset):
            raise UsageError("choosing variants by rank, frequency or clumping needs statistics; pipe in grisk assoc")
        elif tests := training.choice.filters.tests(fileset.variants):
            fileset = fileset.with_variants(apply_tests(tests, len(fileset.variants)))
        if statistics is None:
            fileset = only_well_imputed(fileset, training.choice.min_info)
            offered = np.ones((1, len(fileset.variants)), bool)
        inheritance = training.inheritance or inheritance
        about = about | {"method": method, "inheritance": inheritance}
        about |= {"covariates": covariate_label([covariate.name for covariate in covariates])} if covariates else {}
        basis = covariate_basis(covariates, trait.known, unreported=sex_covariate(fileset))
        trained_on = dict.fromkeys([*(statistics.trained_on if statistics else ()), *fingerprint_of(fileset, trait)])
        return JointStudy(fileset, trait, basis, inheritance == "additive", about, tuple(trained_on), offered)

    def model(self, weights: np.ndarray, counts: np.ndarray, **settings: object) -> WeightModel:
        about = self.about | {name: str(value) for name, value in settings.items()}
        model = fitted_model(self.fileset.variants, weights, counts, self.additive)
        return replace(model, trait=self.trait.name, trained_on=self.trained_on, about=about)


def _choices_without(training: Training, fileset: Fileset, trait: Trait, held_sets: Iterable[np.ndarray]) -> list[Any]:
    """Where these people's traits chose the variants, each fold must choose again without its own."""
    statistics, choice = training.scan, training.choice
    if (
        statistics.trait is None
        or not (choice.top or choice.max_p or choice.clump)
        or not (held_sets := list(held_sets))
    ):
        return []
    roster = Roster(fileset)
    ours = [one for one in statistics.trained_on if one.fileset == roster.digest]
    if ours and not any(roster.shares(one, trait.known)[0] for one in ours):
        return []
    covariates, choices = () if statistics.has_counts else training.covariates, []
    with quietly():
        for held in held_sets:
            scan = Scan(fileset, trait.among(~held), covariates).whole()
            try:
                choices.append(select(scan, replace(choice, min_match=0), fileset, clump_by_default=False).rows)
            except NoVariantError:
                choices.append(np.empty(0, int))
    return choices
