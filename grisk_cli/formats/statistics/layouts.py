"""What other programs call their columns. A format is a row here, not a reader of its own."""

import fnmatch
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES, chromosome_names
from grisk_cli.data.texts import is_among, repeated
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, UsageError, listing, option, suggestion
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows, matches
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.dialect import HeaderTest, column_key

# Names that mean the same in every format, best first. The keys are what --columns takes.
ROLES = {
    "CHROM": "hm_chr chrom chr chromosome chr_name",
    "POS": "hm_pos pos bp position base_pair_location chr_position genpos",
    "ID": "rsid id snp snpid markerid markername variant_id rs_id",
    "A1": "",
    "A2": "",
    "A1_FREQ": "",
    "BETA": "effect_weight beta effect log_or logor b weight",
    "OR": "or odds_ratio hazard_ratio hr or_a1",
    "SE": "se standard_error stderr log(or)_se",
    "P": "p p_value p.value p-value pval p_val pvalue p_bolt_lmm p_bolt_lmm_inf",
    "NEG_LOG10_P": "neg_log10_p neg_log_10_p_value log10p log10_p",
    "INFO": "info imputationinfo mach_r2",
    "TEST": "test",
}


@dataclass(frozen=True)
class Layout:
    """A format is known by its marks. Its allele columns are its own, because `Allele1` can mean either allele."""

    name: str
    marks: str
    a1: str
    a2: str
    frequency: str = ""  # may hold a *
    mt: str | None = None  # the format's own number for MT


LAYOUTS = (
    Layout("grisk", "a1 a2 a1_freq neg_log10_p fit trait", "a1", "a2", "a1_freq"),
    Layout(
        "GWAS-SSF",
        "effect_allele base_pair_location",
        "effect_allele",
        "other_allele",
        "effect_allele_frequency",
        mt="25",
    ),
    Layout(
        "PGS Catalog",
        "effect_allele",
        "effect_allele",
        "other_allele reference_allele",
        "allelefrequency_effect effect_allele_frequency",
    ),
    Layout("PLINK 2", "a1 ref alt", "a1", "omitted ax", "a1_freq"),
    Layout("REGENIE or BOLT-LMM", "allele0 allele1", "allele1", "allele0", "a1freq"),
    Layout("SAIGE", "allele1 allele2 af_allele2", "allele2", "allele1", "af_allele2"),
    Layout("METAL", "allele1 allele2 effect", "allele1", "allele2", "freq1"),
    Layout("PLINK 1.9 or daner", "a1", "a1", "a2", "a1_freq frq_u_* f_u frq"),
    Layout("EA and NEA", "ea", "ea", "nea oa", "eaf"),
)
_UNKNOWN_LAYOUT = Layout("named columns", "", "", "")
_HARMONISED = {"HM_ID": "hm_rsid", "HM_A2": "hm_inferotherallele"}


def header_test(overrides: Mapping[str, str]) -> HeaderTest:
    """A header has two known names, or one from --columns."""
    for role in overrides:
        if role not in ROLES:
            raise UsageError(f"{option('columns')} has no {role}; {suggestion(role, ROLES)}")
    known = {*" ".join([*ROLES.values(), *(layout.marks for layout in LAYOUTS), "a2 allele"]).split()}
    named = set(map(column_key, overrides.values()))
    return lambda keys: len(known.intersection(keys) - {"b", "p"}) > 1 or not named.isdisjoint(keys)


