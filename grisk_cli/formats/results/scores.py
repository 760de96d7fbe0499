"""The scores table."""

import logging
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from grisk_cli.data.growing import GrowingArray, GrowingText
from grisk_cli.data.people import People
from grisk_cli.data.scores import IN_SAMPLE, Scores
from grisk_cli.data.texts import first_repeat, repeated
from grisk_cli.errors import GriskError, require_kind
from grisk_cli.formats.people.coding import Coding, decode_trait
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows, looks_numeric
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.writing import write_table
from grisk_cli.runtime.files import Path
from grisk_cli.runtime.resources import require_within_limit

log = logging.getLogger(__name__)
_NOT_SCORES = re.compile(r"(?i)(|unnamed: 0|#?fid|#?iid|sid|pheno1?|in_sample|allele_ct|denom|named_allele_dosage_sum)")


def write_scores(path: Path, scores: Scores) -> None:
    write_table(path, require_kind("scores", scores, Scores).with_people())


def _score_columns(table: TextTable) -> list[int]:
    """A column whose first rows hold words and no number is someone's remarks."""
    places, sample = [], [cells for cells in table.sample() if len(cells) == len(table.names)]
    for place, name in enumerate(table.names):
        cells = pa.array([row[place] for row in sample if row[place] not in MISSING_WORDS], pa.string())
        if _NOT_SCORES.fullmatch(name):
            continue
        if len(cells) and not looks_numeric(cells).any():
            log.info(f"{table.source}: column {name} holds words, so it is not a score")
        else:
            places.append(table.place(name))
    return places


def read_scores(
    path: Path,
    case: str | None = None,
    with_trait: bool = True,
    trait_coding: str | None = None,
    missing_code: float | str | None = None,
) -> Scores:
    table = TextTable(path, lambda keys: "iid" in keys)
    if not table.has_header:
        raise GriskError(f"{table.source} is not a table of scores: it has no IID column; grisk score writes one")
    fid, iid, pheno = table.find("FID"), table.place("IID"), table.find("PHENO", "PHENO1") if with_trait else None
    ours = table.is_tabbed and table.names[:3] == ["FID", "IID", "PHENO"]
    if ours:
        table.require_whole()
    coding, places = Coding(case, trait_coding, missing_code, "scores" if ours else "table"), _score_columns(table)
    require_within_limit(len(places), "score columns")
    text = [place for place in (fid, iid, pheno) if place is not None]

    def convert(rows: Rows) -> tuple[list[Any], np.ndarray]:
        values = np.array([rows.numbers(place) for place in places]).reshape(len(places), len(rows))
        for number in np.flatnonzero(np.isinf(values).any(axis=1)):
            rows.refuse(np.isinf(values[number]), places[number], "but a score must be finite or NA")
        return [rows.text(place) for place in text], values

    labels, values = [GrowingText() for _ in text], [GrowingArray() for _ in places]
    for chunk_labels, chunk_values in table.map(convert, text, places):
        for label, strings in zip(labels, chunk_labels, strict=True):
            label.add(strings)
        for column, numbers in zip(values, chunk_values, strict=True):
            column.add(numbers)
    cells = {place: column.whole() for place, column in zip(text, labels, strict=True)}
    count = len(cells[iid])
    if not count or not places:
        raise GriskError(f"{table.source} holds no scores: it is cut off, or the command that wrote it failed")
    rows = Rows(table.source, table.names, cells, lambda row: row + 2, "\t")
    people = People(repeated("0", count) if fid is None else cells[fid], cells[iid], np.zeros(count, np.int8))
    if (row := first_repeat(people.keys())) is not None:
        rows.fail(row, f"FID {people.fid[row]} and IID {people.iid[row]} come twice; keep one row per person")
    scores = Scores(
        people,
        None,
        {table.names[place]: column.whole() for place, column in zip(places, values, strict=True)},
        table.find(IN_SAMPLE) is not None,
    )
    return scores if pheno is None else replace(scores, trait=decode_trait(rows, pheno, table.names[pheno], coding))
