"""The columns that only our own statistics have."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.fingerprint import read_fingerprints
from grisk_cli.data.statistics import COUNTS, P_COLUMNS, STATUSES, Statistics
from grisk_cli.data.texts import index_in
from grisk_cli.errors import listing
from grisk_cli.formats.statistics.numbers import neg_log10
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable

_NUMBERS = ("BETA_HET", "BETA_HOM", "LOG10_BF", *COUNTS)
_LABELS = ("TRAIT", "COVARIATES", "PEOPLE", "SHARD")


class OwnColumns:
    def __init__(self, table: TextTable, skip: Collection[str]) -> None:
        table.require_whole()
        wanted = [name for name in (*_NUMBERS, *P_COLUMNS, "FIT", *_LABELS) if name not in skip]
        self.places = {name: place for name in wanted if (place := table.find(name)) is not None}
        self.numeric = [place for name, place in self.places.items() if name in _NUMBERS]
        self.text = [place for name, place in self.places.items() if name not in _NUMBERS]

    def numbers(self, rows: Rows) -> dict[str, np.ndarray]:
        values = {name: neg_log10(rows, place) for name, place in self.places.items() if name in P_COLUMNS}
        for name, place in self.places.items():
            if name in _NUMBERS:
                values[name] = rows.numbers(place)
            if name in COUNTS:
                rows.refuse((values[name] < 0) | (values[name] > 2**24), place, "which is not a count of people")
                values[name] = values[name].astype(np.float32)
        return values

    def statuses(self, rows: Rows) -> np.ndarray:
        status = index_in(rows.text(self.places["FIT"]), pa.array(STATUSES))
        rows.refuse(status < 0, self.places["FIT"], f"which is not one of {listing(STATUSES)}")
        return status

    def runs(self, rows: Rows, statistics: Statistics) -> Iterator[tuple[str | None, Statistics]]:
        """A chunk's statistics and their shard, cut wherever a label changes."""
        labels = {name: rows.text(place) for name, place in self.places.items() if name in _LABELS}
        ends = {end for cells in labels.values() for end in pc.run_end_encode(cells).run_ends.to_pylist()}
        for start, stop in pairwise([0, *sorted(ends)]):
            label = {name: cells[start].as_py() for name, cells in labels.items()}
            if not re.fullmatch(r"[0-9]{1,6}/[0-9]{1,6}", label.get("SHARD", "1/1")):
                rows.fail(start, "SHARD must be like 3/7")
            trait = None if label["TRAIT"] == "NA" else label["TRAIT"]
            yield (
                label.get("SHARD"),
                replace(
                    statistics[start:stop],
                    trait=trait,
                    covariates=label.get("COVARIATES", ""),
                    trained_on=read_fingerprints(rows.source, label.get("PEOPLE", "")),
                ),
            )
