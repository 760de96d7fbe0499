"""Finding each role in one table: by its format's names, and by those that the user gives."""

import fnmatch
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import pyarrow as pa

from grisk_cli.data.texts import is_among
from grisk_cli.errors import GriskError, UsageError, listing, option, suggestion
from grisk_cli.formats.foreign import vcf
from grisk_cli.formats.foreign.identifiers import spelled_sites
from grisk_cli.formats.foreign.layouts import (
    COMMON,
    EFFECT_ALLELES,
    FREQUENCIES_OF_NO_ALLELE,
    GWAS_VCF,
    LAYOUTS,
    PRS_CS,
    PRS_CS_COLUMNS,
    Layout,
)
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows, looks_numeric
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.dialect import HeaderTest, column_key
from grisk_cli.rules import ROLES

Result = TypeVar("Result")
_UNUSED = "none"
_TEXT = ("CHROM", "POS", "ID", "OTHER_ID", "A1", "OWNER", "TEST", "DOUBTFUL")
FREQUENCY_ROLES = ("A1_FREQ", "A2_FREQ", "A1_COUNT", "A1_MEAN")
P_ROLES = ("NEG_LOG10_P", "P", "P_OR_LN")
_RIVALS = (("BETA", "OR"), FREQUENCY_ROLES, P_ROLES, ("ID", "OTHER_ID"), ("N_EFF", "HALF_N_EFF"))
_ALLELE = re.compile("(?i)[ACGT]+|[DI]")


def named_columns(given: Mapping[str, str | int] | None) -> dict[str, str]:
    named = {str(role).upper(): str(name) for role, name in (given or {}).items()}
    for role in (role for role in named if role not in ROLES):
        raise UsageError(f"{option('columns')} has no {role}; {suggestion(role, ROLES)}")
    return named


def header_test(named: Mapping[str, str]) -> HeaderTest:
    """A header has two known names, or one that the user gave."""
    known = {*" ".join([*COMMON.values(), *(layout.marks for layout in LAYOUTS), "a2 allele"]).split()}
    known -= {"b", "p", "n", "z"}
    given = {column_key(name) for name in named.values() if not name.isdecimal() and name.lower() != _UNUSED}
    return lambda keys: len(known.intersection(keys)) > 1 or not given.isdisjoint(keys)


def _is_header(cells: list[str]) -> bool:
    """A first row with an allele in it is data, so that a bad weight there is not passed over."""
    values = pa.array(cells[1:], pa.string())
    words = not (looks_numeric(values) | is_among(values, MISSING_WORDS)).any()
    return len(cells) > 2 and words and not re.fullmatch("(?i)[ACGT]+|.", cells[1])


def _is_prs_cs(cells: list[str]) -> bool:
    return len(cells) >= 6 and cells[2].removesuffix(".0").isdecimal() and all(map(_ALLELE.fullmatch, cells[3:5]))


def _layout_of(table: TextTable) -> Layout:
    if not table.has_header:
        table.skip_titles()
        if table.sample() and _is_header(table.sample()[0][: len(table.names)]):
            table.take_header()
        elif len(table.names) == len(PRS_CS_COLUMNS) and any(map(_is_prs_cs, table.sample())):
            for place, name in enumerate(PRS_CS_COLUMNS):
                table.rename(place, name)
            return PRS_CS
    keys = list(map(column_key, table.names))
    return next(layout for layout in LAYOUTS if all(fnmatch.filter(keys, mark) for mark in layout.marks.split()))


