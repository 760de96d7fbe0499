"""Choosing a model's variants: filter, rank, clump, and take the best."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.statistics import Statistics
from grisk_cli.data.variants import IMPLIED, Variants
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import apply_tests
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.kernels.formulas import normal_neg_log10_p
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.sites import PanelSites, Sites

log = logging.getLogger(__name__)
LeftOut = Callable[[Variants], np.ndarray]


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen variants, best first."""

    statistics: Statistics
    about: dict[str, str]
    frequency: np.ndarray  # of A1: the statistics' own, or else the fileset's
    rows: np.ndarray | None = None  # their numbers in the fileset, if there is one
    swapped: np.ndarray | None = None  # whether A1 is its second allele


def _evidence(statistics: Statistics, rank_by: str) -> np.ndarray:
    """What to rank by. A P that is absent, or was written as 0, follows from the effect and its error."""
    if rank_by == "bf":
        if "LOG10_BF" not in statistics.columns:
            raise GriskError(
                f"{option('rank_by', 'bf')} needs counts, which only grisk assoc without covariates writes; "
                f"use {option('rank_by', 'p')}"
            )
        return statistics.columns["LOG10_BF"]
    evidence, beta, error = (statistics.columns[name] for name in ("NEG_LOG10_P", "BETA", "SE"))
    if len(lacking := np.flatnonzero(~np.isfinite(evidence) & (error > 0) & np.isfinite(beta))):
        evidence = evidence.copy()
        evidence[lacking] = [normal_neg_log10_p(z) for z in (beta[lacking] / error[lacking]).tolist()]
    return evidence


def _tests(statistics: Statistics, choice: Choice, evidence: np.ndarray) -> dict[str, np.ndarray]:
    columns, tests = statistics.columns, {"no fit": statistics.fitted}
    if statistics.trait is not None and len(references := statistics.variants.references()):
        tests[IMPLIED] = ~np.isin(np.arange(len(statistics)), references)
    if choice.rank_by == "bf":
        tests[f"{option('rank_by', 'bf')} leaves out X, Y and MT"] = is_autosomal(statistics.variants)
    if choice.top is not None or choice.max_p is not None:
        tests["no P value"] = ~np.isnan(evidence)
    if choice.min_info is not None:
        if "INFO" not in columns:
            raise GriskError(
                f"{option('min_info')} needs an INFO column, and the statistics have none; "
                f"name it with {option('columns', 'INFO=NAME')}"
            )
        tests[option("min_info")] = columns["INFO"] >= choice.min_info
    if choice.max_p is not None:
        tests[option("max_p")] = _evidence(statistics, "p") >= -np.log10(choice.max_p)
    return tests


def candidates(
    choice: Choice, sites: Sites, left_out: LeftOut | None, evidence: np.ndarray | None = None
) -> np.ndarray:
    """The rows that pass every filter. Only a choice by rank or P needs `evidence`."""
    statistics = sites.statistics
    evidence = statistics.columns["NEG_LOG10_P"] if evidence is None else evidence
    filters, own = sites.passing(choice.filters), _tests(statistics, choice, evidence)
    if sites.tests:
        unwanted = [~left_out(statistics.variants)] if left_out else []
        wanted = np.flatnonzero(np.logical_and.reduce([*filters.values(), *own.values(), *unwanted]))
        if choice.maf:
            wanted = wanted[~(np.abs(statistics.columns["A1_FREQ"][wanted] - 0.5) > 0.5 - choice.maf)]
        best = wanted if choice.top is None else next(_rankings(wanted, evidence, choice.top))[: choice.top]
        sites.require_coverage(best, choice.min_match)
    if "Z" in statistics.columns:
        own["no frequency or sample size to turn Z into an effect"] = np.isfinite(statistics.columns["BETA"])
        if not sites.tests and np.isnan(statistics.columns["BETA"]).all():
            raise GriskError(
                f"an effect follows from Z only with the allele's frequency; give {option('fileset', 'PANEL')}, "
                f"or name its column with {option('columns', 'A1_FREQ=NAME')}"
            )
    passed = apply_tests(filters | sites.tests | own, len(statistics))
    if not choice.maf:
        return passed
    frequency = sites.frequency(passed)
    if np.isnan(frequency).all():
        raise GriskError(
            f"{option('maf')} needs allele frequencies; give {option('fileset', 'PANEL')}, "
            f"or name the column with {option('columns', 'A1_FREQ=NAME')}"
        )
    return passed[apply_tests({option("maf"): np.minimum(frequency, 1 - frequency) >= choice.maf - 1e-12}, len(passed))]


def _rankings(passed: np.ndarray, evidence: np.ndarray, top: int | None) -> Iterator[np.ndarray]:
    """Ever longer heads of the ranking. A variant's fate depends only on better ones, so one is usually enough."""
    order = np.where(np.isnan(evidence[passed]), np.inf, -evidence[passed])
    size = len(order) if top is None else 4 * top + 1000
    while size < len(order):
        best = np.flatnonzero(order <= np.partition(order, size)[size])
        yield passed[best[np.argsort(order[best], kind="stable")]]
        size *= 8
    yield passed[np.argsort(order, kind="stable")]


def select(
    statistics: Statistics,
    choice: Choice,
    fileset: Fileset | None = None,
    clump_by_default: bool = True,
    left_out: LeftOut | None = None,
) -> Selection:
    """`left_out` marks the variants that the method itself took out of the fileset."""
    choice.require_panel(fileset is not None)
    evidence = _evidence(statistics, choice.rank_by)
    sites = Sites(statistics) if fileset is None else PanelSites(statistics, fileset)
    clump = (clump_by_default and not choice.everything) if choice.clump is None else choice.clump
    for ranked in _rankings(candidates(choice, sites, left_out, evidence), evidence, choice.top):
        distinct = sites.distinct(ranked)
        chosen = (sites.leads(distinct, choice) if clump else distinct)[: choice.top]
        if len(chosen) == choice.top:
            break
    if repeats := len(ranked) - len(distinct):
        log.info(f"dropped {counted(repeats, 'variant')} (listed again; the best-ranked row is kept)")
    if clump:
        considered = np.flatnonzero(distinct == chosen[-1])[0] + 1 if len(chosen) == choice.top else len(distinct)
        _report_clumping(choice, sites, chosen, considered - len(chosen))
    if choice.top is not None and len(chosen) < choice.top:
        log.warning(f"{option('top')} is {choice.top}, but the choice ends at {counted(len(chosen), 'variant')}")
    log.info(f"chose {counted(len(chosen), 'variant')}")
    about = choice.settings(sites.clumps_by if clump else "no")
    return Selection(sites.chosen(chosen).with_sound_counts(), about, sites.frequency(chosen), *sites.places(chosen))


def _report_clumping(choice: Choice, sites: Sites, chosen: np.ndarray, dropped: int) -> None:
    rule = f" with r2 above {choice.clump_r2:g}" if sites.clumps_by == "r2" else f"; {option('fileset')} clumps by r2"
    log.info(f"dropped {counted(dropped, 'variant')} (clumped: within {choice.clump_kb:g} kb{rule})")
    if unplaced := (~sites.variants(chosen).placed()).sum():
        log.warning(f"{counted(unplaced, 'variant')} without a position could not be clumped")
