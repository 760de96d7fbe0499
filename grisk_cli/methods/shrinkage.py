"""What is said of the slope that tempers a model's probabilities."""

import logging

import numpy as np

from grisk_cli.data.statistics import Statistics

log = logging.getLogger(__name__)


def report_slope(slope: float) -> None:
    if slope:
        log.info(f"new people's log odds are expected to move {slope:.2f} times as far as the score")
    else:
        log.warning("nothing clearly predicts, so the model gives everyone the same probability")


def warn_if_picked(statistics: Statistics) -> None:
    """Three in ten variants of a whole scan have a z under 0.4. Nothing can undo a choice made before the scan."""
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.abs(statistics.columns["BETA"] / statistics.columns["SE"])
    if len(z := z[np.isfinite(z)]) >= 20 and (z < 0.4).mean() < 0.03:
        log.warning(
            f"all {len(z):,} variants look associated. If they were picked on these same people, "
            "the accuracy and the risks are far too bold; give every variant that was tested"
        )
