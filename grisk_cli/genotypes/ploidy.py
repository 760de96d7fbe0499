"""Every rule for X, Y and MT. They follow PLINK 2's; the pseudo-autosomal XY is an autosome."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.chromosomes import distinct_labels
from grisk_cli.data.people import FEMALE, MALE, People, Trait, Variable
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import apply_tests
from grisk_cli.stats.covariates import unexplained

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ploidy:
    """A kind of chromosome. Every call is stored as 0, 1 or 2, and a male's one X counts as two."""

    chromosome: str | None = None  # None for the autosomes
    haploid: bool = False  # the calls count 0, 0.5 and 1
    males_only: bool = False
    differs_by_sex: bool = False  # sex is a covariate, and only females can be in Hardy-Weinberg proportions

    def holds(self, variants: Variants) -> np.ndarray:
        return variants.on(self.chromosome) if self.chromosome else is_autosomal(variants)

    @property
    def copies_per_step(self) -> float:
        """Between one call and the next."""
        return 0.5 if self.haploid else 1.0

    def analysed(self, people: People, trait: Trait) -> Trait:
        """On X people of unknown sex are left out, unless everyone's is unknown."""
        if self.males_only:
            return trait.among(has_y(people))
        return trait.among(people.sex != 0) if self.differs_by_sex and people.sex[trait.known].any() else trait

    def carriers(self, people: People) -> np.ndarray:
        return has_y(people) if self.males_only else np.ones(len(people), bool)

    def haploid_share(self, sex: np.ndarray) -> float:
        return float((sex == MALE).sum() / max(len(sex), 1)) if self.differs_by_sex else float(self.haploid)

    def hardy_weinberg_people(self, people: People) -> np.ndarray | None:
        """Those whom the test is limited to, if it is."""
        return people.sex == FEMALE if self.differs_by_sex else None

    def with_sex(self, basis: np.ndarray, sex: np.ndarray) -> np.ndarray:
        """A basis of covariates, with being male added where it matters and no covariate already gives it."""
        if not self.differs_by_sex:
            return basis
        males, share = unexplained(1.0 * (sex == MALE), basis)
        return np.vstack([basis, males]) if share > 0.1 else basis


AUTOSOMAL = Ploidy()
_OTHERS = (
    Ploidy("X", differs_by_sex=True),
    Ploidy("Y", haploid=True, males_only=True),
    Ploidy("MT", haploid=True),
)


def _on(variants: Variants, rule: str) -> np.ndarray:
    """The variants whose ploidy has this field set."""
    return variants.on(*(str(ploidy.chromosome) for ploidy in _OTHERS if getattr(ploidy, rule)))


def ploidies_of(variants: Variants) -> list[Ploidy]:
    """The autosomes', and any others that are present."""
    present = distinct_labels(variants.chrom).to_pylist()
    return [AUTOSOMAL, *(ploidy for ploidy in _OTHERS if ploidy.chromosome in present)]


def is_autosomal(variants: Variants) -> np.ndarray:
    """Only these have three genotypes that mean the same in everyone, and so counts and modes of inheritance."""
    return ~_on(variants, "chromosome")


def is_haploid(variants: Variants) -> np.ndarray:
    return _on(variants, "haploid")


def is_male_only(variants: Variants) -> np.ndarray:
    return _on(variants, "males_only")


def has_y(people: People) -> np.ndarray:
    return people.sex == MALE


def copies_per_step(variants: Variants) -> np.ndarray:
    """(variants, 1): how many copies lie between one call and the next."""
    return np.where(is_haploid(variants), 0.5, 1.0)[:, None]


def sex_covariate(fileset: Fileset) -> Sequence[Variable]:
    """For a fit of all of a fileset's variants at once: sex, if any of them differs by it."""
    needed = _on(fileset.variants, "differs_by_sex").any()
    return [Variable("sex", fileset.people.sex, ("0", "1", "2"))] if needed else []


def without_y(fileset: Fileset) -> Fileset:
    """For joint fits, which need calls from everyone."""
    on_y = is_male_only(fileset.variants)
    return fileset.with_variants(apply_tests({"joint fits leave out Y": ~on_y}, len(on_y))) if on_y.any() else fileset


def without_sex_chromosomes(fileset: Fileset) -> Fileset:
    """For methods that adjust for nothing, in which X, Y and MT would stand in for sex."""
    wanted = is_autosomal(fileset.variants)
    if not wanted.any():
        raise GriskError(
            f"every variant is on X, Y or MT, which this method leaves out unless {option('chromosomes')} names them"
        )
    if wanted.all():
        return fileset
    log.info(
        f"dropped {counted((~wanted).sum(), 'variant')} (X, Y and MT; "
        f"name them with {option('chromosomes')} to use them)"
    )
    return fileset.with_variants(np.flatnonzero(wanted))
