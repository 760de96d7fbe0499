"""People, and what is known of them besides their genotypes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.errors import GriskError, counted, option, require_rows

MALE, FEMALE = 1, 2
_EXTREME = 1e250  # leaves room for effects, and their sums, to be numbers
FAM_TRAIT = "fam"  # the name of a trait that a fileset itself holds


def person_keys(*ids: pa.Array) -> pa.Array:
    """One text per person to join on. Quotes around an ID are dropped, as a spreadsheet would."""
    return pc.binary_join_element_wise(*(pc.ascii_trim(column, '"') for column in ids), "\t")


@dataclass(frozen=True, eq=False)
class People:
    fid: pa.Array
    iid: pa.Array
    sex: np.ndarray
    parents: tuple[pa.Array, ...] = ()  # the IIDs of fathers and of mothers, within each FID; null if unknown

    def __len__(self) -> int:
        return len(self.sex)

    def __getitem__(self, rows: np.ndarray) -> "People":
        return People(
            self.fid.take(rows), self.iid.take(rows), self.sex[rows], tuple(ids.take(rows) for ids in self.parents)
        )

    def keys(self) -> pa.Array:
        return person_keys(self.fid, self.iid)

    def in_id_order(self) -> np.ndarray:
        """Their numbers. Whatever is drawn at random starts from these, so that the order of a .fam cannot matter."""
        return pc.sort_indices(self.keys()).to_numpy().astype(int)

    def require_values(self, *columns: "Trait | Variable | None") -> None:
        """Arrays made in Python must have a value for each of these people."""
        for column in (column for column in columns if column is not None):
            if not isinstance(column, Trait | Variable):
                raise GriskError(f"expected a Trait, a Variable or a pandas table, and got {type(column).__name__}")
            require_rows("people", len(self), **{column.name: column.values})


def _measurements(label: str, values: Any) -> np.ndarray:
    """One finite float or NaN for each person."""
    if hasattr(values, "iloc") and not np.array_equal(values.index, np.arange(len(values))):
        raise GriskError(
            f"{label} has an index of its own, but would be taken in order; "
            "pass the Series itself to join it by ID, or its .to_numpy()"
        )
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        raise GriskError(f"{label} must hold numbers, with NaN where one is missing") from None
    if numbers.ndim != 1 or np.isinf(numbers).any():
        raise GriskError(f"{label} must hold one finite number, or NaN, for each person")
    return numbers


@dataclass(frozen=True, eq=False)
class Trait:
    """One value per person: 1 for a case and 0 for a control, or a quantity. NaN is missing."""

    name: str
    values: np.ndarray
    binary: bool = True
    of_fileset: bool = False  # it came with the genotypes, and nothing says which trait it is

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", values := _measurements(f"trait {self.name}", self.values))
        if not 1 / _EXTREME < (largest := np.fmax.reduce(np.abs(values), initial=0) or 1) < _EXTREME:
            raise GriskError(
                f"trait {self.name} reaches {largest:g}, beyond the limit of 1e-250 to 1e250; change its unit"
            )
        if self.binary and (odd := (values != 0) & (values != 1) & self.known).any():
            raise GriskError(
                f"trait {self.name} holds {values[odd][0]:g}, but a case is 1, a control 0 and missing NaN; "
                "subtract 1 from PLINK's codes, or give a quantity binary=False"
            )

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def classes(self) -> np.ndarray:
        """(2, people): the cases, then the controls."""
        return np.array([self.values == 1, self.values == 0])

    @property
    def case_fraction(self) -> float:
        return float(np.nanmean(self.values))

    def codes(self) -> np.ndarray:
        """As files hold it: 2 for a case and 1 for a control."""
        return self.values + 1 if self.binary else self.values

    def among(self, included: np.ndarray) -> "Trait":
        """The same trait, missing for everyone else."""
        return replace(self, values=np.where(included, self.values, np.nan))

    def describe(self) -> str:
        cases, controls = self.classes.sum(axis=1)
        sizes = f"{cases:,} cases, {controls:,} controls" if self.binary else f"{self.known.sum():,} quantities"
        return f"trait {self.name}: {sizes}, {(~self.known).sum():,} missing"

    def require_variation(self) -> None:
        if len(np.unique(self.values[self.known])) < 2:
            needed = "both cases and controls are" if self.binary else "values that differ are"
            raise GriskError(
                f"{self.describe()}; {needed} needed ({option('trait', 'FILE')} reads the trait from a table)"
            )

    def require_classes(self, job: str) -> None:
        if not self.binary:
            raise GriskError(f"{job} needs cases and controls, and trait {self.name} is a quantity")
        self.require_variation()

    def require_same_as(self, name: str | None) -> None:
        """A fileset's own trait cannot be taken for the one, from a table, that statistics or a model are of."""
        if self.of_fileset and name not in (None, FAM_TRAIT):
            raise GriskError(
                f"the statistics or model are of trait {name}, and the .fam may hold another; "
                f"give the same {option('trait')} here"
            )


@dataclass(frozen=True, eq=False)
class Variable:
    """A covariate or an exposure: numbers, or indexes into `levels`. NaN is missing."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", values := _measurements(self.name, self.values))
        if self.levels is not None:
            object.__setattr__(self, "levels", tuple(map(str, self.levels)))
            if not np.isin(values[~np.isnan(values)], np.arange(len(self.levels))).all():
                raise GriskError(f"{self.name} must hold indexes into its {counted(len(self.levels), 'level')}, from 0")


class Component(Variable):
    """A principal component that grisk found. No later cohort can be given it, so a model never asks for it."""


@dataclass(frozen=True, eq=False)
class Links:
    """Pairs of relatives, by their numbers among some people."""

    first: np.ndarray
    second: np.ndarray
    closeness: np.ndarray  # on the scale of kinship

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, pairs: np.ndarray) -> "Links":
        return Links(self.first[pairs], self.second[pairs], self.closeness[pairs])

    def among(self, included: np.ndarray) -> "Links":
        return self[included[self.first] & included[self.second]]


UNRELATED = Links(np.empty(0, int), np.empty(0, int), np.empty(0))
