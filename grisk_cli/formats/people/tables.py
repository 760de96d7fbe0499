"""Tables and lists of people, joined to a fileset by ID and never by order."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.people import People, person_keys
from grisk_cli.data.texts import as_mask, first_repeat, index_in, is_among
from grisk_cli.errors import GriskError, listing, option, require_kind
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows, looks_numeric
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.dialect import column_key
from grisk_cli.runtime.files import Path

log = logging.getLogger(__name__)
ID_NAMES = ("IID", "ID", "eid", "f.eid", "sample", "sample_id", "sampleid", "FamID", "FID")
FAMILY_COLUMNS = ("fid", "iid", "sid", "pat", "mat")
_ROW_NAMES = ("", "unnamed:_0")


@dataclass(frozen=True, eq=False)
class PeopleList:
    """The people that a table's rows name: by FID and IID, or by one column."""

    rows: Rows
    ids: tuple[int, ...]

    def _keys(self, people: People) -> tuple[pa.Array, pa.Array]:
        """Comparable keys of the rows and of the people. One column is the IID, or else the FID."""
        require_kind("people", people, People)
        own = person_keys(*map(self.rows.text, self.ids))
        if len(self.ids) == 2:
            if is_among(people.fid, ["0"]).all() and not is_among(self.rows.text(self.ids[0]), ["0"]).any():
                return person_keys(self.rows.text(self.ids[1])), person_keys(people.iid)  # the fileset has no FIDs
            return own, people.keys()
        options = [person_keys(people.iid), person_keys(people.fid)]
        if column_key(self.rows.names[self.ids[0]]) in ("famid", "fid"):
            options.reverse()
        shared = [pc.unique(keys.filter(pc.is_in(keys, own))) for keys in options]
        theirs = options[len(shared[1]) > len(shared[0])]
        named = theirs.filter(pc.is_in(theirs, own))
        if (row := first_repeat(named)) is not None:
            raise GriskError(f"{self.rows.source}: ID {named[row]} fits several people; give both FID and IID columns")
        return own, theirs

    def _nobody_shared(self, own: pa.Array, theirs: pa.Array) -> GriskError:
        here, there = (listing((key.replace("\t", " ") for key in keys[:3].to_pylist()), 3) for keys in (own, theirs))
        return GriskError(
            f"{self.rows.source} has no ID in common with the people to analyse: it has {here or 'no rows'}; "
            f"they are {there} ({option('id_name')} chooses the ID column)"
        )

    def members(self, people: People, note: bool = True, may_miss: bool = False) -> np.ndarray:
        own, theirs = self._keys(people)
        listed = as_mask(pc.is_in(theirs, own))
        if not listed.any() and len(own) and not may_miss:
            raise self._nobody_shared(own, theirs)
        if note and (absent := len(own.unique()) - listed.sum()):
            log.info(f"{self.rows.source}: {absent:,} of its IDs are not in the fileset")
        return listed

    def rows_of(self, people: People) -> np.ndarray:
        """Each person's row, or -1. A person may come twice only with the same values."""
        own, theirs = self._keys(people)
        found = index_in(theirs, own)
        if (found < 0).all():
            raise self._nobody_shared(own, theirs)
        first = index_in(own, own)
        conflict = np.zeros(len(own), bool)
        for column in self.rows.columns.values():
            conflict |= as_mask(pc.not_equal(column, column.take(first)))
        conflict &= as_mask(pc.is_in(own, theirs))
        self.rows.refuse(
            conflict, self.ids[-1], "which an earlier row has too, with other values; keep one row per person"
        )
        if absent := (found < 0).sum():
            log.info(f"{self.rows.source}: no row for {absent:,} of {len(people):,} people")
        return found


