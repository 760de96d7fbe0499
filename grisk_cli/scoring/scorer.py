"""Scoring models on a fileset. Each is matched and reduced as it is added, so that many fit in memory."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from grisk_cli.data.models import Calibration, Model, WeightModel
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.scores import Scores
from grisk_cli.errors import GriskError, UsageError, option, require_kind
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.matching import LEAST_PEOPLE, Match, Matcher
from grisk_cli.runtime.resources import require_memory, require_within_limit
from grisk_cli.scoring import checks
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.queue import Request, ScoreQueue
from grisk_cli.scoring.standing import standing
from grisk_cli.stats.risk import probabilities

log = logging.getLogger(__name__)
_SHARE_FOR_STORED_CONTROLS = 0.98


@dataclass(frozen=True)
class _Job:
    names: list[str]
    scores: Request
    calibration: Calibration | None
    comparable: Request  # the scores that z and percentile place
    among: Request | NormalDist


class Scorer:
    def __init__(
        self,
        fileset: Fileset,
        options: Scoring | None = None,
        trait: Trait | None = None,
        reference: Fileset | None = None,
        on_training_data: str = "any AUC from them is inflated",
    ) -> None:
        fileset.people.require_values(trait)
        self._on_training_data = on_training_data
        self._fileset, self._options, self._trait = fileset, options or Scoring(), trait
        self._scored, self._panel = ScoreQueue(fileset), ScoreQueue(reference) if reference else None
        self._jobs: dict[str, _Job] = {}
        self._refusals: dict[str, str] = {}

    def add(self, name: str, model: Model, exposures: Sequence[Variable] = ()) -> Match:
        """Match a model and queue its sum. One that matches too little is refused by `finish`."""
        options, matcher = self._options, self._scored.matcher
        self._fileset.people.require_values(*exposures)
        self._check(name, model)
        calibration = None
        if options.decision.needs_probability(options.add):
            calibration = options.decision.calibration(name, model, bool(options.nested))
        match = self._match(name, model, matcher)
        used = slice(options.nested[-1] if options.nested else None)
        by_count, by_weight = checks.matched_shares(name, model, match, used)
        if min(by_count, by_weight) < options.min_match or by_count == 0:
            self._refusals[name] = (
                f"{name}: only {by_count:.1%} of its variants and {by_weight:.1%} of its "
                f"weight are in {self._fileset.name}, "
                f"under {option('min_match')} {options.min_match:g}; "
                f"{checks.likely_cause(model, match, self._fileset, used)}"
            )
            return match
        if checks.is_training_data(model, match, self._fileset, self._trait):
            log.warning(
                f"{name}: these people are its training data (the allele frequencies are "
                f"the same), so {self._on_training_data}"
            )
        frequency, panel_match = model.frequency, None
        if self._panel:
            panel_match = self._match(f"{name} in the reference", model, self._panel.matcher)
            frequency = self._panel.matcher.frequency(panel_match)
            if model.frequency is not None:
                frequency = np.where(np.isnan(frequency), model.frequency, frequency)

        def request(queue: ScoreQueue, match: Match) -> Request:
            return queue.request(model, match, frequency, exposures, options)

        scores = comparable = request(self._scored, match)
        among: Request | NormalDist = scores
        if {"z", "percentile"} & set(options.add):
            if self._panel and panel_match:
                comparable, among = self._against_panel(name, model, match, panel_match, self._panel, request, scores)
            else:
                among = self._stored_controls(name, model, by_weight) or scores
        names = [f"{name}@{size}" for size in options.nested] or [name]
        self._jobs[name] = _Job(names, scores, calibration, comparable, among)
        return match

    def _check(self, name: str, model: Model) -> None:
        nested = self._options.nested
        if name in self._jobs or name in self._refusals or name.upper() in ("FID", "IID", "PHENO"):
            raise GriskError(f"two columns would be named {name}; rename a model's file")
        if nested and not isinstance(model, WeightModel):
            raise UsageError(f"{name} is not a table of weights, so it has no {option('nested')} parts")
        if nested and nested[-1] > len(model.variants):
            raise GriskError(
                f"{option('nested')} goes up to {nested[-1]:,}, but {name} has only {len(model.variants):,} variants"
            )
        columns = (len(self._jobs) + 1) * max(1, len(nested)) * (1 + len(self._options.add))
        require_within_limit(columns, "score columns")
        require_memory(
            8 * columns * len(self._fileset.people), f"a table of {columns:,} scores", "ask for fewer at a time"
        )

    def _match(self, name: str, model: Model, matcher: Matcher) -> Match:
        match = matcher.locate(model.variants)
        if model.unusable is not None:
            match.drop_unusable(model.unusable)
        panel = self._panel.matcher if self._panel and matcher is not self._panel.matcher else None
        matcher.settle_strands(name, match, model.frequency, self._options.ambiguous, panel)
        if isinstance(model, WeightModel):
            checks.drop_repeats(name, model, match)
        return match

    def _against_panel(
        self,
        name: str,
        model: Model,
        match: Match,
        panel_match: Match,
        panel: ScoreQueue,
        request: Callable[[ScoreQueue, Match], Request],
        scores: Request,
    ) -> tuple[Request, Request]:
        """The cohort's and the panel's scores over the variants that both have."""
        if model.exposures:
            raise UsageError(
                f"{name} uses exposures, which a reference panel does not have; leave out {option('reference')}"
            )
        both = match.found & panel_match.found
        own, theirs = (Match(np.where(both, one.rows, -1), one.flags) for one in (match, panel_match))
        if min(checks.matched_shares(f"{name} in both filesets", model, own)) < max(self._options.min_match, 1e-12):
            raise GriskError(
                f"{name}: too little of it is in the reference; "
                f"{checks.likely_cause(model, panel_match, panel.matcher.fileset)}"
            )
        log.info(
            f"{name}: z and percentile are against the {len(panel.matcher.fileset.people):,} people of the reference"
        )
        return scores if both.sum() == match.found.sum() else request(self._scored, own), request(panel, theirs)

    def _stored_controls(self, name: str, model: Model, share: float) -> NormalDist | None:
        stored, options = model.calibration, self._options
        whole = not options.nested and options.missing == "mean" and share >= _SHARE_FOR_STORED_CONTROLS
        if whole and stored and stored.control_mean is not None and stored.control_sd and stored.control_sd > 0:
            log.info(f"{name}: z and percentile are against the controls stored in the model")
            return NormalDist(stored.control_mean, stored.control_sd)
        if len(self._fileset.people) < LEAST_PEOPLE:
            raise GriskError(
                f"{name}: z and percentile need people to compare with, and {len(self._fileset.people)} are too few; "
                f"give {option('reference', 'PANEL')}, or a model made with {option('calibrate')} that matches in full"
            )
        log.info(f"{name}: z and percentile are against the {len(self._fileset.people):,} people scored")
        return None

    def finish(self, remedies: Sequence[str] = ()) -> Scores:
        """`remedies` are the caller's own for a poor match."""
        if self._refusals and not (self._options.skip_unmatched and self._jobs):
            remedy = "; ".join([*remedies, *[f"{option('skip_unmatched')} scores the other models"] * bool(self._jobs)])
            raise GriskError(f"{next(iter(self._refusals.values()))}{remedy and f' ({remedy})'}")
        if not self._jobs:
            raise UsageError("there is no model to score; the result of read_models can be used only once")
        for refusal in self._refusals.values():
            log.warning(f"skipped {refusal}")
        for queue in filter(None, (self._scored, self._panel)):
            queue.run()
        columns = {}
        for job in self._jobs.values():
            for number, name in enumerate(job.names):
                columns[name] = job.scores.columns[number]
                columns |= {f"{name}:{extra}": values for extra, values in self._extras(job, number).items()}
        return Scores(self._fileset.people, self._trait, columns)

    def _extras(self, job: _Job, number: int) -> dict[str, np.ndarray]:
        wanted, scores, extras = self._options.add, job.scores.columns[number], {}
        if job.calibration:
            extras["probability"] = probabilities(scores, job.calibration)
        if "class" in wanted:
            extras["class"] = self._options.decision.classes(scores, job.calibration)
        if {"z", "percentile"} & set(wanted):
            extras |= standing(
                job.comparable.columns[number],
                job.among if isinstance(job.among, NormalDist) else job.among.columns[number],
            )
        return {extra: extras[extra] for extra in wanted}


def score(
    models: Model | Mapping[str, Model] | Iterable[tuple[str, Model]],
    fileset: Fileset,
    options: Scoring | None = None,
    trait: Trait | None = None,
    reference: Fileset | None = None,
    exposures: Sequence[Variable] = (),
) -> Scores:
    """Score one model, named SCORE, or several named ones in one pass."""
    scorer = Scorer(fileset, options, trait, reference)
    named = {"SCORE": models} if isinstance(models, Model) else models
    for pair in named.items() if isinstance(named, Mapping) else named:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UsageError("several models need names; pass a dict, or pairs of a name and a model")
        scorer.add(str(pair[0]), require_kind("model", pair[1], Model), exposures)
    return scorer.finish()