class Columns:
    """Where each role is. OWNER is the column of the allele that the frequency is of, if that is not A1's."""

    def __init__(self, table: TextTable, named: Mapping[str, str]) -> None:
        self.table, self.layout = table, (layout := _layout_of(table))
        self.names = [*table.names, *vcf.FIELDS * (layout is GWAS_VCF)]
        given = {role: self._place(name) for role, name in named.items()}
        if layout is GWAS_VCF:
            self._study = vcf.study_column(table, given.pop("BETA", None))
        self.given = {role: place for role, place in given.items() if place is not None}
        self._population = ""
        if effects := self.of_names(layout.roles.get("BETA", "")):
            self._population = column_key(self.names[self.given.get("BETA", effects[0])]).partition("_")[2]
        named_roles = {
            *self.given,
            *given.keys() - {"BETA", "OR"},
        }  # to leave out one of those two is to take the other
        beaten = {rival for rivals in _RIVALS if named_roles.intersection(rivals) for rival in rivals} | set(given)
        usual = COMMON | {"A1_FREQ": layout.frequency} | layout.roles
        if self.of_names(usual["Z"]) or "Z" in self.given:  # beside a Z, METAL's Weight is a sample size
            usual |= {"BETA": usual["BETA"].removesuffix(" weight"), "N": f"{usual['N']} weight"}
        self.places = dict(self.given)
        for role, names in usual.items():
            # An ID may also spell out the effect allele. Any other column has one role.
            taken = {place for owner, place in self.given.items() if role != "ID" or owner not in ("A1", "A2")}
            found = [] if role in beaten else [place for place in self.of_names(names, role) if place not in taken]
            self.places |= dict(zip((role, "OTHER_ID")[: 1 + (role == "ID")], found, strict=False))
        self._find_alleles(has_other="A2" not in given)

    def _place(self, name: str) -> int | None:
        if self.table.find(name) is None and name.lower() == _UNUSED:
            return None
        if self.table.find(name) is None and name.isdecimal():
            if not 1 <= int(name) <= len(self.table.names):
                raise GriskError(
                    f"{self.table.source} has no column {name}; it has {len(self.table.names)}, counted from 1"
                )
            return int(name) - 1
        return self.table.place(name)

    def of_names(self, patterns: str, role: str = "") -> list[int]:
        """The places of the columns with these names, best first. For a `role`, the best must be unique."""
        keys, places = list(map(column_key, self.names)), []
        for pattern in patterns.replace("{}", self._population).split():
            places += [place for place, key in enumerate(keys) if fnmatch.fnmatchcase(key, pattern)]
        if role and places and keys.count(keys[places[0]]) > 1:
            raise GriskError(
                f"{self.table.source} has several columns named {self.names[places[0]]}; "
                f"give the right one's number with {option('columns', role + '=NUMBER')}"
            )
        return list(dict.fromkeys(places))

    def _find_alleles(self, has_other: bool) -> None:
        own = self.of_names(self.layout.a1, "" if "A1" in self.given else "A1")
        others = self.of_names(self.layout.others, "A2" * has_other)
        pair, other = own + others, self.given.get("A2")
        if other is not None and own in ([], [other]):  # naming one of two alleles leaves the other for the effect
            rest = [place for place in pair if place != other]
            own = rest if len(rest) == 1 and other in pair else [other] * self.spells_alleles(other)
        self.places = dict(zip(["A1"], own, strict=False)) | self.places
        effect = self.places.get("A1")
        candidates = dict.fromkeys([*others, *pair[:1]])
        self.others = [place for place in candidates if place != effect] if has_other else self.of("A2")
        found = "A1_FREQ" in self.places and "A1_FREQ" not in self.given
        if (
            found
            and pair
            and pair[0] != effect
            and column_key(self.names[self.places["A1_FREQ"]]) not in FREQUENCIES_OF_NO_ALLELE
        ):
            self.places["OWNER"] = pair[0]
        self.effect_allele_in_id = effect is not None and self.spells_alleles(effect)

    def spells_alleles(self, place: int) -> bool:
        """Whether a column holds IDs such as 1:123:A:G."""
        sites = spelled_sites(
            pa.array([cells[place] for cells in self.table.sample() if place < len(cells)], pa.string())
        )
        return sites is not None and not is_among(sites.a1, ["."]).all()

    def of(self, *roles: str) -> list[int]:
        return [self.places[role] for role in roles if role in self.places]

    def label(self, place: int) -> str:
        """A column as a user can name it."""
        name = self.names[place]
        return (
            name
            if self.table.has_header and re.fullmatch(r"[\w.-]+", name) and self.names.count(name) == 1
            else str(place + 1)
        )

    def name(self, role: str) -> str:
        return self.label(self.places[role])

    def require(self, what: str, *roles: str, hint: str = "") -> None:
        if not self.of(*roles):
            among = f"among {listing(self.table.names, 20)}" if self.table.has_header else "without a header"
            raise GriskError(
                f"{self.table.source}: cannot tell which column is {what} {among}; "
                f"give its name or number with {option('columns', roles[0] + '=NAME')}{hint}"
            )

    def require_variants(self) -> None:
        hint = ""
        if "A1" not in self.places and "ID" in self.places and self.spells_alleles(self.places["ID"]):
            last, first = (option("columns", f"{role}={self.name('ID')}") for role in ("A1", "A2"))
            hint = f" ({last} takes the ID's last allele, and {first} its first)"
        self.require("the effect allele", "A1", hint=hint)
        self._refuse_two_effect_alleles()
        if len(self.of("CHROM", "POS")) < 2:
            self.require("the variant's ID", "ID", hint=", or name both CHROM and POS")

    def _refuse_two_effect_alleles(self) -> None:
        own, names = self.places["A1"], EFFECT_ALLELES + " af_allele2" * (self.layout.a1 == "a1")
        if "A1" in self.given or own in self.of_names(f"{names} *effect_allele tested_allele"):
            return
        sample = [cells for cells in self.table.sample() if len(cells) == len(self.table.names)]
        for place in self.of_names(names):
            if any(cells[place].upper() != cells[own].upper() for cells in sample):
                raise GriskError(
                    f"{self.table.source}: {self.names[own]} would be the effect allele, but {self.names[place]} "
                    f"points to another; say which it is with {option('columns', 'A1=NAME')}"
                )

    def map(self, convert: Callable[[Rows], Result], text: Sequence[int], numeric: Sequence[int]) -> Iterator[Result]:
        """As the table's own `map`, with the columns that name the variant added."""
        text, width = [*text, *self.of(*_TEXT), *self.others], len(self.table.names)
        if self.layout is not GWAS_VCF:
            return self.table.map(convert, text, numeric)
        keys_at = self.table.place("FORMAT")
        text = [place for place in (*text, *numeric, keys_at, self._study) if place < width]
        return self.table.map(lambda rows: convert(vcf.unpacked(rows, keys_at, self._study)), text)

    def stated_sizes(self) -> dict[str, float]:
        """Sample sizes that are in the header, as in daner's FRQ_A_5621."""
        if self.layout is GWAS_VCF:
            return vcf.stated_sizes(self.table)
        counts = (re.fullmatch("frq_([au])_([0-9]+)", column_key(name)) for name in self.names)
        return {"N_CASES" if found[1] == "a" else "N_CONTROLS": float(found[2]) for found in counts if found}
