"""An evaluation's rows, with what its plots and its report need beside them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grisk_cli.data.frames import Row
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.scores import Scores
from grisk_cli.evaluation.sample import fitted_lines, groups_of, varies
from grisk_cli.stats.roc import Roc


@dataclass(frozen=True, eq=False)
class Results:
    scores: Scores
    trait: Trait
    rows: list[Row]
    covariates: Sequence[Variable] = ()
    by: Variable | None = None
    prevalence: float | None = None
    seed: int = 1

    def groups(self) -> Iterator[tuple[str | None, "Results"]]:
        for group, trait in groups_of(self.scores, self.trait, self.by):
            yield (
                group,
                replace(self, trait=trait, by=None, rows=[row for row in self.rows if row.get("GROUP") == group]),
            )

    def roc_curves(self, names: Iterable[str]) -> Iterator[tuple[str, Roc]]:
        """Of each score alone. With covariates, also their held-out fit without it and with it."""
        shared: Any = None
        for name in names:
            tables = [replace(self.scores, trait=self.trait, columns={name: self.scores.columns[name]})]
            tables += (
                [fitted_lines(self.scores, self.trait, self.covariates, name, self.seed)] if self.covariates else []
            )
            for label, table in ((name, one) for one in tables for name in one.columns):
                score, outcome = table.paired(label, self.trait)
                if label == "covariates" and table is not tables[0]:
                    if np.array_equal(score, shared):
                        continue
                    label, shared = label if shared is None else f"covariates of {name}", score
                if varies(outcome):
                    yield label, Roc.of(score, outcome == 1)
