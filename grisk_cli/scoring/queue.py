"""The score columns of matched models on one fileset. Plain sums wait, and share one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.people import Variable
from grisk_cli.genotypes.coverage import magnitudes
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import Match
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.genotypes.sums import AlignedWeights, add_up, running_scores
from grisk_cli.scoring.aligning import WeightAligner
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.structured import structured_scores

_HEAVIEST, _STRETCHES = 4096, 16


@dataclass
class Request:
    """A model's columns on one fileset. They are filled in at once, or wait for the shared pass."""

    terms: list[AlignedWeights]  # the matched variants
    columns: list[np.ndarray] = field(default_factory=list)
    summed_by: Matcher | None = None  # if it is one plain sum

    def by_stretch(self) -> np.ndarray | None:
        """(stretches of the genome, people): what the heaviest variants in each add."""
        if self.summed_by is None:
            return None
        terms, count = self.terms[0], len(self.summed_by.fileset.variants)
        terms = terms[np.sort(np.argsort(-magnitudes(terms.weights), kind="stable")[:_HEAVIEST])]
        ends = terms.rows.searchsorted(np.arange(_STRETCHES + 1) * count // _STRETCHES)
        return np.array(add_up(self.summed_by, [terms[slice(*part)] for part in pairwise(ends)])) / terms.scale


class ScoreQueue:
    def __init__(self, fileset: Fileset) -> None:
        self.matcher = Matcher(fileset)
        self._waiting: list[Request] = []

    def request(
        self, model: Model, match: Match, frequency: np.ndarray | None, exposures: Sequence[Variable], options: Scoring
    ) -> Request:
        if not isinstance(model, WeightModel):
            terms = AlignedWeights(match.rows, match.swapped, model.terms(), None, None, 1)[match.found]
            return Request([terms], [structured_scores(model, match, self.matcher.fileset, exposures)])
        aligner = WeightAligner(model, match, self.matcher, frequency, options.missing == "zero")
        sizes = options.nested or [len(model.variants)]
        if model.ensemble is not None:
            segments = [aligner.build(row, row + 1) for row in range(sizes[-1])]
            return Request(segments, _ensemble(running_scores(self.matcher, segments), model.ensemble, sizes))
        if options.nested:
            segments = [aligner.build(start, stop) for start, stop in zip([0, *sizes], sizes, strict=False)]
            return Request(segments, list(running_scores(self.matcher, segments)))
        self._waiting.append(Request([aligner.build()], summed_by=self.matcher))
        return self._waiting[-1]

    def run(self) -> None:
        if self._waiting:
            totals = add_up(self.matcher, [request.terms[0] for request in self._waiting], "Scoring")
            while totals:
                request = self._waiting.pop()
                request.columns.append(totals.pop() / request.terms[0].scale)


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
