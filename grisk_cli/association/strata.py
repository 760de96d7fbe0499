"""One kind of chromosome in a scan: who is analysed on it, and the genotypes of some of its variants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grisk_cli.association.adjusted import AdjustedFits
from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.fileset import Fileset, rounded
from grisk_cli.genotypes.ploidy import AUTOSOMAL, Ploidy
from grisk_cli.stats.covariates import covariate_basis


class Stratum:
    """Who is analysed, and how, on one kind of chromosome."""

    def __init__(
        self, ploidy: Ploidy, fileset: Fileset, trait: Trait, covariates: Sequence[Variable], tests_hwe: bool
    ) -> None:
        trait, autosomal = ploidy.analysed(fileset.people, trait), ploidy == AUTOSOMAL
        self.people, self.haploid_share = int(trait.known.sum()), ploidy.haploid_share(fileset.people.sex[trait.known])
        members = trait.classes if trait.binary else np.array([np.zeros_like(trait.known), trait.known])
        if tests_hwe and (tested := ploidy.hardy_weinberg_people(fileset.people)) is not None:
            members = np.vstack([members, members[1] & tested])
        self.subsets = fileset.subsets(members)
        self.fits = None
        self.from_counts = autosomal and trait.binary and not covariates
        if (fileset.has_dosages or not self.from_counts) and len(np.unique(trait.values[trait.known])) > 1:
            basis = covariate_basis(covariates, trait.known, report=autosomal)
            basis = ploidy.with_sex(basis, fileset.people.sex[trait.known])
            if self.people > len(basis) + 1:
                self.fits = AdjustedFits(fileset, trait, basis)
            elif autosomal and not self.from_counts:
                raise GriskError(f"{self.people} people are too few for {len(basis) - 1} covariates and a variant")


@dataclass(frozen=True, eq=False)
class StratumRows:
    """Some variants of one stratum, as far as its work needs them. Counts are (variants, subsets, 3)."""

    counts: np.ndarray  # of the nearest genotypes
    expected: np.ndarray  # with each dosage shared between its two
    block: np.ndarray | None = None
    dosages: np.ndarray | None = None
    tallies: np.ndarray | None = None  # (variants, 4) over everyone analysed, from the files' dosages

    @staticmethod
    def of(fileset: Fileset, numbers: np.ndarray, stratum: Stratum, measured: bool) -> "StratumRows":
        """`measured` asks for the tallies even of dosages that the user has had rounded."""
        subsets = stratum.subsets
        if not (fileset.has_dosages or measured):
            block = fileset.read(numbers) if stratum.fits else None
            counts = fileset.count(numbers, subsets) if block is None else subsets.count(block)
            return StratumRows(counts, counts, block)
        block, tallies = rounded(dosages := fileset.dosages(numbers)), subsets.tally(dosages)
        counts, pooled = subsets.count(block), tallies[:, 0] + tallies[:, 1]
        if fileset.has_dosages:
            return StratumRows(counts, tallies[..., :3], block, dosages, pooled)
        return StratumRows(counts, counts, block, None, pooled)
