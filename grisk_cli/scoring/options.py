"""The options of scoring, which check themselves."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grisk_cli.data.calibration import Calibration
from grisk_cli.data.models import Model
from grisk_cli.errors import GriskError, UsageError, listing, option
from grisk_cli.rules import RULES, STUDY, check_fields
from grisk_cli.stats.risk import at_prevalence, published_calibration

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Decision:
    prevalence: float | str | None = None  # a share, or STUDY for the model's own case fraction
    loss_ratio: float = 1
    threshold: float | None = None  # on the score, instead of a probability
    or_per_sd: float | None = None  # a published effect, instead of the model's calibration

    def __post_init__(self) -> None:
        check_fields(self, but="prevalence" if isinstance(self.prevalence, str) else "")
        if isinstance(self.prevalence, str) and self.prevalence != STUDY:
            raise UsageError(
                f"{option('prevalence')} is {self.prevalence!r}, but must be {RULES['prevalence']}, or {STUDY!r}"
            )
        if self.or_per_sd and isinstance(self.prevalence, str | None):
            raise UsageError(
                f"{option('or_per_sd')} needs {option('prevalence', 'K')}, the share of cases among these people"
            )

    def needs_probability(self, extras: tuple[str, ...]) -> bool:
        return "probability" in extras or ("class" in extras and self.threshold is None)

    def calibration(self, name: str, model: Model, size: int | None, quantity: bool) -> Calibration:
        """The model's, or that of its first `size` variants, moved to the prevalence; or the published effect's."""
        if self.or_per_sd and not quantity and not isinstance(self.prevalence, str | None):
            return published_calibration(self.or_per_sd, self.prevalence)
        if model.calibration is None:
            others = (
                ""
                if quantity
                else f", or give a published {option('or_per_sd')}; a class needs only {option('threshold')}"
            )
            raise GriskError(
                f"{name} cannot give a {'prediction' if quantity else 'probability'}: it has no intercept and slope. "
                f"Fit them on other people with grisk combine or grisk weights --calibrate{others}"
            )
        stored = model.calibration if size is None else model.calibration_of_first(size)
        if stored is None:
            raise GriskError(
                f"{name}: its calibration holds for the whole model, not for {option('nested')} parts; "
                "calibrate the size you choose"
            )
        if quantity != (stored.prior is None):
            kind, extra = ("cases and controls", "probability") if quantity else ("a quantity", "prediction")
            raise UsageError(f"{name} is a model of {kind}; use {option('add', extra)}")
        if self.prevalence is None and stored.prior and not stored.prior_given:
            raise UsageError(
                f"{name}: a probability needs {option('prevalence', 'K')}, the share of cases among people like these. "
                f"{option('prevalence', 'study')} takes the training set's case fraction, "
                f"{stored.prior:.3g}, which is not a person's risk"
            )
        return stored if isinstance(self.prevalence, str | None) else at_prevalence(stored, self.prevalence)

    def classes(self, scores: np.ndarray, log_odds: np.ndarray | None) -> np.ndarray:
        """2 for a case and 1 for a control, as in PHENO."""
        if self.threshold is None and log_odds is not None:
            return np.where(np.isnan(log_odds), np.nan, 1 + (log_odds > math.log(self.loss_ratio)))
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
    in_sample: bool = False  # keep the trait even of people who trained a model
    min_info: float | None = None
    pcs: int | None = None  # the components that z and percentile allow for; by default those that show ancestry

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
        if "prediction" in self.add and self.decision.needs_probability(self.add):
            raise UsageError(f"{option('add', 'prediction')} is for a quantity, and probability and class are not")
        if self.decision.prevalence and not self.decision.needs_probability(self.add):
            log.warning(f"{option('prevalence')} changes only {option('add', 'probability')} and class")

    @property
    def places_people(self) -> bool:
        return bool(
            {"z", "percentile"} & set(self.add)
            or (self.decision.or_per_sd and self.decision.needs_probability(self.add))
        )
