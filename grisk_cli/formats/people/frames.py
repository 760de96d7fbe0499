"""Traits, covariates and exposures from pandas. They are joined by ID and decoded just as a file's columns are."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import pyarrow as pa

from grisk_cli.data.people import People, Trait, Variable
from grisk_cli.data.scores import Scores
from grisk_cli.errors import GriskError, listing, require_kind
from grisk_cli.formats.people.coding import Coding
from grisk_cli.formats.people.tables import FAMILY_COLUMNS, ID_NAMES, PeopleList
from grisk_cli.formats.people.traits import trait_of
from grisk_cli.formats.people.variables import decode_variables
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.dialect import column_key
from grisk_cli.genotypes.fileset import Fileset

Result = TypeVar("Result")
_CODING = Coding(source="pandas")
_ID_KEYS = set(map(column_key, ID_NAMES))


def _is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def _cells(column: Any) -> pa.Array:
    """As a file would hold them. Whole floats lose their point, since one NaN makes floats of integer IDs."""
    if column.dtype == "category" or hasattr(column, "sparse"):
        column = column.astype(object).infer_objects()
    if column.dtype.kind in "mM":
        raise GriskError(f"{column.name} holds dates or durations; turn them into numbers, such as years")
    if column.dtype.kind in "biuf":
        return pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
    return pa.array(column.astype(object).where(column.notna(), "").map(str).str.strip().tolist(), pa.string())


def _listed(table: Any, source: str) -> tuple[PeopleList, list[int], list[int]]:
    """The rows, the places of the columns that are not IDs, and those of them that are categories."""
    frame = table if table.ndim == 2 else table.to_frame(source if table.name is None else table.name)
    in_columns = not _ID_KEYS.isdisjoint(column_key(str(name)) for name in frame.columns)
    in_index = not _ID_KEYS.isdisjoint(column_key(str(name)) for name in frame.index.names)
    if not (in_columns or any(frame.index.names)) and frame.index.dtype.kind in "iu":
        raise GriskError(
            f"the index of {source} has no name and may be only row numbers; "
            "index it by ID, as with set_index('IID') or rename_axis('IID')"
        )
    levels = [frame.index.to_frame().iloc[:, level] for level in range(frame.index.nlevels)]
    columns = [*levels * (in_index or not in_columns), *(frame.iloc[:, place] for place in range(frame.shape[1]))]
    names, first = [str(column.name) for column in columns], len(columns) - frame.shape[1]
    keys = list(map(column_key, names))
    if {"fid", "iid"} <= set(keys):
        ids: tuple[int, ...] = keys.index("fid"), keys.index("iid")
    elif in_columns or in_index:
        ids = (next(keys.index(key) for key in map(column_key, ID_NAMES) if key in keys),)
    else:
        ids = tuple(range(first))[-2:]
    places = [place for place in range(first, len(columns)) if place not in ids and keys[place] not in FAMILY_COLUMNS]
    if not places:
        raise GriskError(f"{source} has no column beside its IDs")
    cells = {place: _cells(columns[place]) for place in (*ids, *places)}
    rows = Rows(source, names, cells, lambda row: row + 1, "\t", "row")
    return PeopleList(rows, ids), places, [place for place in places if columns[place].dtype == "category"]


def trait_from_pandas(table: Any, people: People) -> Trait:
    listed, places, _ = _listed(table, "trait")
    if len(places) > 1:
        raise GriskError(
            f"the trait has several columns; choose one: {listing(listed.rows.names[at] for at in places)}"
        )
    return trait_of(listed, places[0], people, _CODING)


def variables_from_pandas(table: Any, people: People, source: str) -> list[Variable]:
    listed, places, categories = _listed(table, source)
    return decode_variables(listed, people, places, categories, None, _CODING)


def taking_pandas(function: Callable[..., Result]) -> Callable[..., Result]:
    """The same function, whose `trait`, `covariates` and `exposures` may be pandas tables or lists of Series."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def joining(*arguments: Any, **named: Any) -> Result:
        given = signature.bind(*arguments, **named).arguments
        name, kind = ("fileset", Fileset) if "fileset" in given else ("scores", Scores)
        people = require_kind(name, given[name], kind).people
        if _is_pandas(given.get("trait")):
            given["trait"] = trait_from_pandas(given["trait"], people)
        for name in given.keys() & {"covariates", "exposures"}:
            parts = [given[name]] if _is_pandas(given[name]) or isinstance(given[name], Variable) else given[name]
            given[name] = [
                variable
                for part in (() if parts is None else parts)
                for variable in (variables_from_pandas(part, people, name) if _is_pandas(part) else [part])
            ]
        return function(**given)

    return joining
