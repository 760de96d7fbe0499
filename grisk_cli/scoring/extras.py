"""One model's scores, and the columns that follow from them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from grisk_cli.data.calibration import Calibration
from grisk_cli.data.people import People, Variable
from grisk_cli.errors import GriskError, option
from grisk_cli.genotypes.matching import LEAST_PEOPLE
from grisk_cli.scoring.accounts import Account
from grisk_cli.scoring.ancestry import Ancestry, warn_of_strangers
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.queue import Request
from grisk_cli.scoring.standing import beside_ancestry, standing
from grisk_cli.stats.regression import sigmoid
from grisk_cli.stats.risk import predictions

log = logging.getLogger(__name__)

_SHARE_FOR_STORED_CONTROLS = 0.98


@dataclass(frozen=True, eq=False)
class Job:
    names: list[str]  # of its score columns
    scores: Request
    calibrations: list[Calibration]  # one for each column, if a risk or prediction is wanted
    covariates: Sequence[Variable]
    comparable: Request  # the scores that z and percentile place
    panel: Request | None  # the scores that they are placed among, if not these people's
    stored: Calibration | None  # the model's own, for its controls
    account: Account
    added: tuple[str, str]
    share_who_trained: float
    unlike: np.ndarray  # the people of another ancestry than the model's stored controls, if that matters

    def columns(
        self, options: Scoring, people: People, ancestry: Callable[[], Ancestry | None]
    ) -> Iterator[tuple[str, np.ndarray]]:
        controls = (
            self._stored_controls(options, len(people))
            if options.places_people and not (self.panel or options.pcs)
            else None
        )
        allowed = ancestry() if options.places_people and not controls else None
        if controls or (self.calibrations and not options.decision.or_per_sd):
            remedies = [f"{option('reference')} gives them a z and a percentile"] * bool(controls)
            remedies += ["its risks need grisk combine on people like them"] * bool(self.calibrations)
            cause = f"whose ancestry is unlike that of the controls of {self.account.name}"
            warn_of_strangers(people, self.unlike, f"{cause}; {', and '.join(remedies)}")
        others = self.panel or self.scores
        stretches = others.by_stretch() if allowed and len(allowed.own) > 1 else None
        for number, (name, scores) in enumerate(zip(self.names, self.scores.columns, strict=True)):
            extras, line, alike = {}, None, np.where(self.unlike, np.nan, scores)
            if controls:
                extras = standing(alike, controls)
            elif options.places_people:
                both = self.comparable.columns[number], others.columns[number]
                extras = standing(*(beside_ancestry(*both, allowed, stretches) if allowed else both))
            if self.calibrations:
                line = predictions(
                    extras["z"] if options.decision.or_per_sd else alike, self.calibrations[number], self.covariates
                )
                extras |= {"prediction": line} if "prediction" in options.add else {"probability": sigmoid(line)}
            if "class" in options.add:
                extras["class"] = options.decision.classes(scores, line)
            yield name, scores
            yield from ((f"{name}:{extra}", extras[extra]) for extra in options.add)

    def _stored_controls(self, options: Scoring, people: int) -> NormalDist | None:
        stored, name, enough = self.stored, self.account.name, people >= LEAST_PEOPLE
        share = self.account.coverage.shares[1] if enough else self.account.share_present
        whole = not options.nested and options.missing == "mean" and share >= _SHARE_FOR_STORED_CONTROLS
        if whole and stored and stored.control_mean is not None and stored.control_sd and stored.control_sd > 0:
            log.info(
                f"{name}: z and percentile are against the controls stored in the model, "
                "so they hold for people of their ancestry"
            )
            return NormalDist(stored.control_mean, stored.control_sd)
        if not enough:
            raise GriskError(
                f"{name}: z and percentile need people to compare with, and {people} are too few; "
                f"give {option('reference', 'PANEL')}, "
                "or a model calibrated by grisk combine or tune that matches in full"
            )
        log.info(f"{name}: z and percentile are against the {people:,} people scored")
        return None
