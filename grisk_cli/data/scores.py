"""People's scores."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from grisk_cli.data.frames import data_frame
from grisk_cli.data.people import People, Trait
from grisk_cli.data.texts import repeated
from grisk_cli.errors import require_rows
from grisk_cli.rules import EXTRAS

if TYPE_CHECKING:
    import pandas as pd

IN_SAMPLE = "IN_SAMPLE"


@dataclass(frozen=True, eq=False)
class Scores:
    people: People
    trait: Trait | None
    columns: dict[str, np.ndarray]  # NAME, NAME@45 for a nested score, and extras such as NAME:probability
    in_sample: bool = False  # some of these people trained a model, so their trait was withheld

    def __post_init__(self) -> None:
        self.people.require_values(self.trait)
        require_rows("people", len(self.people), **{f"score {name}": column for name, column in self.columns.items()})

    def __getitem__(self, rows: np.ndarray) -> "Scores":
        """Those of the people with these numbers."""
        trait = self.trait and replace(self.trait, values=self.trait.values[rows])
        return Scores(
            self.people[rows], trait, {name: column[rows] for name, column in self.columns.items()}, self.in_sample
        )

    @property
    def names(self) -> list[str]:
        """The score columns, without the extras."""
        return [name for name in self.columns if name.rpartition(":")[2] not in EXTRAS or ":" not in name]

    def paired(self, name: str, trait: Trait) -> tuple[np.ndarray, np.ndarray]:
        """One column's scores and the trait's values, for the people who have both."""
        known = trait.known & ~np.isnan(self.columns[name])
        return self.columns[name][known], trait.values[known]

    def with_people(self) -> dict[str, Any]:
        pheno = np.full(len(self.people), np.nan) if self.trait is None else self.trait.codes()
        marks = {IN_SAMPLE: repeated("yes", len(pheno))} if self.in_sample else {}
        return {"FID": self.people.fid, "IID": self.people.iid, "PHENO": pheno, **self.columns, **marks}

    def to_pandas(self) -> "pd.DataFrame":
        """The table as `grisk score` writes it."""
        return data_frame(self.with_people())


def nested_size(name: str) -> tuple[str, int | None]:
    """`NAME@45` is the first 45 variants of NAME."""
    found = re.fullmatch(r"(.*)@([0-9]{1,9})", name)
    return (found[1], int(found[2])) if found else (name, None)
