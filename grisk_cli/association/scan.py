"""The association scan: one threaded pass that counts, filters and fits."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from grisk_cli.association.adjusted import AdjustedFits
from grisk_cli.association.counts import count_statistics, screen
from grisk_cli.data.copies import oriented
from grisk_cli.data.covariate_names import covariate_label
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.statistics import ADDITIVE, FIRTH, FROM_COUNTS, GENOTYPIC, NO_CALLS, OK, TOO_FEW, Statistics
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.overlap import fingerprint_of
from grisk_cli.genotypes.ploidy import AUTOSOMAL, Ploidy, ploidies_of
from grisk_cli.kernels.count_fits import hardy_weinberg_p, log_factorials
from grisk_cli.rules import check_fields, checked
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.stats.covariates import complete_cases, covariate_basis, require_study

log = logging.getLogger(__name__)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Filters:
    maf: float = 0  # the least minor allele frequency
    geno: float = 1  # the greatest share of missing calls
    hwe: float = 0  # the least P of the exact test, on controls

    def __post_init__(self) -> None:
        check_fields(self)


_NO_FILTERS = Filters()


class _Stratum:
    """Who is analysed, and how, on one kind of chromosome."""

    def __init__(
        self, ploidy: Ploidy, fileset: Fileset, trait: Trait, covariates: Sequence[Variable], filters: Filters
    ) -> None:
        trait, autosomal = ploidy.analysed(fileset.people, trait), ploidy == AUTOSOMAL
        self.people = int(trait.known.sum())
        members = trait.classes if trait.binary else np.array([np.zeros_like(trait.known), trait.known])
        if filters.hwe and (tested := ploidy.hardy_weinberg_people(fileset.people)) is not None:
            members = np.vstack([members, members[1] & tested])
        self.subsets = fileset.subsets(members)
        self.fits = None
        from_counts = autosomal and trait.binary and not covariates
        if not from_counts and len(np.unique(trait.values[trait.known])) > 1:
            basis = covariate_basis(covariates, trait.known, report=autosomal)
            basis = ploidy.with_sex(basis, fileset.people.sex[trait.known])
            if self.people > len(basis) + 1:
                self.fits = AdjustedFits(fileset, trait, basis)
            elif autosomal:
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
        require_study(fileset.people, trait, covariates)
        genotypic = checked("genotypic", genotypic)
        self.fileset, self.trait = fileset, complete_cases(trait, covariates)
        self.dropped: Counter[str] = Counter()
        self._filters = filters or _NO_FILTERS
        self._from_counts = trait.binary and not covariates
        self._names = FROM_COUNTS if self._from_counts else (*ADDITIVE, *GENOTYPIC) if genotypic else ADDITIVE
        self._covariates = covariate_label([covariate.name for covariate in covariates])
        self._trained_on = fingerprint_of(fileset, self.trait)
        self._log_factorial = log_factorials(len(fileset.people) + 2)
        ploidies = ploidies_of(fileset.variants)
        self._strata = {ploidy: _Stratum(ploidy, fileset, self.trait, covariates, self._filters) for ploidy in ploidies}

    def map(self, finish: Callable[[Statistics], Result], label: str = "Testing variants") -> Iterator[Result]:
        """`finish` of each run of variants' statistics, in file order. It too runs in the threads."""

        def run(task: slice) -> tuple[Result, Counter[str]]:
            statistics, dropped = self._run(task)
            return finish(statistics), dropped

        tasks = self.fileset.tasks(len(self.fileset.variants), 64 if self._from_counts else 8) or [slice(0, 0)]
        for result, dropped in ordered_map(run, tasks, label):
            self.dropped += dropped
            yield result

    def report(self, kept: int, may_be_empty: bool = False) -> None:
        """After `map`: what the filters dropped."""
        for reason, count in self.dropped.items():
            log.info(f"dropped {counted(count, 'variant')} ({reason})")
        if not kept and not may_be_empty:
            raise GriskError(f"no variant is left after {option('maf')}, {option('geno')} and {option('hwe')}")

    def passing(self) -> Fileset:
        """The fileset with only the variants that pass the filters. Nothing is fitted."""
        kept = np.ones(len(self.fileset.variants), bool)
        for ploidy, stratum in self._strata.items():
            rows = np.flatnonzero(ploidy.holds(self.fileset.variants))
            kept[rows] = self._passes(ploidy, stratum.people, self.fileset.count(rows, stratum.subsets), self.dropped)
        self.report(int(kept.sum()))
        return self.fileset.with_variants(np.flatnonzero(kept))

    def _run(self, task: slice) -> tuple[Statistics, Counter[str]]:
        variants, swapped = self.fileset.variants[task].in_allele_order()
        columns = {name: np.full(len(variants), np.nan) for name in self._names}
        status, kept, dropped = np.zeros(len(variants), np.uint8), np.zeros(len(variants), bool), Counter[str]()
        for ploidy, stratum in self._strata.items():
            here = np.flatnonzero(ploidy.holds(variants))
            numbers = here + task.start
            block = self.fileset.read(numbers) if stratum.fits else None
            counts = self.fileset.count(numbers, stratum.subsets) if block is None else stratum.subsets.count(block)
            kept[here] = self._passes(ploidy, stratum.people, counts, dropped)
            counts = np.ascontiguousarray(counts[:, :2])
            counts_of_a1 = oriented(counts, swapped[here])
            outcome, values = screen(counts_of_a1, self.trait.binary)
            if stratum.fits and block is not None:
                outcome[~kept[here]] = NO_CALLS  # not worth a fit
                values |= self._adjusted(ploidy, stratum.fits, block, counts, outcome, swapped[here])
            elif ploidy == AUTOSOMAL:
                values |= count_statistics(counts_of_a1, outcome, self._log_factorial)
            else:
                outcome[outcome == OK] = TOO_FEW
            status[here] = outcome
            for name, column in values.items():
                columns[name][slice(None) if len(here) == len(variants) else here] = column
        statistics = Statistics(
            variants, columns, status, self.trait.name, self._covariates, trained_on=self._trained_on
        )
        return statistics if kept.all() else statistics[kept], dropped

    def _passes(self, ploidy: Ploidy, people: int, counts: np.ndarray, dropped: Counter[str]) -> np.ndarray:
        filters, kept = self._filters, np.ones(len(counts), bool)
        if filters == _NO_FILTERS:
            return kept
        pooled = counts[:, 0] + counts[:, 1]
        called, minor = pooled.sum(axis=1), pooled[:, 1] + 2 * np.minimum(pooled[:, 0], pooled[:, 2])
        tests = {
            option("geno"): (people - called) / max(people, 1) <= filters.geno,
            option("maf"): minor / np.maximum(2 * called, 1) >= filters.maf,
        }
        if filters.hwe and not ploidy.haploid:
            tests[option("hwe")] = (
                hardy_weinberg_p(np.ascontiguousarray(counts[:, -1]), self._log_factorial) >= filters.hwe
            )
        for name, test in tests.items():
            dropped[name] += int((kept & ~test).sum())
            kept &= test
        return kept

    def _adjusted(
        self,
        ploidy: Ploidy,
        fits: AdjustedFits,
        block: np.ndarray,
        counts: np.ndarray,
        status: np.ndarray,
        swapped: np.ndarray,
    ) -> dict[str, np.ndarray]:
        beta, error, evidence = fits.additive(block, counts, status)
        unit = 1 / ploidy.copies_per_step
        values = {
            "BETA": np.where(swapped, -beta, beta) * unit,
            "SE": error * unit,
            "P": evidence,
            "NEG_LOG10_P": evidence,
        }
        if ploidy == AUTOSOMAL and GENOTYPIC[0] in self._names:
            results = np.full((len(block), len(GENOTYPIC)), np.nan)
            for row in np.flatnonzero(status <= FIRTH):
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
    scan = Scan(fileset, trait, covariates, filters, genotypic)
    statistics = Statistics.join(scan.map(lambda part: part))
    scan.report(len(statistics))
    return statistics
