"""The account of one model's match: what was found, what had no calls, and what was filled in from where."""

import logging
from collections.abc import Sequence

import numpy as np

from grisk_cli.data.models import Model, WeightModel
from grisk_cli.genotypes.coverage import Coverage
from grisk_cli.genotypes.match import FATES, Match
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.genotypes.sums import AlignedWeights

log = logging.getLogger(__name__)


class Account:
    def __init__(
        self, name: str, model: Model, match: Match, frequency: np.ndarray | None, used: slice = slice(None)
    ) -> None:
        self.name, match = name, match[used]
        known = frequency[used] if frequency is not None and isinstance(model, WeightModel) else None
        self.coverage = Coverage(model.terms()[used], known, ~match.repeated, match.found)
        self._fates = np.bincount(match.fates(), minlength=len(FATES))
        self.share_present = self.coverage.shares[1]  # of the weight, with calls or not
        self._filled = 0.0

    def count_calls(self, matcher: Matcher, terms: Sequence[AlignedWeights]) -> None:
        """After the pass, which counts them as it goes. A variant with no calls is unmatched."""
        lacking = possible = 0
        for part in terms:
            missing, people = matcher.missing_calls(part.rows)
            if (empty := (missing == people) & (people > 0)).any():
                lost = part[empty]
                self.coverage.lose(lost.weights, lost.frequency)
                self._fates[FATES.index("no_calls")] += empty.sum()
            lacking, possible = lacking + int(missing.sum(dtype=np.int64)), possible + int(people.sum(dtype=np.int64))
        self._filled = lacking / max(possible, 1)

    @property
    def without_calls(self) -> int:
        return int(self._fates[FATES.index("no_calls")])

    def report(self, fill: str = "", unmatched: str = "") -> None:
        """`fill` says what a missing call adds, and `unmatched` what an unmatched variant does."""
        counts = zip(FATES[1:], self._fates[1:], strict=True)
        details = ", ".join(f"{count:,} {fate.replace('_', ' ')}" for fate, count in counts if count)
        log.info(f"{self.name}: {self.coverage.summary()}{details and f' ({details})'}")
        notes = [f"{self._filled:.{1 if self._filled >= 0.001 else 4}%} of the calls are missing and {fill}"] * bool(
            self._filled
        )
        notes += [f"unmatched variants {unmatched}"] * bool(self.coverage.shares[0] < 1)
        if fill and notes:
            log.info(f"{self.name}: {'; '.join(notes)}")


def what_is_added(model: Model, has_reference: bool, policy: str) -> tuple[str, str]:
    """By a missing call and by an unmatched variant, in words."""
    if not isinstance(model, WeightModel):
        return "are not used", "are not used"
    if policy == "zero":
        return "add nothing", "add nothing"
    stated, frequencies = (
        np.zeros(1, bool) if values is None else np.isfinite(values) for values in (model.missing, model.frequency)
    )
    if stated.all():
        return "are filled in from the model's W_MISSING", "add W_MISSING"
    offered = {
        "the model's W_MISSING": stated.any(),
        "the reference's frequencies": has_reference,
        "the file's frequencies": frequencies.any() and not stated.any(),
    }
    if not (sources := ", else ".join(source for source, there in offered.items() if there)):
        return (
            "are filled in from these people's frequencies",
            "add nothing, so cohorts with other variants do not compare",
        )
    fill, mean = f"are filled in from {sources}", f"add their mean from {sources}"
    return (fill, mean) if frequencies.all() else (f"{fill}, else these people's", f"{mean}, else nothing")
