"""Reading statistics: our own tables, their shards, and other programs' summary statistics."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from grisk_cli.errors import GriskError, counted, listing
from grisk_cli.genotypes.people import positions
from grisk_cli.genotypes.variants import HUMAN_AUTOSOMES, is_among
from grisk_cli.tables.cells import Rows
from grisk_cli.tables.delimited import TextTable
from grisk_cli.tables.layouts import Columns, header_test
from grisk_cli.tables.statistics import COUNTS, NO_CONVERGENCE, OK, Statistics
from grisk_cli.tables.streams import Path, display_name

log = logging.getLogger(__name__)
_OWN_NUMBERS = ("BETA_HET", "BETA_HOM", "LOG10_BF", *COUNTS)
_OWN_LABELS = ("TRAIT", "COVARIATES", "SHARD")


@dataclass
class _Run:
    """Consecutive rows from one run of `assoc`, or one table from elsewhere."""

    source: str
    shard: str | None
    rows: int = 0


def read_statistics(
    *paths: Path, columns: Mapping[str, str] | None = None, autosomes: int = HUMAN_AUTOSOMES
) -> Statistics:
    """The tables as one, with shards in their order and A1 the alphabetically later allele."""
    runs: list[_Run] = []
    sources = listing(map(display_name, paths), 3)

    def parts() -> Iterator[Statistics]:
        kinds = {}
        for part in (part for path in paths for part in _read_parts(path, columns or {}, autosomes, runs)):
            kinds[part.trait or "one from another program", part.has_counts, part.covariates] = True
            yield part
        if not kinds:
            raise GriskError(f"{sources}: there are no statistics, only a header")
        if len(traits := dict.fromkeys(kind[0] for kind in kinds)) > 1:
            raise GriskError(f"{sources}: the tables are of different traits ({listing(traits)})")
        if len(kinds) > 1:
            raise GriskError(f"{sources}: the tables were not adjusted for the same covariates; run them all alike")

    statistics = Statistics.join(parts())
    _check_shards(runs)
    log.info(f"{sources}: statistics of {len(statistics):,} variants")
    numbers = [int(run.shard.split("/")[0]) if run.shard else 0 for run in runs]
    if numbers == sorted(numbers):
        return statistics
    return statistics[np.argsort(np.repeat(numbers, [run.rows for run in runs]), kind="stable")]


def _read_parts(path: Path, overrides: Mapping[str, str], autosomes: int, runs: list[_Run]) -> Iterator[Statistics]:
    """A table's chunks. Its runs are added to `runs`."""
    table = TextTable(path, header_test(overrides))
    if not table.has_header:
        raise GriskError(
            f"{table.source} has no header of association statistics; "
            "name its columns with --columns ID=...,A1=...,BETA=..."
        )
    if table.find("W_MISSING") is not None:
        raise GriskError(f"{table.source} is a model, not statistics; give it to grisk score")
    columns = Columns.find(table, overrides)
    columns.require_variants(table)
    columns.require(table, "the effect", "BETA", "OR")
    own = columns.layout.name == "grisk"
    extra = {name: place for name in (*_OWN_NUMBERS, *_OWN_LABELS) if own and (place := table.find(name)) is not None}
    if not own:
        log.info(
            f"{table.source}: read as {columns.layout.name}, with effect allele {table.names[columns.places['A1']]}"
        )
    exact_p = [] if "NEG_LOG10_P" in columns.places else columns.of("P")
    text = [*columns.text, *exact_p, *(extra[name] for name in _OWN_LABELS if name in extra)]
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
                runs.append(_Run(table.source, shard))
            runs[-1].rows += len(part)
            yield part
    if other_tests and len(runs) == earlier:
        raise GriskError(f"{table.source}: no row's TEST is ADD, and only additive effects can be used")
    if other_tests:
        log.info(f"{table.source}: dropped {counted(other_tests, 'row')} (TEST is not ADD)")
    if len(runs) == earlier:
        runs.append(_Run(table.source, "" if "SHARD" in extra else None))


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
            values[name] = _counts(rows, extra[name]) if name in COUNTS else rows.numbers(extra[name])
    statistics = Statistics(variants, values, np.where(np.isfinite(beta), OK, NO_CONVERGENCE).astype(np.uint8))
    labels = {name: rows.text(extra[name]) for name in _OWN_LABELS if name in extra}
    changes = np.zeros(len(rows), bool)
    changes[:1] = True
    for cells in labels.values():
        changes[1:] |= np.diff(positions(cells, cells.unique())) != 0
    starts = np.flatnonzero(changes).tolist()
    runs = []
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
        label = {name: cells[start].as_py() for name, cells in labels.items()}
        if (
            not re.fullmatch(r"[0-9]{1,6}/[0-9]{1,6}", label.get("SHARD", "1/1"))
            or not label.get("COVARIATES", "0").isdecimal()
        ):
            rows.fail(start, "SHARD must be like 3/7, and COVARIATES a count")
        part = replace(statistics[start:stop], trait=label.get("TRAIT"), covariates=int(label.get("COVARIATES", 0)))
        runs.append((label.get("SHARD"), part))
    return runs


def _counts(rows: Rows, column: int) -> np.ndarray:
    counts = rows.numbers(column)
    rows.refuse((counts < 0) | (counts > 2**24), column, "which is not a count of people")
    return counts.astype(np.float32)


def _neg_log10_p(rows: Rows, columns: Columns) -> np.ndarray:
    if "NEG_LOG10_P" in columns.places or "P" not in columns.places:
        return np.abs(columns.numbers(rows, "NEG_LOG10_P"))
    p = rows.fractions(columns.places["P"])
    with np.errstate(divide="ignore"):
        result = -np.log10(p)
    for row in np.flatnonzero(p < 1e-300):  # too small for a float, so read from its digits
        digits = (
            rows.text(columns.places["P"])[int(row)].as_py().strip('"').replace(",", ".").replace("\N{MINUS SIGN}", "-")
        )
        mantissa, _, exponent = digits.lower().partition("e")
        result[row] = -float(abs(Decimal(mantissa)).log10()) - float(exponent or 0)
    return result


def _check_shards(runs: list[_Run]) -> None:
    """A shard whose variants were all filtered out has no row to name it, so it stands in for any one."""
    named = Counter(run.shard for run in runs if run.shard)
    if not named:
        return
    totals = {int(shard.split("/")[1]) for shard in named}
    if len(totals) > 1 or any(run.shard is None for run in runs):
        raise GriskError(
            f"the tables are not shards of one run: they hold {listing(run.shard or 'a whole run' for run in runs)}"
        )
    if twice := [shard for shard, count in named.items() if count > 1]:
        raise GriskError(
            f"shard {twice[0]} comes twice, in {listing(run.source for run in runs if run.shard == twice[0])}"
        )
    total = totals.pop()
    missing = [f"{number}/{total}" for number in range(1, total + 1) if f"{number}/{total}" not in named]
    if len(missing) > sum(run.shard == "" for run in runs):
        raise GriskError(f"shard {listing(missing)} is missing; give the tables of all {total} shards")
