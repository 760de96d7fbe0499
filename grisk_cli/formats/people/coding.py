"""What the values in a column about people mean. It is decided on the whole column, before anyone is left out."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.people import Trait
from grisk_cli.data.texts import is_among
from grisk_cli.errors import GriskError, UsageError, listing, option
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows, looks_numeric
from grisk_cli.rules import Range, check_fields
from grisk_cli.stats.units import standard_deviation

PLINK_MISSING = -9.0
_FEW_ZEROS = 0.1  # of a column of 0, 1 and 2, for the zeros to be missing values
_CASE_WORDS = {"case": "control", "cases": "controls", "yes": "no", "true": "false", "affected": "unaffected"}
_CASE_AND_CONTROL = {"plink": (2, 1), "01": (1, 0)}


@dataclass(frozen=True, eq=False)
class Coding:
    """What the user has said of a column, and what its kind of file says."""

    case: str | None = None
    trait_coding: str | None = None
    missing_code: float | str | None = None  # a number in place of -9, or "none"
    source: str = "table"  # or "fam", "scores" or "pandas"

    def __post_init__(self) -> None:
        check_fields(self)
        object.__setattr__(self, "case", None if self.case is None else str(self.case))
        if self.case is not None and self.trait_coding:
            raise UsageError(f"{option('case')} and {option('trait_coding')} both say who is a case; give one of them")
        if self.missing_code not in (None, "none"):
            object.__setattr__(self, "missing_code", Range().check(option("missing_code"), self.missing_code))

    def remedy(self, options: str) -> str:
        return "recode it, or build a Trait or Variable" if self.source == "pandas" else options

    def is_missing(self, cells: pa.Array) -> np.ndarray:
        """In a column of words."""
        code = self.missing_code if isinstance(self.missing_code, int | float) else PLINK_MISSING
        return is_among(cells, [*MISSING_WORDS, f"{code:g}"])


def _is_among_values(code: float, values: np.ndarray) -> bool:
    """Whether other values come so near to a negative code that it could be one of them."""
    others = values[(values != code) & ~np.isnan(values)]
    return bool(len(others)) and (lowest := others.min()) < 0 and lowest - max(standard_deviation(others), 1) <= code


def measurements(rows: Rows, column: int, coding: Coding, is_trait: bool = False) -> np.ndarray:
    """Numbers, with NaN for the missing code. That -9 is a value holds for a covariate only where it could be one."""
    values = rows.numbers(column)
    rows.refuse(np.isinf(values), column, "but it must be a finite number")
    if isinstance(coding.missing_code, int | float):
        values = np.where(values == coding.missing_code, np.nan, values)
    if not (coded := values == PLINK_MISSING).any():
        return values
    stated = coding.missing_code is not None and coding.missing_code != PLINK_MISSING
    if stated and is_trait:
        return values
    if coding.source != "fam" and _is_among_values(PLINK_MISSING, values):
        if stated or coding.source == "scores":  # we write NA for a missing value
            return values
        choices = f"give {option('missing_code', 'none')} if it is a value, or {option('missing_code', -9)} if not"
        rows.refuse(coded, column, f"which may mean missing, but other values are near it; {coding.remedy(choices)}")
    return np.where(coded, np.nan, values)


def decode_trait(rows: Rows, column: int, name: str, coding: Coding) -> Trait:
    words = pc.utf8_lower(pc.ascii_trim(rows.text(column), '"'))
    filled = ~is_among(rows.text(column), MISSING_WORDS) & ~is_among(words, ["none"] if coding.case is None else [])
    present = filled & ~coding.is_missing(rows.text(column))
    if present.any() and not coding.trait_coding and looks_numeric(words.filter(present)).mean() < 0.5:
        return Trait(name, _decode_words(rows, column, words, present, coding))
    rows = replace(rows, columns={column: pc.if_else(filled, rows.text(column), "")})
    values = measurements(rows, column, coding, is_trait=True)
    kind = coding.trait_coding or _numeric_coding(rows, column, values, coding)
    if kind == "quantity":
        return Trait(name, values, binary=False)
    values = np.where((values == 0) & (kind == "plink"), np.nan, values)
    case, control = _CASE_AND_CONTROL[kind] if coding.case is None else _named_case(rows, name, values, coding.case)
    stray = ~np.isin(values, [case, control]) & ~np.isnan(values)
    rows.refuse(stray, column, f"where {case:g} is a case and {control:g} a control; write NA where it is unknown")
    return Trait(name, np.where(np.isnan(values), np.nan, values == case))


def _decode_words(rows: Rows, column: int, words: pa.Array, present: np.ndarray, coding: Coding) -> np.ndarray:
    counts = pc.value_counts(words.filter(present)).to_pylist()
    seen = [entry["values"] for entry in sorted(counts, key=lambda entry: -entry["counts"])]
    if coding.case is not None:
        if (case := coding.case.lower()) not in seen:
            raise GriskError(
                f"{rows.source}: no {rows.names[column]} is {case!r} ({option('case')}); it holds {listing(seen)}"
            )
        pair = [case, *[word for word in seen if word != case][:1]]
    elif not (pair := next((list(pair) for pair in _CASE_WORDS.items() if set(seen[:2]) <= set(pair)), [])):
        remedy = coding.remedy(f"say which word marks a case with {option('case')}")
        raise GriskError(f"{rows.source}: {rows.names[column]} holds {listing(seen)}; {remedy}")
    rows.refuse(present & ~is_among(words, pair), column, f"neither {' nor '.join(pair)}; write NA where it is unknown")
    return np.where(present, is_among(words, pair[:1]), np.nan)


def _numeric_coding(rows: Rows, column: int, values: np.ndarray, coding: Coding) -> str:
    known = values[~np.isnan(values)]
    seen = set(np.unique(known).tolist())
    if seen == {0, 1, 2} or (seen == {0, 2} and coding.case is None):
        _require_few_zeros(rows, column, known, coding)
        return "plink"
    if coding.case is not None or seen <= {0, 1, 2}:
        return "01" if 0 in seen else "plink"
    odd = ~np.isin(values, [0, 1, 2]) & ~np.isnan(values)
    codes = len(strays := seen - {0, 1, 2}) == 1 or all(code < 0 and code.is_integer() for code in strays)
    if odd.sum() * 20 < len(values) and codes and len(seen & {0, 1, 2}) == 2:
        choices = f"write NA where it is unknown, or give {option('trait_coding', 'quantity')}"
        rows.refuse(odd, column, f"where the rest are cases and controls; {coding.remedy(choices)}")
    return "quantity"


def _require_few_zeros(rows: Rows, column: int, known: np.ndarray, coding: Coding) -> None:
    """In a .fam 0 is missing by definition. Elsewhere it may be a control, or a count."""
    zeros, ones, twos = np.bincount(known.astype(int)).tolist()
    if coding.source == "fam" or (coding.source != "scores" and zeros <= _FEW_ZEROS * len(known) and zeros < ones):
        return
    choices = (
        f"give {option('trait_coding', 'plink')} if 2 is a case and 0 is missing, "
        f"{option('trait_coding', '01')} with {option('missing_code', 2)} if 1 is a case and 2 is unknown, "
        f"or {option('trait_coding', 'quantity')}"
    )
    raise GriskError(
        f"{rows.source}: {rows.names[column]} has {zeros:,} zeros, {ones:,} ones and {twos:,} twos, "
        f"which can be read in several ways; {coding.remedy(choices)}"
    )


def _named_case(rows: Rows, name: str, values: np.ndarray, case: str) -> tuple[float, float]:
    seen = np.unique(values[~np.isnan(values)]).tolist()
    code = next((value for value in seen if case in (f"{value:g}", str(value))), None)
    if code is None or len(seen) > 2:
        held = listing(f"{value:g}" for value in seen)
        raise GriskError(
            f"{rows.source}: {option('case')} {case} needs two values, one of them {case}, but {name} holds {held}"
        )
    return code, next((value for value in seen if value != code), code)
