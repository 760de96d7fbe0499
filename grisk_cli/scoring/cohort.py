"""The score columns of matched models on one fileset. Plain sums wait, and share one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.people import Variable
from grisk_cli.scoring.matching import Match, Matcher
from grisk_cli.scoring.risk import Decision
from grisk_cli.scoring.structured import structured_scores
from grisk_cli.scoring.sums import Sum, SumBuilder, add_up, running_scores
from grisk_cli.tables.model_types import Model, WeightModel


@dataclass(frozen=True)
class Scoring:
    """The options of `grisk score`."""

    nested: Sequence[int] = ()
    add: tuple[str, ...] = ()
    decision: Decision = field(default_factory=Decision)
    min_match: float = 0.75
    skip_unmatched: bool = False
    missing: str = "mean"
    ambiguous: str = "auto"


@dataclass
class Request:
    """A model's columns on one fileset. They are filled in at once, or wait for the shared pass."""

    columns: list[np.ndarray] = field(default_factory=list)


class Cohort:
    def __init__(self, fileset: Fileset) -> None:
        self.matcher = Matcher(fileset)
        self._waiting: list[tuple[Sum, Request]] = []

    def request(
        self, model: Model, match: Match, frequency: np.ndarray | None, exposures: Sequence[Variable], options: Scoring
    ) -> Request:
        if not isinstance(model, WeightModel):
            return Request([structured_scores(model, match, self.matcher.fileset, exposures)])
        builder = SumBuilder(model, match, self.matcher, frequency, options.missing == "zero")
        sizes = options.nested or [len(model.variants)]
        if model.is_ensemble and model.calibration:
            parts = running_scores(self.matcher, [builder.build(row, row + 1) for row in range(sizes[-1])])
            return Request(_ensemble(parts, model.calibration.intercept, sizes))
        if options.nested:
            segments = [builder.build(start, stop) for start, stop in zip([0, *sizes], sizes, strict=False)]
            return Request(list(running_scores(self.matcher, segments)))
        self._waiting.append((builder.build(), Request()))
        return self._waiting[-1][1]

    def run(self) -> None:
        if self._waiting:
            totals = add_up(self.matcher, [one for one, _ in self._waiting], "Scoring")
            while totals:
                one, request = self._waiting.pop()
                request.columns.append(totals.pop() / one.scale)


def _ensemble(parts: Iterable[np.ndarray], intercept: float, sizes: Sequence[int]) -> list[np.ndarray]:
    """The log odds of the mean probability of the nested classifiers, less the intercept."""
    columns, wanted = [], set(sizes)
    case = control = np.array(-np.inf)
    for size, scores in enumerate(parts, 1):
        case = np.logaddexp(case, -np.logaddexp(0, -scores - intercept))
        control = np.logaddexp(control, -np.logaddexp(0, scores + intercept))
        if size in wanted:
            columns.append(case - control - intercept)
    return columns
