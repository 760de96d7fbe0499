"""People, and what is known of them besides their genotypes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.errors import GriskError

MALE, FEMALE = 1, 2


def person_keys(*ids: pa.Array) -> pa.Array:
    """One text per person to join on. Quotes around an ID are dropped, as a spreadsheet would."""
    return pc.binary_join_element_wise(*(pc.ascii_trim(column, '"') for column in ids), "\t")


def first_repeat(keys: pa.Array) -> int | None:
    """The first row whose key an earlier row has."""
    repeats = np.flatnonzero(keys.dictionary_encode().indices.to_numpy() != np.arange(len(keys)))
    return int(repeats[0]) if len(repeats) else None


def positions(keys: pa.Array, among: pa.Array) -> np.ndarray:
    """Each key's first row in `among`, or -1."""
    return pc.index_in(keys, among).fill_null(-1).to_numpy()


@dataclass(frozen=True)
class People:
    fid: pa.Array
    iid: pa.Array
    sex: np.ndarray

    def __len__(self) -> int:
        return len(self.sex)

    def __getitem__(self, rows: np.ndarray) -> "People":
        return People(self.fid.take(rows), self.iid.take(rows), self.sex[rows])

    def keys(self) -> pa.Array:
        return person_keys(self.fid, self.iid)


@dataclass(frozen=True)
class Trait:
    """One value per person: 1 for a case and 0 for a control, or a quantity. NaN is missing."""

    name: str
    values: np.ndarray
    binary: bool = True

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
        return Trait(self.name, np.where(included, self.values, np.nan), self.binary)

    def describe(self) -> str:
        cases, controls = self.classes.sum(axis=1)
        sizes = f"{cases:,} cases, {controls:,} controls" if self.binary else f"{self.known.sum():,} quantities"
        return f"trait {self.name}: {sizes}, {(~self.known).sum():,} missing"

    def require_variation(self) -> None:
        if len(np.unique(self.values[self.known])) < 2:
            needed = "both cases and controls are" if self.binary else "values that differ are"
            raise GriskError(f"{self.describe()}; {needed} needed (--pheno FILE reads the trait from a table)")

    def require_classes(self, job: str) -> None:
        if not self.binary:
            raise GriskError(f"{job} needs cases and controls, and trait {self.name} is a quantity")
        self.require_variation()


@dataclass(frozen=True)
class Variable:
    """A covariate or an exposure: numbers, or indexes into `levels`. NaN is missing."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...] | None = None