class PeopleTable:
    """A table with ID columns. PLINK's headerless ones, and a .fam, start with FID and IID."""

    def __init__(self, path: Path, id_name: str | None = None) -> None:
        wanted = id_name.split(",") if id_name else []
        known = {column_key(name) for name in (*wanted, *ID_NAMES, "ID_1")}
        self.table = table = TextTable(path, lambda keys: not known.isdisjoint(keys))
        self.source = table.source
        if not table.has_header:
            table.skip_titles()
        elif table.find("ID_1") == 0 or str(path).endswith(".sample"):
            self._as_sample()
        self.ids = self._id_columns(wanted)
        self.values = [
            place
            for place, name in enumerate(table.names)
            if place not in self.ids and column_key(name) not in _ROW_NAMES
        ]
        if table.has_header:
            self.values = [place for place in self.values if column_key(table.names[place]) not in FAMILY_COLUMNS]
        else:
            self._name_columns(str(path).endswith(".fam"))

    def _as_sample(self) -> None:
        """Oxford's layout. Its column of missing rates is no variable."""
        table, types = self.table, self.table.take_types() or []
        ids = [place for name in ("ID_1", "ID_2") if (place := table.find(name)) is not None]
        for place, name in zip(ids, ("FID", "IID")[-len(ids) :], strict=False):
            table.rename(place, name)
        if (place := table.find("missing")) is not None and types[place : place + 1] == ["0"]:
            table.rename(place, "")

    def _id_columns(self, wanted: list[str]) -> tuple[int, ...]:
        table = self.table
        if not table.has_header:
            self._refuse_unknown_header(wanted)
            return (0, 1)[: len(table.names)]
        if wanted and (table.find(*wanted) is not None or table.find(*ID_NAMES) is None):
            return tuple(map(table.place, wanted[:2]))
        if table.find("FID") is not None and table.find("IID") is not None:
            return table.place("FID"), table.place("IID")
        return (next(place for name in ID_NAMES if (place := table.find(name)) is not None),)

    def _refuse_unknown_header(self, wanted: list[str]) -> None:
        first, *others = self.table.sample() or [[]]
        for place, cell in enumerate(first):
            below = pa.array(
                [row[place] for row in others if place < len(row) and row[place] not in MISSING_WORDS], pa.string()
            )
            if (
                place
                and len(below)
                and looks_numeric(below).all()
                and cell not in MISSING_WORDS
                and re.match(r"[^\W\d]", cell)
            ):
                missing = f"no column {wanted[0]}" if wanted else "no ID column (IID, ID, eid, FamID or sample)"
                raise GriskError(
                    f"{self.source} has {missing} among {listing(first)}; name it with {option('id_name')}"
                )

    def _name_columns(self, is_fam: bool) -> None:
        if is_fam and len(self.table.names) >= 6:
            self.values = [5]
        for number, place in enumerate(self.values, 1):
            self.table.rename(place, "fam" if is_fam else f"PHENO{number}")

    def name(self, place: int) -> str:
        return self.table.names[place]

    def choose(self, names: Sequence[str]) -> list[int]:
        """The places of columns given by name or as a range, `PC1-PC10`."""
        places: list[int] = []
        for name in map(str.strip, names):
            ends = [
                (self.table.find(name[:at]), self.table.find(name[at + 1 :]))
                for at, sign in enumerate(name)
                if sign == "-"
            ]
            ranges = [
                range(first, last + 1)
                for first, last in ends
                if first is not None and last is not None and first <= last
            ]
            places += ranges[0] if ranges and self.table.find(name) is None else [self.table.place(name)]
        if named_ids := set(places) & set(self.ids):
            raise GriskError(f"{self.source}: {self.name(min(named_ids))} is an ID column")
        return list(dict.fromkeys(places))

    def read(self, places: Sequence[int] = ()) -> PeopleList:
        rows = self.table.read([*self.ids, *places])
        return PeopleList(rows.where(as_mask(pc.not_equal(rows.text(self.ids[-1]), ""))), self.ids)


def read_people_list(path: Path, id_name: str | None = None) -> PeopleList:
    return PeopleTable(path, id_name).read()


def chosen_people(
    people: People,
    source: str,
    keep: PeopleList | None,
    remove: PeopleList | None,
    note: bool = True,
    may_miss: bool = False,
) -> np.ndarray:
    kept = keep.members(people, note=note) if keep else np.ones(len(people), bool)
    kept &= ~remove.members(people, note=note, may_miss=may_miss) if remove else True
    if not kept.any():
        raise GriskError(f"no one in {source} is left after {option('keep')} and {option('remove')}")
    return np.flatnonzero(kept)
