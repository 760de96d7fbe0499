"""Choosing a model's variants: filter, rank, clump, and take the best."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from grisk_cli.errors import GriskError, UsageError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.selection import VariantFilter, apply_tests
from grisk_cli.genotypes.variants import NOT_DIPLOID, Variants
from grisk_cli.kernels.formulas import normal_neg_log10_p
from grisk_cli.models import clumping
from grisk_cli.tables.statistics import FIRTH, Statistics

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """Which variants enter a model: the options that `weights` and `nbc` share."""

    top: int | None = None
    max_p: float | None = None
    everything: bool = False
    rank_by: str = "p"
    clump: bool | None = None  # None is the method's default
    clump_r2: float = 0.1
    clump_kb: float = 250
    maf: float = 0
    min_info: float | None = None
    filters: VariantFilter = field(default_factory=VariantFilter)

    def require_size(self) -> None:
        if self.top is None and self.max_p is None and not self.everything:
            raise UsageError(
                "say which variants to use: --top K, --max-p P or --all (grisk tune finds the best number)"
            )

    def settings(self, clumped_by: str) -> dict[str, str]:
        about = {
            "top": self.top,
            "max_p": self.max_p,
            "rank_by": self.rank_by,
            "maf": self.maf or None,
            "min_info": self.min_info,
        }
        about |= {"clump": clumped_by, "clump_kb": self.clump_kb if clumped_by != "no" else None}
        about |= {"clump_r2": self.clump_r2 if clumped_by == "r2" else None}
        return {key: str(value) for key, value in about.items() if value is not None}


@dataclass(frozen=True)
class Selection:
    """The chosen variants, best first."""

    statistics: Statistics
    about: dict[str, str]
    rows: np.ndarray | None = None  # their numbers in the fileset, if there is one
    swapped: np.ndarray | None = None


def _evidence(statistics: Statistics, rank_by: str) -> np.ndarray:
    """What to rank by. A P that is absent, or was written as 0, follows from the effect and its error."""
    if rank_by == "bf":
        if "LOG10_BF" not in statistics.columns:
            raise GriskError(
                "--rank-by bf needs counts, which only grisk assoc without covariates writes; use --rank-by p"
            )
        return statistics.columns["LOG10_BF"]
    evidence, beta, error = (statistics.columns[name] for name in ("NEG_LOG10_P", "BETA", "SE"))
    if len(lacking := np.flatnonzero(~np.isfinite(evidence) & (error > 0) & np.isfinite(beta))):
        evidence = evidence.copy()
        evidence[lacking] = [normal_neg_log10_p(z) for z in (beta[lacking] / error[lacking]).tolist()]
    return evidence


def _tests(statistics: Statistics, choice: Choice, evidence: np.ndarray) -> dict[str, np.ndarray]:
    columns, tests = statistics.columns, {"no fit": statistics.fit <= FIRTH}
    if choice.rank_by == "bf":
        tests["--rank-by bf leaves out X, Y and MT"] = ~statistics.variants.on(*NOT_DIPLOID)
    if choice.top is not None or choice.max_p is not None:
        tests["no P value"] = ~np.isnan(evidence)
    if choice.min_info is not None:
        if "INFO" not in columns:
            raise GriskError(
                "--min-info needs an INFO column, and the statistics have none; name it with --columns INFO=NAME"
            )
        tests["--min-info"] = columns["INFO"] >= choice.min_info
    if choice.max_p is not None:
        tests["--max-p"] = _evidence(statistics, "p") >= -np.log10(choice.max_p)
    return tests


def _repeats(variants: Variants) -> np.ndarray:
    """The variants that an earlier row already names. Only shared positions need a closer look."""
    repeats = np.zeros(len(variants), bool)
    pos = np.sort(variants.pos)
    suspects = np.flatnonzero(np.isin(variants.pos, pos[1:][pos[1:] == pos[:-1]]))
    if len(suspects):
        keys = pc.binary_join_element_wise(
            *(pc.cast(column, "string") for column in variants[suspects].columns().values()), "\t"
        )
        repeats[suspects] = True
        repeats[suspects[np.unique(keys.dictionary_encode().indices.to_numpy(), return_index=True)[1]]] = False
    return repeats


def select(
    statistics: Statistics, choice: Choice, fileset: Fileset | None = None, clump_by_default: bool = True
) -> Selection:
    evidence = _evidence(statistics, choice.rank_by)
    tests = choice.filters.tests(statistics.variants) | _tests(statistics, choice, evidence)
    frequency, match = statistics.columns["A1_FREQ"], None
    if fileset is not None:
        from grisk_cli.scoring.matching import Match, Matcher

        matcher = Matcher(fileset)
        match = matcher.locate(statistics.variants)
        matcher.settle_strands("statistics", match, frequency, "auto" if match.shows_flips else "keep")
        tests = {f"not in {fileset.name}": match.found, **tests}
        if choice.maf and np.isnan(frequency).all():
            frequency = matcher.frequency(
                Match(np.where(np.logical_and.reduce(list(tests.values())), match.rows, -1), match.flags)
            )
    if choice.maf:
        if np.isnan(frequency).all():
            raise GriskError(
                "--maf needs allele frequencies; give --bfile PANEL, or name the column with --columns A1_FREQ=NAME"
            )
        tests["--maf"] = np.minimum(frequency, 1 - frequency) >= choice.maf - 1e-12
    candidates = apply_tests(tests, len(statistics))
    clump = (clump_by_default and not choice.everything) if choice.clump is None else choice.clump

    def thin(ranked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ranked variants that are not repeats, and those of them that lead a clump."""
        if fileset is None or match is None:
            distinct = ranked[~_repeats(statistics.variants[ranked])]
            return distinct, distinct[
                clumping.by_distance(statistics.variants[distinct], choice.clump_kb)
            ] if clump else distinct
        distinct = ranked[np.sort(np.unique(match.rows[ranked], return_index=True)[1])]
        return distinct, distinct[
            clumping.by_linkage(fileset, match.rows[distinct], choice.clump_kb, choice.clump_r2)
        ] if clump else distinct

    order = np.where(np.isnan(evidence[candidates]), np.inf, -evidence[candidates])
    size = len(order) if choice.top is None else min(4 * choice.top + 1000, len(order))
    while True:  # a variant's fate depends only on better ones, so the best few are usually enough
        best = np.flatnonzero(order <= np.partition(order, size - 1)[size - 1])
        ranked = candidates[best[np.argsort(order[best], kind="stable")]]
        distinct, leads = thin(ranked)
        if len(ranked) == len(order) or len(leads) >= (choice.top or 0):
            break
        size = min(8 * size, len(order))
    chosen = leads[: choice.top]
    clumped_by = "no" if not clump else "distance" if fileset is None else "r2"
    sites = statistics.variants[chosen] if fileset is None or match is None else fileset.variants[match.rows[chosen]]
    _report(
        choice,
        clumped_by,
        sites,
        len(ranked) - len(distinct),
        int(np.flatnonzero(distinct == chosen[-1])[0]) + 1 if len(chosen) == choice.top else len(distinct),
    )
    about = ({"trait": statistics.trait} if statistics.trait else {}) | choice.settings(clumped_by)
    selection = Selection(statistics[chosen], about)
    return selection if match is None else replace(selection, rows=match.rows[chosen], swapped=match.swapped[chosen])


def _report(choice: Choice, clumped_by: str, chosen: Variants, repeats: int, considered: int) -> None:
    if repeats:
        log.info(f"dropped {repeats:,} variants (listed again; the best-ranked row is kept)")
    if clumped_by != "no":
        rule = f"within {choice.clump_kb:g} kb" + (
            f" with r2 above {choice.clump_r2:g}" if clumped_by == "r2" else "; --bfile clumps by r2"
        )
        log.info(f"dropped {considered - len(chosen):,} variants (clumped: {rule})")
        if unplaced := (~chosen.placed()).sum():
            log.warning(f"{unplaced:,} variants have no position and were not clumped")
    if choice.top is not None and len(chosen) < choice.top:
        log.warning(f"only {len(chosen):,} variants are left for --top {choice.top}")
    log.info(f"chose {len(chosen):,} variants")
