"""One table of statistics, a chunk at a time."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from grisk_cli.data.origin import Origin
from grisk_cli.data.statistics import FIRTH, FROM_COUNTS, NO_CALLS, NO_CONVERGENCE, OK, TOO_FEW, Statistics
from grisk_cli.data.texts import as_mask, is_among
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.formats.foreign.columns import Columns, header_test
from grisk_cli.formats.foreign.layouts import OURS
from grisk_cli.formats.foreign.values import flagged, frequency_origin, read_frequency, read_variants
from grisk_cli.formats.statistics.numbers import NUMERIC_ROLES, Numbers
from grisk_cli.formats.statistics.own import OwnColumns
from grisk_cli.formats.statistics.shards import Run
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.runtime.files import Path

log = logging.getLogger(__name__)

ORDER = (*FROM_COUNTS, "Z", "N_EFF", "INFO")
_SIGNED = ("BETA", "Z")


@dataclass(frozen=True, eq=False)
class _Chunk:
    parts: Sequence[tuple[str | None, Statistics]]  # each with its shard
    other_tests: int
    largest_frequency: float
    numbers: Numbers


class StatisticsTable:
    """After `parts`, `runs` lists its runs of rows and `origin` says how its frequencies were read."""

    def __init__(
        self, path: Path, named: Mapping[str, str], autosomes: int, sizes: Mapping[str, float], skip: Collection[str]
    ) -> None:
        table = TextTable(path, header_test(named))
        if table.find("W_MISSING") is not None:
            raise GriskError(f"{table.source} is a model, not statistics; give it to grisk score")
        self.source, self._columns = table.source, (columns := Columns(table, named))
        if not table.has_header and not named:
            raise GriskError(
                f"{table.source} has no header of association statistics; "
                f"give its columns' numbers with {option('columns', 'ID=...,A1=...,BETA=...')}"
            )
        columns.require_variants()
        columns.require("the effect", "BETA", "OR", "Z")
        self._own = OwnColumns(table, skip) if columns.layout is OURS else None
        self._autosomes, self._sizes = None if self._own else autosomes, {**columns.stated_sizes(), **sizes}
        self.runs: list[Run] = []
        self.origin: Origin | None = None
        self.has_frequencies = True
        if self._own:
            columns.places = {
                role: place for role, place in columns.places.items() if role not in skip or "Z" in columns.places
            }
        else:
            effect = columns.names[columns.of("BETA", "OR", "Z")[0]]
            allele = columns.names[columns.places["A1"]]
            log.info(f"{table.source}: read as {columns.layout.name}, with effect allele {allele} and effect {effect}")

    def parts(self) -> Iterator[Statistics]:
        columns, own, other_tests, largest = self._columns, self._own, 0, 0.0
        text = [] if "NEG_LOG10_P" in columns.places else columns.of("P")  # its digits matter where a float underflows
        numeric = columns.of(*NUMERIC_ROLES)
        chunks = columns.map(self._convert, text + (own.text if own else []), numeric + (own.numeric if own else []))
        for number, chunk in enumerate(chunks):
            if not own and number % 16 == 0:
                chunk.numbers.check()
            other_tests, largest = other_tests + chunk.other_tests, max(largest, chunk.largest_frequency)
            for shard, part in chunk.parts:
                if not self.runs or self.runs[-1].shard != shard:
                    self.runs.append(Run(self.source, shard))
                self.runs[-1].rows += len(part)
                yield part
        if other_tests and not self.runs:
            raise GriskError(f"{self.source}: no row's TEST is ADD, and only additive effects can be used")
        if other_tests:
            log.info(f"{self.source}: dropped {counted(other_tests, 'row')} (TEST is not ADD)")
        self.runs = self.runs or [Run(self.source, "" if own and "SHARD" in own.places else None)]
        self.origin, self.has_frequencies = None if own else frequency_origin(columns, largest), largest <= 1

    def _convert(self, every_test: Rows) -> _Chunk:
        columns, own, rows = self._columns, self._own, every_test
        if "TEST" in columns.places:
            tests = rows.text(columns.places["TEST"])
            cause = "an interaction, so ADD is the effect where that covariate is 0; use a scan without interactions"
            rows.refuse(as_mask(pc.starts_with(tests, "ADDx")), columns.places["TEST"], cause)
            rows = rows.where(is_among(tests, ["ADD", "add"]))
        as_written, numbers = read_variants(rows, columns, self._autosomes), Numbers(rows, columns, self._sizes)
        variants, swapped = as_written.in_allele_order()
        frequency, largest = read_frequency(rows, columns, rows.fractions if own else rows.numbers)
        values = numbers.effects() | numbers.sample_sizes()
        values |= {name: np.where(swapped, -values[name], values[name]) for name in _SIGNED if name in values}
        values |= {"A1_FREQ": np.where(swapped, 1 - frequency, frequency), "NEG_LOG10_P": numbers.evidence()}
        values |= {"INFO": numbers["INFO"]} if "INFO" in columns.places else {}
        status = np.full(len(rows), OK)
        if own:
            if own.numeric:
                rows.refuse(swapped, columns.places["A1"], "but A1 must be the alphabetically later allele")
            values, status = values | own.numbers(rows), own.statuses(rows)
        else:
            status[is_among(as_written.a1, ["."])] = NO_CALLS
            for place in columns.of("DOUBTFUL"):
                status[flagged(rows, place)] = TOO_FEW
        has_effect = np.isfinite(np.where(np.isnan(values["BETA"]), values.get("Z", np.nan), values["BETA"]))
        status = np.where((status <= FIRTH) & ~has_effect, NO_CONVERGENCE, status).astype(np.uint8)
        statistics = Statistics(
            variants,
            {name: values[name] for name in ORDER if name in values},
            status,
            from_ratios="OR" in columns.places,
        )
        parts = list(own.runs(rows, statistics)) if own else [(None, statistics)] * bool(len(rows))
        return _Chunk(parts, len(every_test) - len(rows), largest, numbers)