@dataclass(frozen=True)
class Columns:
    """Where each role is in one table."""

    layout: Layout
    places: dict[str, int] = field(default_factory=dict)

    @staticmethod
    def find(table: TextTable, overrides: Mapping[str, str]) -> "Columns":
        keys = list(map(column_key, table.names))
        layout = next((layout for layout in LAYOUTS if set(layout.marks.split()) <= set(keys)), _UNKNOWN_LAYOUT)
        names = {**ROLES, "A1": layout.a1, "A2": layout.a2, "A1_FREQ": layout.frequency}
        names |= _HARMONISED | ({"REF": "ref", "ALT": "alt"} if layout.name == "PLINK 2" else {})
        places = {}
        for role, aliases in names.items():
            present = [key for alias in aliases.split() for key in fnmatch.filter(keys, alias)]
            if role not in overrides and (place := table.find(*present)) is not None:
                places[role] = place
        given = {role: table.place(name) for role, name in overrides.items()}
        if "A1" in given and given["A1"] != table.find(*layout.a1.split()):  # the usual frequency is another allele's
            places = {role: place for role, place in places.items() if role not in ("A1_FREQ", "A2")}
        for role, rival in (("OR", "BETA"), ("P", "NEG_LOG10_P"), ("ID", "HM_ID"), ("A2", "HM_A2")):
            if role in given:
                places.pop(rival, None)
        places = {
            role: place for role, place in places.items() if place not in given.values() or role in ("REF", "ALT")
        }
        return Columns(layout, places | given)

    def require(self, table: TextTable, what: str, *roles: str) -> None:
        if not any(role in self.places for role in roles):
            raise GriskError(
                f"{table.source}: cannot tell which column is {what} among "
                f"{listing(table.names, 20)}; name it with {option('columns', roles[0] + '=NAME')}"
            )

    def require_variants(self, table: TextTable) -> None:
        self.require(table, "the effect allele", "A1")
        if not {"CHROM", "POS"} <= set(self.places):
            self.require(table, "the variant's ID or position", "ID", "HM_ID")

    def of(self, *roles: str) -> list[int]:
        return [self.places[role] for role in roles if role in self.places]

    @property
    def text(self) -> list[int]:
        return self.of("CHROM", "POS", "ID", "HM_ID", "A1", "A2", "HM_A2", "REF", "ALT", "TEST")

    def _first_known(self, rows: Rows, *roles: str) -> pa.Array:
        """In each row, the first of these columns that is filled in, or `.`."""
        result = repeated(".", len(rows))
        for place in reversed(self.of(*roles)):
            cells = rows.text(place)
            blank = is_among(cells, MISSING_WORDS)
            if place == self.places.get("HM_A2"):  # several candidates say nothing
                blank |= matches(cells, "/")
            result = pc.if_else(blank, result, cells) if blank.any() else cells
        return result

    def variants(self, rows: Rows, autosomes: int | None) -> Variants:
        """With the effect allele as A1."""
        ids = self._first_known(rows, "HM_ID", "ID")
        a1, a2 = self._first_known(rows, "A1"), self._first_known(rows, "HM_A2", "A2")
        if "A2" not in self.places and "REF" in self.places:
            reference = rows.text(self.places["REF"])
            a2 = pc.if_else(pc.equal(a1, reference), rows.text(self.places["ALT"]), reference)
        if self.layout.name != "grisk" and not pc.ascii_upper(a1).equals(a1):
            lower = matches(a1, "^[acgt]+$") & matches(a2, r"^([acgt]+|\.)$")
            a1, a2 = (pc.if_else(lower, pc.ascii_upper(allele), allele) for allele in (a1, a2))
        labels = rows.text(self.places["CHROM"]) if "CHROM" in self.places else repeated("0", len(rows))
        if self.layout.mt and autosomes in (None, HUMAN_AUTOSOMES):
            labels = pc.if_else(pc.equal(labels, self.layout.mt), "MT", labels)
        chrom = chromosome_names(labels, autosomes)
        pos = rows.positions(self.places["POS"]) if "POS" in self.places else np.zeros(len(rows), np.int32)
        return Variants(chrom, pos, ids, a1, a2)

    def numbers(self, rows: Rows, role: str) -> np.ndarray:
        return rows.numbers(self.places[role]) if role in self.places else np.full(len(rows), np.nan)

    def effects(self, rows: Rows) -> np.ndarray:
        """Log odds ratios or other additive effects of A1."""
        if "BETA" in self.places or "OR" not in self.places:
            return self.numbers(rows, "BETA")
        return log_ratios(rows, self.places["OR"], rows.numbers(self.places["OR"]))


def log_ratios(rows: Rows, column: int, ratios: np.ndarray) -> np.ndarray:
    rows.refuse(
        ratios < 0,
        column,
        f"which cannot be an odds or hazard ratio; if it is a log, use {option('columns', 'BETA=NAME')}",
    )
    with np.errstate(divide="ignore"):
        return np.log(ratios)
