"""The options of scoring, which check themselves."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grisk_cli.data.models import Calibration, Model
from grisk_cli.errors import GriskError, UsageError, listing, option
from grisk_cli.rules import RULES, STUDY, check_fields
from grisk_cli.stats.risk import at_prevalence, log_odds

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decision:
    prevalence: float | str | None = None  # a share, or STUDY for the model's own case fraction
    loss_ratio: float = 1
    threshold: float | None = None  # on the score, instead of a probability

    def __post_init__(self) -> None:
        check_fields(self, but="prevalence" if isinstance(self.prevalence, str) else "")
        if isinstance(self.prevalence, str) and self.prevalence != STUDY:
            raise UsageError(
                f"{option('prevalence')} is {self.prevalence!r}, but must be {RULES['prevalence']}, or {STUDY!r}"
            )

    def needs_probability(self, extras: tuple[str, ...]) -> bool:
        return "probability" in extras or ("class" in extras and self.threshold is None)

    def calibration(self, name: str, model: Model, nested: bool) -> Calibration:
        """The model's calibration, moved to the prevalence."""
        stored = model.calibration
        if stored is None:
            raise GriskError(
                f"{name} cannot give a probability: it has no intercept and slope. "
                "Make it with grisk weights --calibrate --bfile SET, "
                f"grisk nbc or grisk tune; a class needs only {option('threshold')}"
            )
        if nested and not model.calibrates_parts:
            raise GriskError(
                f"{name}: its calibration holds for the whole model, "
                f"not for {option('nested')} parts; calibrate the size you choose"
            )
        if self.prevalence is None and not stored.prior_given:
            raise UsageError(
                f"{name}: a probability needs {option('prevalence', 'K')}, the share of cases among people like these. "
                f"{option('prevalence', 'study')} takes the training set's case fraction, "
                f"{stored.prior:.3g}, which is not a person's risk"
            )
        return stored if isinstance(self.prevalence, str | None) else at_prevalence(stored, self.prevalence)

    def classes(self, scores: np.ndarray, calibration: Calibration | None) -> np.ndarray:
        """2 for a case and 1 for a control, as in PHENO."""
        if self.threshold is None and calibration:
            return 1 + (log_odds(scores, calibration) > math.log(self.loss_ratio))
        return 1 + (scores > self.threshold)


@dataclass(frozen=True)
class Scoring:
    nested: Sequence[int] = ()
    add: tuple[str, ...] = ()
    decision: Decision = field(default_factory=Decision)
    min_match: float = 0.75
    skip_unmatched: bool = False
    missing: str = "mean"
    ambiguous: str = "auto"

    def __post_init__(self) -> None:
        check_fields(self)
        if list(self.nested) != sorted(self.nested):
            raise UsageError(f"{option('nested')} has {listing(self.nested)}, but its sizes must ascend")
        ways = (self.decision.threshold is not None) + (self.decision.loss_ratio != 1)
        if ways > ("class" in self.add):
            raise UsageError(
                f"{option('threshold')} and {option('loss_ratio')} are two ways to draw {option('add', 'class')}; "
                "give one of them, with it"
            )
        if self.decision.prevalence and not self.decision.needs_probability(self.add):
            log.warning(f"{option('prevalence')} changes only {option('add', 'probability')} and class")
