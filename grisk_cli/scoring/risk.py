"""From a score to a probability, a class, or a place among other people."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from grisk_cli.association.regression import logit, sigmoid
from grisk_cli.errors import GriskError, UsageError
from grisk_cli.tables.model_types import Calibration, Model


@dataclass(frozen=True)
class Decision:
    prevalence: float | str | None = None  # a share, or "study" for the model's own case fraction
    loss_ratio: float = 1
    threshold: float | None = None  # on the score, instead of a probability

    def needs_probability(self, extras: tuple[str, ...]) -> bool:
        return "probability" in extras or ("class" in extras and self.threshold is None)

    def calibration(self, name: str, model: Model, nested: bool) -> Calibration:
        """The model's calibration, moved to the prevalence."""
        stored = model.calibration
        if stored is None:
            raise GriskError(
                f"{name} cannot give a probability: it has no intercept and slope. "
                "Make it with grisk weights --calibrate --bfile SET, "
                "grisk nbc or grisk tune; a class needs only --threshold"
            )
        if nested and model.about.get("method") != "nbc":
            raise GriskError(
                f"{name}: its calibration holds for the whole model, "
                "not for --nested parts; calibrate the size you choose"
            )
        if self.prevalence is None and not stored.prior_given:
            raise UsageError(
                f"{name}: a probability needs --prevalence K, the share of cases among people like these. "
                "--prevalence study takes the training set's case fraction, "
                f"{stored.prior:.3g}, which is not a person's risk"
            )
        prior = self.prevalence if isinstance(self.prevalence, float) else stored.prior
        return Calibration(stored.intercept + (logit(prior) - logit(stored.prior)), stored.slope, prior)

    def classes(self, scores: np.ndarray, calibration: Calibration | None) -> np.ndarray:
        """2 for a case and 1 for a control, as in PHENO."""
        if self.threshold is None and calibration:
            return 1 + (calibration.intercept + calibration.slope * scores > math.log(self.loss_ratio))
        return 1 + (scores > self.threshold)


def probabilities(scores: np.ndarray, calibration: Calibration) -> np.ndarray:
    return sigmoid(calibration.intercept + calibration.slope * scores)


def standing(scores: np.ndarray, among: np.ndarray | NormalDist) -> dict[str, np.ndarray]:
    """`z` and `percentile`, among other people's scores (ties count half) or a normal distribution."""
    if isinstance(among, NormalDist):
        z = (scores - among.mean) / among.stdev
        return {"z": z, "percentile": 100 * np.array([NormalDist().cdf(value) for value in z.tolist()])}
    ordered = np.sort(among)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    spread = ordered.std(ddof=1) if ordered[0] < ordered[-1] else np.nan
    return {"z": (scores - ordered.mean()) / spread, "percentile": 50 * ranks / len(ordered)}
