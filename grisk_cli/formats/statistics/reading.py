"""Reading statistics as one table: our own, their shards, and other programs' summary statistics."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.covariate_names import labelled_covariates
from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError, UsageError, listing, option
from grisk_cli.formats.foreign.columns import named_columns
from grisk_cli.formats.statistics.one_table import ORDER, StatisticsTable
from grisk_cli.formats.statistics.shards import check_shards
from grisk_cli.rules import checked
from grisk_cli.runtime.files import Path, display_name

log = logging.getLogger(__name__)


def read_statistics(
    *paths: Path,
    columns: Mapping[str, str | int] | None = None,
    autosomes: int = HUMAN_AUTOSOMES,
    n: int | None = None,
    n_cases: int | None = None,
    n_controls: int | None = None,
    skip: Collection[str] = (),
) -> Statistics:
    """The tables as one, with shards in their order and A1 the alphabetically later allele.

    `skip` names columns of our own tables that are not worth their time and memory.
    """
    named, autosomes, sizes = named_columns(columns), checked("autosomes", autosomes), _sizes(n, n_cases, n_controls)
    sources, tables = listing(map(display_name, paths), 3), list[StatisticsTable]()

    def parts() -> Iterator[Statistics]:
        first = None
        for path in paths:
            tables.append(StatisticsTable(path, named, autosomes, sizes, skip))
            for part in tables[-1].parts():
                _require_alike(first := first or part[:1], part, sources)
                yield part
        if first is None:
            raise GriskError(f"{sources}: there are no statistics, only a header")

    statistics = _completed(Statistics.join(parts()), tables, sources, with_p="P" not in skip)
    check_shards(runs := [run for table in tables for run in table.runs])
    if (
        len(tables) > 1
        and len(statistics.variants.repeats()) > min(sum(run.rows for run in one.runs) or np.inf for one in tables) / 2
    ):
        raise GriskError(
            f"{sources}: the tables repeat each other's variants, so they are not parts of one scan; "
            "give one trait's tables, once each"
        )
    log.info(f"{sources}: statistics of {len(statistics):,} variants")
    numbers = [int(run.shard.split("/")[0]) if run.shard else 0 for run in runs]
    if numbers == sorted(numbers):
        return statistics
    return statistics[np.argsort(np.repeat(numbers, [run.rows for run in runs]), kind="stable")]


def _sizes(n: int | None, n_cases: int | None, n_controls: int | None) -> dict[str, float]:
    if (n_cases is None) != (n_controls is None) or (n is not None and n_cases is not None):
        raise UsageError(f"give either {option('n')}, or both {option('n_cases')} and {option('n_controls')}")
    given = {"n": n, "n_cases": n_cases, "n_controls": n_controls}
    return {name.upper(): float(checked(name, size)) for name, size in given.items() if size is not None}


def _require_alike(first: Statistics, part: Statistics, sources: str) -> None:
    if first.trait != part.trait:
        traits = (one.trait or "one from another program" for one in (first, part))
        raise GriskError(f"{sources}: the tables are of different traits ({listing(traits)})")
    if first.has_counts != part.has_counts or labelled_covariates(first.covariates) != labelled_covariates(
        part.covariates
    ):
        labels = (one.covariates or ("none" if one.has_counts else "none named") for one in (first, part))
        raise GriskError(
            f"{sources}: the tables were not adjusted for the same covariates ({' and '.join(labels)}); "
            "run them all alike"
        )
    if ("Z" in first.columns) != ("Z" in part.columns) and any(
        np.isnan(one.columns["BETA"]).all() for one in (first, part)
    ):
        raise GriskError(f"{sources}: some of the tables have effects and others only Z, so they are not of one study")


def _completed(statistics: Statistics, tables: list[StatisticsTable], sources: str, with_p: bool) -> Statistics:
    """What can be settled only when every row is known."""
    origins, columns = [table.origin for table in tables if table.origin], dict(statistics.columns)
    if not all(table.has_frequencies for table in tables):
        origins, columns["A1_FREQ"] = [], np.full(len(statistics), np.nan)
    origin = replace(origins[0], at_most_half=all(one.at_most_half for one in origins)) if origins else None
    if "Z" in columns:
        columns = _from_z(replace(statistics, columns=columns), sources)
    if with_p:
        columns.setdefault("P", columns["NEG_LOG10_P"])
    return replace(statistics, columns={name: columns[name] for name in ORDER if name in columns}, origin=origin)


def _from_z(statistics: Statistics, sources: str) -> dict[str, np.ndarray]:
    """The columns with P and effects from Z. It stays among them only if some effects still wait for a frequency."""
    columns, z = dict(statistics.columns), statistics.columns["Z"]
    if (lacking := np.isnan(columns["NEG_LOG10_P"]) & np.isfinite(z)).any():
        from scipy.special import log_ndtr

        columns["NEG_LOG10_P"] = np.where(
            lacking, -(log_ndtr(-np.abs(z)) + np.log(2)) / np.log(10), columns["NEG_LOG10_P"]
        )
    if (waiting := statistics.fitted & np.isnan(columns["BETA"])).any():
        if waiting.sum() > statistics.fitted.sum() / 2 and not any(
            np.isfinite(columns[name]).any() for name in ("N", "N_EFF") if name in columns
        ):
            raise GriskError(
                f"{sources}: an effect follows from Z only with a sample size; give {option('n', 'N')}, or "
                f"{option('n_cases')} and {option('n_controls')}, or name its column with {option('columns', 'N=NAME')}"
            )
        columns = replace(statistics, columns=columns).with_effects(columns["A1_FREQ"]).columns
    if not np.isnan(columns["BETA"][waiting]).any():
        del columns["Z"]
    return columns
