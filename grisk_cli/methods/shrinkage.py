"""What the papers' methods say of the slope that tempers their probabilities."""

import logging

log = logging.getLogger(__name__)


def report_slope(slope: float) -> None:
    if slope:
        log.info(f"new people's log odds are expected to move {slope:.2f} times as far as the score")
    else:
        log.warning("nothing clearly predicts, so the model gives everyone the same probability")
