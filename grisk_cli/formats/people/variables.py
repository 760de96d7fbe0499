"""Covariates and exposures: columns of numbers or categories about people."""

import logging
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.people import People, Trait, Variable
from grisk_cli.data.texts import index_in
from grisk_cli.errors import GriskError, listing
from grisk_cli.formats.people.coding import Coding, measurements
from grisk_cli.formats.people.tables import PeopleList, PeopleTable
from grisk_cli.formats.people.traits import for_people
from grisk_cli.formats.text.cells import Rows, looks_numeric
from grisk_cli.runtime.files import Path
from grisk_cli.stats.covariates import refuse_the_trait

log = logging.getLogger(__name__)
MOST_LEVELS = 200


def read_variables(
    path: Path,
    people: People,
    names: Sequence[str] = (),
    factors: Collection[str] = (),
    trait: Trait | None = None,
    id_name: str | None = None,
    missing_code: float | str | None = None,
) -> list[Variable]:
    """The named columns, or all but the IDs. `factors` are categories even if their codes are numbers."""
    names, factors = ([given] if isinstance(given, str) else list(given) for given in (names, factors))
    table = PeopleTable(path, id_name)
    if not table.table.has_header:
        for number, place in enumerate(table.values, 1):
            table.table.rename(place, f"COVAR{number}")
    categories = table.choose(factors)
    places = list(dict.fromkeys([*(table.choose(names) if names else table.values), *categories]))
    if not places:
        raise GriskError(f"{table.source} has no column beside its IDs")
    return decode_variables(table.read(places), people, places, categories, trait, Coding(missing_code=missing_code))


def decode_variables(
    listed: PeopleList,
    people: People,
    places: Sequence[int],
    categories: Collection[int],
    trait: Trait | None,
    coding: Coding,
) -> list[Variable]:
    rows, source, variables = listed.rows_of(people), listed.rows.source, []
    for place in places:
        values, levels = _decode(listed.rows, place, place in categories, coding)
        variables.append(Variable(listed.rows.names[place], for_people(values, rows), levels))
    if trait is not None:
        refuse_the_trait(variables, trait, source)
    kinds = (f"{v.name} ({'number' if v.levels is None else f'category, {len(v.levels)} levels'})" for v in variables)
    log.info(f"{source}: {', '.join(kinds)}")
    return variables


def _decode(rows: Rows, column: int, is_category: bool, coding: Coding) -> tuple[np.ndarray, tuple[str, ...] | None]:
    cells = pc.ascii_trim(rows.text(column), '"')
    present = cells.filter(~coding.is_missing(cells))
    if not is_category and (len(present) == 0 or looks_numeric(present).mean() >= 0.5):
        return measurements(rows, column, coding), None
    levels = sorted(present.unique().to_pylist())
    if len(levels) > MOST_LEVELS or 10 < len(present) < 2 * len(levels):
        raise GriskError(
            f"{rows.source}: {rows.names[column]} has {len(levels):,} different words ({listing(levels, 3)}), "
            "too many for a category; name only the columns to use"
        )
    spellings = {unicodedata.normalize("NFKC", level).casefold().rstrip(".") for level in levels}
    if len(spellings) < len(levels) and max(map(len, levels)) != 2:  # AA, Aa and aa do differ
        raise GriskError(
            f"{rows.source}: {rows.names[column]} spells a category in several ways ({listing(levels)}); use one"
        )
    codes = index_in(cells, pa.array(levels, pa.string()))
    if alone := [level for level, count in zip(levels, np.bincount(codes[codes >= 0]), strict=True) if count == 1]:
        log.warning(
            f"{rows.source}: only one person has {rows.names[column]} {listing(map(repr, alone), 3)}; is it mistyped?"
        )
    return np.where(codes < 0, np.nan, codes), tuple(" ".join(level.split()) for level in levels)
