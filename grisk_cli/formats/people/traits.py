"""Traits, from a .fam or a table. The coding is decided on the whole column, before anyone is left out."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.people import FAM_TRAIT, People, Trait
from grisk_cli.data.texts import is_among
from grisk_cli.errors import GriskError, listing, option
from grisk_cli.formats.people.tables import PeopleList, PeopleTable
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows, looks_numeric
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.runtime.files import Path

MISSING_CODE = -9
_CASE_WORDS = {"case": "control", "cases": "controls", "yes": "no", "true": "false", "affected": "unaffected"}


def is_missing(cells: pa.Array) -> np.ndarray:
    return is_among(cells, [*MISSING_WORDS, str(MISSING_CODE)])


def measurements(rows: Rows, column: int) -> np.ndarray:
    """Numbers about people, where -9 too is missing."""
    values = rows.numbers(column)
    rows.refuse(np.isinf(values), column, "but it must be a finite number")
    return np.where(values == MISSING_CODE, np.nan, values)


def for_people(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Values by person, from each person's row or -1."""
    return np.append(values, np.nan)[rows]


def decode_trait(rows: Rows, column: int, name: str, case: str | None = None) -> Trait:
    case = None if case is None else str(case)
    words = pc.utf8_lower(pc.ascii_trim(rows.text(column), '"'))
    present = ~is_missing(rows.text(column)) & ~is_among(words, ["none"] if case is None else [])
    if present.any() and looks_numeric(words.filter(present)).mean() < 0.5:
        return Trait(name, _decode_words(rows, column, words, present, case))
    cells = pc.if_else(present, rows.text(column), "")
    return _decode_numbers(replace(rows, columns={column: cells}), column, name, case)


def _decode_words(rows: Rows, column: int, words: pa.Array, present: np.ndarray, case: str | None) -> np.ndarray:
    counts = pc.value_counts(words.filter(present)).to_pylist()
    seen = [entry["values"] for entry in sorted(counts, key=lambda entry: -entry["counts"])]
    if case is not None:
        case = case.lower()
        if case not in seen:
            raise GriskError(
                f"{rows.source}: no {rows.names[column]} is {case!r} ({option('case')}); it holds {listing(seen)}"
            )
        pair = [case, *[word for word in seen if word != case][:1]]
    else:
        pair = next((list(pair) for pair in _CASE_WORDS.items() if set(seen[:2]) <= set(pair)), [])
        if not pair:
            raise GriskError(
                f"{rows.source}: {rows.names[column]} holds {listing(seen)}; "
                f"say which word marks a case with {option('case')}"
            )
    rows.refuse(present & ~is_among(words, pair), column, f"neither {' nor '.join(pair)}; write NA where it is unknown")
    return np.where(present, is_among(words, pair[:1]), np.nan)


def _decode_numbers(rows: Rows, column: int, name: str, case: str | None) -> Trait:
    values = measurements(rows, column)
    seen = set(np.unique(values[~np.isnan(values)]).tolist())
    if seen == {0, 1, 2} or (case is None and seen <= {0, 2}):  # PLINK's coding, where 0 is missing
        values, seen = np.where(values == 0, np.nan, values), seen - {0}
    if case is not None:
        code = next((value for value in seen if case in (f"{value:g}", str(value))), None)
        if code is None or len(seen) > 2:
            held = listing(f"{value:g}" for value in sorted(seen))
            raise GriskError(
                f"{rows.source}: {option('case')} {case} needs two values, one of them {case}, but {name} holds {held}"
            )
    elif seen <= {0, 1, 2}:
        code = 1 if 0 in seen else 2
    else:
        odd = ~np.isin(values, [0, 1, 2]) & ~np.isnan(values)
        if odd.sum() * 20 < len(values) and (len(seen - {0, 1, 2}) == 1 and len(seen & {0, 1, 2}) == 2):
            rows.refuse(odd, column, "where the rest are cases and controls; write NA where it is unknown")
        return Trait(name, values, binary=False)
    return Trait(name, np.where(np.isnan(values), np.nan, values == code))


def fam_trait(fileset: Fileset, case: str | None = None) -> Trait:
    source, cells = fileset.phenotypes.source, fileset.phenotypes.cells
    trait = decode_trait(Rows(source, ["the phenotype"], {0: cells}, lambda row: row + 1, " "), 0, FAM_TRAIT, case)
    return replace(trait, values=trait.values[fileset.places[0]], of_fileset=True)


def read_trait(
    path: Path, people: People, name: str | None = None, case: str | None = None, id_name: str | None = None
) -> Trait:
    table = PeopleTable(path, id_name)
    places = table.values if name is None else table.choose([name])
    if not places:
        raise GriskError(
            f"{table.source} has no trait column beside its IDs (a table with one ID column needs a header)"
        )
    if len(places) > 1:
        raise GriskError(
            f"{table.source} has several columns; choose one with {option('name')}: "
            f"{listing(map(table.name, places), 30)}"
        )
    return trait_of(table.read(places), places[0], people, case)


def trait_of(listed: PeopleList, place: int, people: People, case: str | None = None) -> Trait:
    trait = decode_trait(listed.rows, place, listed.rows.names[place], case)
    return replace(trait, values=for_people(trait.values, listed.rows_of(people)))
