"""Imputation quality, as in MaCH and PLINK 2: the dosages' variance over that of genotypes of their frequency."""

import numpy as np

from grisk_cli.data.copies import allele_frequency
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import apply_tests
from grisk_cli.genotypes.matching import LEAST_PEOPLE
from grisk_cli.genotypes.ploidy import ploidies_of


def dosage_variance(tallies: np.ndarray) -> np.ndarray:
    """From (variants, 4) tallies; NaN without calls."""
    with np.errstate(invalid="ignore"):
        return tallies[:, 3] / tallies[:, :3].sum(axis=1) - (2 * allele_frequency(tallies)) ** 2


def quality(tallies: np.ndarray, haploid_share: float) -> np.ndarray:
    """NaN where only one allele is seen. One copy that counts as two has twice the variance."""
    frequency = allele_frequency(tallies)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.maximum(dosage_variance(tallies), 0) / (2 * frequency * (1 - frequency) * (1 + haploid_share))


def require_measurable(fileset: Fileset) -> None:
    if not fileset.is_imputed:
        raise GriskError(f"{option('min_info')} needs dosages, and {fileset.name} has only hard calls")
    if len(fileset.people) < LEAST_PEOPLE:
        raise GriskError(
            f"{counted(len(fileset.people), 'person')} cannot show a variant's imputation quality; "
            f"in place of {option('min_info')}, give the poor variants to {option('exclude')}"
        )


def well_imputed(fileset: Fileset, rows: np.ndarray, least: float) -> np.ndarray:
    """Which of these variants have at least this quality among all the fileset's people."""
    require_measurable(fileset)
    variants, passed = fileset.variants[rows], np.zeros(len(rows), bool)
    for ploidy in ploidies_of(variants):
        here, people = ploidy.holds(variants), ploidy.carriers(fileset.people)
        tallies = fileset.tally(rows[here], fileset.subsets(people[None]))[:, 0]
        passed[here] = quality(tallies, ploidy.haploid_share(fileset.people.sex[people])) >= least
    return passed


def only_well_imputed(fileset: Fileset, least: float | None) -> Fileset:
    if least is None:
        return fileset
    passed = well_imputed(fileset, np.arange(len(fileset.variants)), least)
    return fileset.with_variants(apply_tests({option("min_info"): passed}, len(passed)))
