"""Reading statistics: our own tables, their shards, and other programs' summary statistics."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.statistics import COUNTS, FIRTH, FROM_COUNTS, NO_CONVERGENCE, OK, P_COLUMNS, STATUSES, Statistics
from grisk_cli.data.texts import index_in, is_among
from grisk_cli.errors import GriskError, counted, listing, option
from grisk_cli.formats.statistics.layouts import Columns, header_test
from grisk_cli.formats.statistics.shards import Run, check_shards
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.rules import checked
from grisk_cli.runtime.files import Path, display_name

log = logging.getLogger(__name__)
_OWN_NUMBERS = ("N", "BETA_HET", "BETA_HOM", "LOG10_BF", *COUNTS)
_ORDER = (*FROM_COUNTS, "INFO")
UNUSED_BY_METHODS = ("N", *P_COLUMNS)
_OWN_LABELS = ("TRAIT", "COVARIATES", "SHARD")


def read_statistics(
    *paths: Path, columns: Mapping[str, str] | None = None, autosomes: int = HUMAN_AUTOSOMES, skip: Collection[str] = ()
) -> Statistics:
    """The tables as one, with shards in their order and A1 the alphabetically later allele.

    `skip` names columns of our own tables that are not worth their time and memory.
    """
    autosomes = checked("autosomes", autosomes)
    runs: list[Run] = []
    sources = listing(map(display_name, paths), 3)

    def parts() -> Iterator[Statistics]:
        kinds = {}
        for part in (part for path in paths for part in _read_parts(path, columns or {}, autosomes, skip, runs)):
            kinds[part.trait or "one from another program", part.has_counts, part.covariates] = True
            yield part
        if not kinds:
            raise GriskError(f"{sources}: there are no statistics, only a header")
        if len(traits := dict.fromkeys(kind[0] for kind in kinds)) > 1:
            raise GriskError(f"{sources}: the tables are of different traits ({listing(traits)})")
        if len(kinds) > 1:
            raise GriskError(f"{sources}: the tables were not adjusted for the same covariates; run them all alike")

    statistics = Statistics.join(parts())
    if "P" not in (*skip, *statistics.columns):
        whole = statistics.columns | {"P": statistics.columns["NEG_LOG10_P"]}
        statistics = replace(statistics, columns={name: whole[name] for name in _ORDER if name in whole})
    check_shards(runs)
    log.info(f"{sources}: statistics of {len(statistics):,} variants")
    numbers = [int(run.shard.split("/")[0]) if run.shard else 0 for run in runs]
    if numbers == sorted(numbers):
        return statistics
    return statistics[np.argsort(np.repeat(numbers, [run.rows for run in runs]), kind="stable")]


def _read_parts(
    path: Path, overrides: Mapping[str, str], autosomes: int, skip: Collection[str], runs: list[Run]
) -> Iterator[Statistics]:
    """A table's chunks. Its runs are added to `runs`."""
    table = TextTable(path, header_test(overrides))
    if not table.has_header:
        raise GriskError(
            f"{table.source} has no header of association statistics; "
            f"name its columns with {option('columns', 'ID=...,A1=...,BETA=...')}"
        )
    if table.find("W_MISSING") is not None:
        raise GriskError(f"{table.source} is a model, not statistics; give it to grisk score")
    columns = Columns.find(table, overrides)
    columns.require_variants(table)
    columns.require(table, "the effect", "BETA", "OR")
    own = columns.layout.name == "grisk"
    wanted = [name for name in (*_OWN_NUMBERS, *P_COLUMNS, "FIT", *_OWN_LABELS) if own and name not in skip]
    extra = {name: place for name in wanted if (place := table.find(name)) is not None}
    if not own:
        log.info(
            f"{table.source}: read as {columns.layout.name}, with effect allele {table.names[columns.places['A1']]}"
        )
    exact_p = [] if "NEG_LOG10_P" in columns.places else columns.of("P")
    text = [*columns.text, *exact_p, *(extra[name] for name in (*P_COLUMNS, "FIT", *_OWN_LABELS) if name in extra)]
    numeric = [*columns.of("A1_FREQ", "BETA", "OR", "SE", "NEG_LOG10_P", "INFO"), *extra.values()]

    def convert(rows: Rows) -> tuple[int, list[tuple[str | None, Statistics]]]:
        additive = (
            rows.where(is_among(rows.text(columns.places["TEST"]), ["ADD", "add"]))
            if "TEST" in columns.places
            else rows
        )
        return len(rows) - len(additive), _convert(additive, columns, extra, None if own else autosomes)

    earlier, other_tests = len(runs), 0
    for dropped, chunk in table.map(convert, text, numeric):
        other_tests += dropped
        for shard, part in chunk:
            if len(runs) == earlier or runs[-1].shard != shard:
                runs.append(Run(table.source, shard))
            runs[-1].rows += len(part)
            yield part
    if other_tests and len(runs) == earlier:
        raise GriskError(f"{table.source}: no row's TEST is ADD, and only additive effects can be used")
    if other_tests:
        log.info(f"{table.source}: dropped {counted(other_tests, 'row')} (TEST is not ADD)")
    if len(runs) == earlier:
        runs.append(Run(table.source, "" if "SHARD" in extra else None))


