"""The association scan: one threaded pass that counts, filters and fits."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from grisk_cli.association.adjusted import AdjustedFits
from grisk_cli.association.counts import count_statistics, screen
from grisk_cli.association.covariates import complete_cases, covariate_basis, unexplained
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.fileset import Fileset, oriented
from grisk_cli.genotypes.parallel import ordered_map
from grisk_cli.genotypes.people import FEMALE, MALE, Trait, Variable
from grisk_cli.genotypes.variants import HAPLOID, NOT_DIPLOID, distinct_labels
from grisk_cli.kernels.count_fits import hardy_weinberg_p, log_factorials
from grisk_cli.tables.statistics import ADDITIVE, FIRTH, FROM_COUNTS, GENOTYPIC, NO_CALLS, OK, TOO_FEW, Statistics

log = logging.getLogger(__name__)
Result = TypeVar("Result")
_DIPLOID = "autosomes"


@dataclass(frozen=True)
class Filters:
    maf: float = 0  # the least minor allele frequency
    geno: float = 1  # the greatest share of missing calls
    hwe: float = 0  # the least P of the exact test, on controls


class _Stratum:
    """Who is analysed, and how, on one kind of chromosome."""

    def __init__(
        self, kind: str, fileset: Fileset, trait: Trait, covariates: Sequence[Variable], filters: Filters
    ) -> None:
        sex = fileset.people.sex
        if kind == "Y" or (kind == "X" and sex[trait.known].any()):
            trait = trait.among(sex == MALE if kind == "Y" else sex != 0)
        self.people = int(trait.known.sum())
        members = trait.classes if trait.binary else np.array([np.zeros(len(sex), bool), trait.known])
        if kind == "X" and filters.hwe:  # males have one copy
            members = np.vstack([members, members[1] & (sex == FEMALE)])
        self.groups = fileset.groups(members)
        self.fits = None
        from_counts = kind == _DIPLOID and trait.binary and not covariates
        if not from_counts and len(np.unique(trait.values[trait.known])) > 1:
            basis = covariate_basis(covariates, trait.known, report=kind == _DIPLOID)
            males, share = unexplained(1.0 * (sex[trait.known] == MALE), basis)
            if kind == "X" and share > 0.1:  # or else a covariate already gives the sex
                basis = np.vstack([basis, males])
            if self.people > len(basis) + 1:
                self.fits = AdjustedFits(fileset, trait, basis)
            elif kind == _DIPLOID:
                raise GriskError(f"{self.people} people are too few for {len(basis) - 1} covariates and a variant")


class Scan:
    def __init__(
        self,
        fileset: Fileset,
        trait: Trait,
        covariates: Sequence[Variable] = (),
        filters: Filters | None = None,
        genotypic: bool = False,
    ) -> None:
        self.fileset, self.trait = fileset, complete_cases(trait, covariates)
        self.dropped: Counter[str] = Counter()
        self._filters = filters or Filters()
        self._from_counts = trait.binary and not covariates
        self._names = FROM_COUNTS if self._from_counts else (*ADDITIVE, *GENOTYPIC) if genotypic else ADDITIVE
        self._covariates = 0 if trait.binary else len(covariates)
        self._log_factorial = log_factorials(len(fileset.people) + 2)
        present = distinct_labels(fileset.variants.chrom).to_pylist()
        kinds = [_DIPLOID, *(kind for kind in NOT_DIPLOID if kind in present)]
        self._strata = {kind: _Stratum(kind, fileset, self.trait, covariates, self._filters) for kind in kinds}

    def map(self, finish: Callable[[Statistics], Result], label: str = "Testing variants") -> Iterator[Result]:
        """`finish` of each run of variants' statistics, in file order. It too runs in the threads."""

        def run(task: slice) -> tuple[Result, Counter[str]]:
            statistics, dropped = self._run(task)
            return finish(statistics), dropped

        tasks = self.fileset.tasks(len(self.fileset.variants), 64 if self._from_counts else 8) or [slice(0, 0)]
        for result, dropped in ordered_map(run, tasks, label):
            self.dropped += dropped
            yield result

    def _run(self, task: slice) -> tuple[Statistics, Counter[str]]:
        variants, swapped = self.fileset.variants[task].in_allele_order()
        columns = {name: np.full(len(variants), np.nan) for name in self._names}
        fit, kept, dropped = np.zeros(len(variants), np.uint8), np.zeros(len(variants), bool), Counter[str]()
        for kind, stratum in self._strata.items():
            here = np.flatnonzero(~variants.on(*NOT_DIPLOID) if kind == _DIPLOID else variants.on(kind))
            numbers = here + task.start
            block = self.fileset.read(numbers) if stratum.fits else None
            counts = self.fileset.count(numbers, stratum.groups) if block is None else stratum.groups.count(block)
            kept[here] = self._passes(kind, stratum.people, counts, dropped)
            counts = np.ascontiguousarray(counts[:, :2])
            counts_of_a1 = oriented(counts, swapped[here])
            outcome, values = screen(counts_of_a1, self.trait.binary)
            if stratum.fits and block is not None:
                outcome[~kept[here]] = NO_CALLS  # not worth a fit
                values |= self._adjusted(kind, stratum.fits, block, counts, outcome, swapped[here])
            elif kind == _DIPLOID:
                values |= count_statistics(counts_of_a1, outcome, self._log_factorial)
            else:
                outcome[outcome == OK] = TOO_FEW
            fit[here] = outcome
            for name, column in values.items():
                columns[name][slice(None) if len(here) == len(variants) else here] = column
        statistics = Statistics(variants, columns, fit, self.trait.name, self._covariates)
        return statistics if kept.all() else statistics[kept], dropped

    def _passes(self, kind: str, people: int, counts: np.ndarray, dropped: Counter[str]) -> np.ndarray:
        filters, kept = self._filters, np.ones(len(counts), bool)
        if filters == Filters():
            return kept
        pooled = counts[:, 0] + counts[:, 1]
        called, minor = pooled.sum(axis=1), pooled[:, 1] + 2 * np.minimum(pooled[:, 0], pooled[:, 2])
        tests = {
            "--geno": (people - called) / max(people, 1) <= filters.geno,
            "--maf": minor / np.maximum(2 * called, 1) >= filters.maf,
        }
        if filters.hwe and kind not in HAPLOID:
            tests["--hwe"] = hardy_weinberg_p(np.ascontiguousarray(counts[:, -1]), self._log_factorial) >= filters.hwe
        for name, test in tests.items():
            dropped[name] += int((kept & ~test).sum())
            kept &= test
        return kept

    def _adjusted(
        self, kind: str, fits: AdjustedFits, block: np.ndarray, counts: np.ndarray, fit: np.ndarray, swapped: np.ndarray
    ) -> dict[str, np.ndarray]:
        beta, error, evidence = fits.additive(block, counts, fit)
        unit = 2 if kind in HAPLOID else 1  # the calls count 0, 0.5 and 1
        values = {
            "BETA": np.where(swapped, -beta, beta) * unit,
            "SE": error * unit,
            "P": evidence,
            "NEG_LOG10_P": evidence,
        }
        if kind == _DIPLOID and GENOTYPIC[0] in self._names:
            results = np.full((len(block), len(GENOTYPIC)), np.nan)
            for row in np.flatnonzero(fit <= FIRTH):
                results[row] = fits.genotypic(block[row], swapped[row])
            values |= dict(zip(GENOTYPIC, results.T, strict=True))
        return values


def associate(
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    filters: Filters | None = None,
    genotypic: bool = False,
) -> Statistics:
    """The whole statistics table, in memory."""
    return Statistics.join(Scan(fileset, trait, covariates, filters, genotypic).map(lambda part: part))
