"""The values that each option may take. The library checks against them, and the shell builds its options from them."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from grisk_cli.errors import UsageError, option, suggestion


@dataclass(frozen=True, eq=False)
class Range:
    """Finite numbers of any numeric type, which come back as Python's own."""

    low: float | None = None
    high: float | None = None
    whole: bool = False
    low_open: bool = False
    high_open: bool = False

    def holds(self, value: Any) -> bool:
        number = value
        if isinstance(value, bool) or not isinstance(value, Real) or not abs(number) < math.inf:
            return False
        above = self.low is None or number > self.low or (number == self.low and not self.low_open)
        below = self.high is None or number < self.high or (number == self.high and not self.high_open)
        return above and below and not (self.whole and number % 1)

    def check(self, label: str, value: Any) -> Any:
        if not self.holds(value):
            raise UsageError(f"{label} is {value!r}, but must be {self}")
        return int(value) if self.whole or hasattr(value, "__index__") else float(value)

    def __str__(self) -> str:
        noun = "a whole number" if self.whole else "a number"
        if self.low is None:
            return "a finite number"
        start = f"{noun} {'above' if self.low_open else 'from'} {self.low:,}"
        if self.high is None:
            return start if self.low_open else f"{start} up"
        return f"{start} {'and below' if self.high_open else 'and up to' if self.low_open else 'to'} {self.high:,}"


@dataclass(frozen=True, eq=False)
class OneOf:
    names: tuple[str, ...]

    def check(self, label: str, value: Any) -> str:
        if not isinstance(value, str) or value not in self.names:
            raise UsageError(f"{label} cannot be {value!r}; {suggestion(str(value), self.names)}")
        return value


class Switch:
    def check(self, label: str, value: Any) -> bool:
        if not isinstance(value, Hashable) or value not in (True, False):
            raise UsageError(f"{label} is {value!r}, but must be True or False")
        return bool(value)


@dataclass(frozen=True, eq=False)
class Several:
    """Distinct values in their first order. One name alone counts as a list of one."""

    each: Range | OneOf

    def check(self, label: str, values: Any) -> tuple[Any, ...]:
        if not isinstance(values, Iterable):
            raise UsageError(f"{label} is {values!r}, but must be a list")
        listed = [values] if isinstance(values, str) else values
        return tuple(dict.fromkeys(self.each.check(f"an item of {label}", value) for value in listed))


COUNT = Range(1, whole=True)
SHARE = Range(0, 1)
CHANCE = Range(0, 1, low_open=True, high_open=True)
MOST_COMPONENTS = 100
STUDY = "study"  # as a prevalence, the share of cases that a model was trained on
ROLES = (  # of the columns of another program's table
    *("CHROM", "POS", "ID", "A1", "A2", "A1_FREQ", "A2_FREQ", "BETA", "OR", "SE", "Z", "P", "NEG_LOG10_P"),
    *("N", "N_CASES", "N_CONTROLS", "N_EFF", "INFO", "TEST"),
)
EXTRAS = ("probability", "class", "z", "percentile", "prediction")

RULES: dict[str, Range | OneOf | Switch | Several] = {
    "threads": Range(1, 1024, whole=True),
    "seed": Range(0, 2**32 - 1, whole=True),
    "autosomes": COUNT,
    "hard_calls": Switch(),
    "trait_coding": OneOf(("plink", "01", "quantity")),
    "pcs": Range(0, MOST_COMPONENTS, whole=True),
    "test": CHANCE,
    # assoc
    "maf": Range(0, 0.5),
    "geno": SHARE,
    "hwe": SHARE,
    "genotypic": Switch(),
    # weights and nbc
    "top": COUNT,
    "max_p": Range(0, 1, low_open=True),
    "everything": Switch(),
    "rank_by": OneOf(("p", "bf")),
    "clump": Switch(),
    "clump_r2": SHARE,
    "clump_kb": Range(0),
    "min_info": Range(0),
    "n": COUNT,
    "n_cases": COUNT,
    "n_controls": COUNT,
    "inheritance": OneOf(("additive", "genotypic")),
    "effort": COUNT,
    "prior": CHANCE,
    "pseudocount": Range(0),
    "ensemble": Switch(),
    "raw": Switch(),
    "format": OneOf(("grisk", "pgs", "plink")),
    # forward-roc and tune
    "folds": Range(2, whole=True),
    "bags": Range(1, 10_000, whole=True),
    "steps": Range(1, 100, whole=True),
    "max_steps": Range(1, 100, whole=True),
    "whole_path": Switch(),
    # score and evaluate
    "nested": Several(COUNT),
    "add": Several(OneOf(EXTRAS)),
    "prevalence": CHANCE,
    "loss_ratio": Range(0, low_open=True),
    "threshold": Range(),
    "or_per_sd": Range(0.01, 100),
    "in_sample": Switch(),
    "min_match": SHARE,
    "skip_unmatched": Switch(),
    "missing": OneOf(("mean", "zero")),
    "ambiguous": OneOf(("auto", "keep", "drop")),
    # simulate
    "cases": Range(0, whole=True),
    "controls": Range(0, whole=True),
    "null_variants": Range(0, whole=True),
    "missing_rate": SHARE,
}


def checked(name: str, value: Any) -> Any:
    return RULES[name].check(option(name), value)


def checked_if_given(name: str, value: Any) -> Any:
    return None if value is None else checked(name, value)


def check_fields(options: Any, but: str = "") -> None:
    """Check each field of a dataclass that has a rule. None passes where it is the default."""
    for entry in fields(options):
        if entry.name in RULES and entry.name != but:
            check = checked_if_given if entry.default is None else checked
            object.__setattr__(options, entry.name, check(entry.name, getattr(options, entry.name)))