def _convert(
    rows: Rows, columns: Columns, extra: dict[str, int], autosomes: int | None
) -> list[tuple[str | None, Statistics]]:
    """A chunk's statistics, cut wherever the trait or shard changes."""
    variants, swapped = columns.variants(rows, autosomes).in_allele_order()
    beta = columns.effects(rows)
    frequency = rows.fractions(columns.places["A1_FREQ"]) if "A1_FREQ" in columns.places else np.full(len(rows), np.nan)
    values = {
        "A1_FREQ": np.where(swapped, 1 - frequency, frequency),
        "BETA": np.where(swapped, -beta, beta),
        "SE": columns.numbers(rows, "SE"),
        "NEG_LOG10_P": _neg_log10_p(rows, columns),
    }
    if "INFO" in columns.places:
        values["INFO"] = columns.numbers(rows, "INFO")
    for name in _OWN_NUMBERS:
        if name in extra:
            rows.refuse(swapped, columns.places["A1"], "but A1 must be the alphabetically later allele")
            values[name] = _counts(rows, extra[name]) if name in ("N", *COUNTS) else rows.numbers(extra[name])
    values |= {name: _neg_log10(rows, extra[name]) for name in P_COLUMNS if name in extra}
    values = {name: values[name] for name in _ORDER if name in values}
    statistics = Statistics(variants, values, _statuses(rows, extra.get("FIT"), beta))
    labels = {name: rows.text(extra[name]) for name in _OWN_LABELS if name in extra}
    changes = np.zeros(len(rows), bool)
    changes[:1] = True
    for cells in labels.values():
        changes[1:] |= np.diff(index_in(cells, cells.unique())) != 0
    starts = np.flatnonzero(changes).tolist()
    runs = []
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
        label = {name: cells[start].as_py() for name, cells in labels.items()}
        if (
            not re.fullmatch(r"[0-9]{1,6}/[0-9]{1,6}", label.get("SHARD", "1/1"))
            or not label.get("COVARIATES", "0").isdecimal()
        ):
            rows.fail(start, "SHARD must be like 3/7, and COVARIATES a count")
        part = replace(
            statistics[start:stop],
            trait=None if label.get("TRAIT") == "NA" else label.get("TRAIT"),
            covariates=int(label.get("COVARIATES", 0)),
        )
        runs.append((label.get("SHARD"), part))
    return runs


def _statuses(rows: Rows, column: int | None, beta: np.ndarray) -> np.ndarray:
    """A row without an effect has no fit, whatever it says."""
    status = np.full(len(rows), OK)
    if column is not None:
        status = index_in(rows.text(column), pa.array(STATUSES))
        rows.refuse(status < 0, column, f"which is not one of {listing(STATUSES)}")
    return np.where((status <= FIRTH) & ~np.isfinite(beta), NO_CONVERGENCE, status).astype(np.uint8)


def _counts(rows: Rows, column: int) -> np.ndarray:
    counts = rows.numbers(column)
    rows.refuse((counts < 0) | (counts > 2**24), column, "which is not a count of people")
    return counts.astype(np.float32)


def _neg_log10_p(rows: Rows, columns: Columns) -> np.ndarray:
    if "NEG_LOG10_P" in columns.places or "P" not in columns.places:
        return np.abs(columns.numbers(rows, "NEG_LOG10_P"))
    return _neg_log10(rows, columns.places["P"])


def _neg_log10(rows: Rows, column: int) -> np.ndarray:
    p = rows.fractions(column)
    with np.errstate(divide="ignore"):
        result = -np.log10(p)
    for row in np.flatnonzero(p < 1e-300):  # too small for a float, so read from its digits
        digits = rows.text(column)[int(row)].as_py().strip('"').replace(",", ".").replace("\N{MINUS SIGN}", "-")
        mantissa, _, exponent = digits.lower().partition("e")
        result[row] = -float(abs(Decimal(mantissa)).log10()) - float(exponent or 0)
    return result
