"""Traits, from a .fam or a table."""

from dataclasses import replace

import numpy as np

from grisk_cli.data.people import FAM_TRAIT, People, Trait
from grisk_cli.errors import GriskError, listing, option
from grisk_cli.formats.people.coding import Coding, decode_trait
from grisk_cli.formats.people.tables import PeopleList, PeopleTable
from grisk_cli.formats.text.cells import Rows
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.runtime.files import Path


def for_people(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Values by person, from each person's row or -1."""
    return np.append(values, np.nan)[rows]


def fam_trait(
    fileset: Fileset, case: str | None = None, trait_coding: str | None = None, missing_code: float | str | None = None
) -> Trait:
    source, cells = fileset.phenotypes.source, fileset.phenotypes.cells
    if len(names := fileset.phenotypes.names) > 1:
        raise GriskError(f"{source} has several traits; choose one with {option('name')}: {listing(names, 30)}")
    trait = decode_trait(
        Rows(source, ["the phenotype"], {0: cells}, lambda row: row + 1, " "),
        0,
        FAM_TRAIT,
        Coding(case, trait_coding, missing_code, "fam"),
    )
    return replace(trait, values=trait.values[fileset.places[0]], of_fileset=True)


def read_trait(
    path: Path,
    people: People,
    name: str | None = None,
    case: str | None = None,
    id_name: str | None = None,
    trait_coding: str | None = None,
    missing_code: float | str | None = None,
) -> Trait:
    coding = Coding(case, trait_coding, missing_code, "fam" if str(path).endswith((".fam", ".psam")) else "table")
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
    return trait_of(table.read(places), places[0], people, coding)


def trait_of(listed: PeopleList, place: int, people: People, coding: Coding) -> Trait:
    trait = decode_trait(listed.rows, place, listed.rows.names[place], coding)
    return replace(trait, values=for_people(trait.values, listed.rows_of(people)))
