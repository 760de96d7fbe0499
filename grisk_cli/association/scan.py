"""The association scan: one threaded pass that counts, filters and fits."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from grisk_cli.association.adjusted import AdjustedFits
from grisk_cli.association.counts import count_statistics, screen
from grisk_cli.association.strata import Stratum, StratumRows
from grisk_cli.data.copies import oriented
from grisk_cli.data.covariate_names import covariate_label
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.statistics import (
    ADDITIVE,
    FIRTH,
    FROM_COUNTS,
    GENOTYPIC,
    MONOMORPHIC,
    NO_CALLS,
    OK,
    TOO_FEW,
    Statistics,
)
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.imputation import dosage_variance, quality, require_measurable
from grisk_cli.genotypes.overlap import fingerprint_of
from grisk_cli.genotypes.ploidy import AUTOSOMAL, Ploidy, ploidies_of
from grisk_cli.kernels.count_fits import hardy_weinberg_p, log_factorials
from grisk_cli.population.adjusting import with_ancestry
from grisk_cli.rules import check_fields, checked
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.stats.covariates import complete_cases, require_study

log = logging.getLogger(__name__)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Filters:
    maf: float = 0  # the least minor allele frequency
    geno: float = 1  # the greatest share of missing calls
    hwe: float = 0  # the least P of the exact test, on controls
    min_info: float | None = None  # the least imputation quality

    def __post_init__(self) -> None:
        check_fields(self)


_NO_FILTERS = Filters()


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
        self._names: tuple[str, ...] = (
            FROM_COUNTS if self._from_counts else (*ADDITIVE, *GENOTYPIC) if genotypic else ADDITIVE
        )
        self._names += ("INFO",) * fileset.has_dosages
        if self._filters.min_info is not None:
            require_measurable(fileset)
        self._covariates = covariate_label([covariate.name for covariate in covariates])
        self._trained_on = fingerprint_of(fileset, self.trait)
        self._log_factorial = log_factorials(len(fileset.people) + 2)
        ploidies = ploidies_of(fileset.variants)
        self._strata = {
            ploidy: Stratum(ploidy, fileset, self.trait, covariates, self._filters.hwe > 0) for ploidy in ploidies
        }

    def map(self, finish: Callable[[Statistics], Result], label: str = "Testing variants") -> Iterator[Result]:
        """`finish` of each run of variants' statistics, in file order. It too runs in the threads."""

        def run(task: slice) -> tuple[Result, Counter[str]]:
            statistics, dropped = self._run(task)
            return finish(statistics), dropped

        tasks = self.fileset.tasks(
            len(self.fileset.variants), 64 if self._from_counts and not self.fileset.is_imputed else 8
        ) or [slice(0, 0)]
        for result, dropped in ordered_map(run, tasks, label):
            self.dropped += dropped
            yield result

    def report(self, kept: int, may_be_empty: bool = False) -> None:
        """After `map`: what the filters dropped."""
        for reason, count in self.dropped.items():
            log.info(f"dropped {counted(count, 'variant')} ({reason})")
        if not kept and not may_be_empty:
            info = "" if self._filters.min_info is None else f", {option('min_info')}"
            raise GriskError(f"no variant is left after {option('maf')}, {option('geno')}{info} and {option('hwe')}")

    def whole(self) -> Statistics:
        """The table, in memory."""
        statistics = Statistics.join(self.map(lambda part: part))
        self.report(len(statistics))
        return statistics

    def passing(self) -> Fileset:
        """The fileset with only the variants that pass the filters. Nothing is fitted."""

        def run(task: slice) -> tuple[np.ndarray, Counter[str]]:
            kept, dropped = np.ones(task.stop - task.start, bool), Counter[str]()
            for ploidy, here, rows in self._read(task):
                kept[here] = self._passes(ploidy, rows, dropped)
            return kept, dropped

        parts, drops = zip(*ordered_map(run, self.fileset.tasks(len(self.fileset.variants), 8)), strict=True)
        self.dropped += sum(drops, Counter[str]())
        self.report(int((kept := np.concatenate(parts)).sum()))
        return self.fileset.with_variants(np.flatnonzero(kept))

    def _read(self, task: slice) -> Iterator[tuple[Ploidy, np.ndarray, StratumRows]]:
        """Each kind of chromosome, the places of its variants in the task, and their genotypes."""
        for ploidy, stratum in self._strata.items():
            here = np.flatnonzero(ploidy.holds(self.fileset.variants[task]))
            yield (
                ploidy,
                here,
                StratumRows.of(self.fileset, here + task.start, stratum, self._filters.min_info is not None),
            )

    def _run(self, task: slice) -> tuple[Statistics, Counter[str]]:
        variants, swapped = self.fileset.variants[task].in_allele_order()
        columns = {name: np.full(len(variants), np.nan) for name in self._names}
        status, kept, dropped = np.zeros(len(variants), np.uint8), np.zeros(len(variants), bool), Counter[str]()
        for ploidy, here, rows in self._read(task):
            kept[here] = self._passes(ploidy, rows, dropped)
            status[here], values = self._fit(ploidy, rows, kept[here], swapped[here])
            for name, column in values.items():
                columns[name][slice(None) if len(here) == len(variants) else here] = column
        statistics = Statistics(
            variants, columns, status, self.trait.name, self._covariates, trained_on=self._trained_on
        )
        return statistics if kept.all() else statistics[kept], dropped

    def _fit(
        self, ploidy: Ploidy, rows: StratumRows, kept: np.ndarray, swapped: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each variant's status and columns. One whose dosages are all whole gets exactly what its calls would."""
        stratum, counts = self._strata[ploidy], oriented(rows.expected[:, :2], swapped)
        status, values = screen(counts, self.trait.binary)
        todo = kept
        if rows.dosages is not None and rows.tallies is not None:
            status[(status != NO_CALLS) & (dosage_variance(rows.tallies) < 1e-12)] = MONOMORPHIC
            values["INFO"] = quality(rows.tallies, stratum.haploid_share)
            if stratum.from_counts:
                todo = kept & (rows.tallies[:, 3] != rows.tallies[:, 1] + 4 * rows.tallies[:, 2])
        of_dosages = np.where(todo, status, NO_CALLS).astype(np.uint8)  # the others are not worth a fit
        if stratum.from_counts:
            if rows.dosages is not None:
                self.fileset.note_rounding()
                status = screen(counts := oriented(rows.counts[:, :2], swapped), True)[0]
            values |= count_statistics(counts, status, self._log_factorial)
        if stratum.fits:
            fitted = self._adjusted(ploidy, stratum.fits, rows, of_dosages, swapped)
            values |= {name: np.where(todo, column, values.get(name, np.nan)) for name, column in fitted.items()}
            return np.where(todo, of_dosages, status), values
        if not stratum.from_counts:
            status[status == OK] = TOO_FEW
        return status, values

    def _passes(self, ploidy: Ploidy, rows: StratumRows, dropped: Counter[str]) -> np.ndarray:
        filters, stratum, kept = self._filters, self._strata[ploidy], np.ones(len(rows.counts), bool)
        if filters == _NO_FILTERS:
            return kept
        pooled = rows.expected[:, 0] + rows.expected[:, 1]
        called, minor = pooled.sum(axis=1), pooled[:, 1] + 2 * np.minimum(pooled[:, 0], pooled[:, 2])
        tests = {
            option("geno"): (stratum.people - called) / max(stratum.people, 1) <= filters.geno,
            option("maf"): minor / np.maximum(2 * called, 1) >= filters.maf,
        }
        if filters.min_info is not None and rows.tallies is not None:
            tests[option("min_info")] = quality(rows.tallies, stratum.haploid_share) >= filters.min_info
        if filters.hwe and not ploidy.haploid:
            self.fileset.note_rounding()
            tests[option("hwe")] = (
                hardy_weinberg_p(np.ascontiguousarray(rows.counts[:, -1]), self._log_factorial) >= filters.hwe
            )
        for name, test in tests.items():
            dropped[name] += int((kept & ~test).sum())
            kept &= test
        return kept

    def _adjusted(
        self,
        ploidy: Ploidy,
        fits: AdjustedFits,
        rows: StratumRows,
        status: np.ndarray,
        swapped: np.ndarray,
    ) -> dict[str, np.ndarray]:
        block = rows.block
        assert block is not None
        beta, error, evidence = fits.additive(block, rows.dosages, rows.expected[:, :2], status)
        unit = 1 / ploidy.copies_per_step
        values = {
            "BETA": np.where(swapped, -beta, beta) * unit,
            "SE": error * unit,
            "P": evidence,
            "NEG_LOG10_P": evidence,
        }
        if ploidy == AUTOSOMAL and GENOTYPIC[0] in self._names and not self._from_counts:
            self.fileset.note_rounding()
            values |= dict(
                zip(GENOTYPIC, fits.genotypic(block, rows.counts[:, :2], status <= FIRTH, swapped), strict=True)
            )
        return values


def associate(
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    filters: Filters | None = None,
    genotypic: bool = False,
    pcs: int | None = None,
) -> Statistics:
    """The whole statistics table, in memory."""
    return Scan(fileset, trait, with_ancestry(fileset, trait, covariates, pcs, scans=True), filters, genotypic).whole()
