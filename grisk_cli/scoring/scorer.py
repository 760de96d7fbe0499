"""Scoring models on a fileset. Each is matched and reduced as it is added, so that many fit in memory."""

import contextlib
import functools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from grisk_cli.data.calibration import Calibration
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.scores import Scores
from grisk_cli.errors import GriskError, UsageError, option, require_kind
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import WITHOUT_CALLS, Match
from grisk_cli.genotypes.overlap import share_who_trained
from grisk_cli.genotypes.sums import AlignedWeights
from grisk_cli.runtime.notes import quietly
from grisk_cli.runtime.resources import require_memory, require_within_limit
from grisk_cli.scoring import checks
from grisk_cli.scoring.accounts import Account, what_is_added
from grisk_cli.scoring.ancestry import ancestry_among, unlike_controls
from grisk_cli.scoring.extras import Job
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.pairing import Pairing
from grisk_cli.scoring.queue import Request, ScoreQueue

log = logging.getLogger(__name__)


class Scorer:
    def __init__(
        self,
        fileset: Fileset,
        options: Scoring | None = None,
        trait: Trait | None = None,
        reference: Fileset | None = None,
    ) -> None:
        fileset.people.require_values(trait)
        self._fileset, self._options, self._trait = fileset, options or Scoring(), trait
        self._scored, self._panel = ScoreQueue(fileset), ScoreQueue(reference) if reference else None
        self.pairing = Pairing(self._scored.matcher, self._panel.matcher if self._panel else None, self._options)
        self._jobs: dict[str, Job] = {}
        self._refusals: dict[str, str] = {}

    def add(
        self, name: str, model: Model, exposures: Sequence[Variable] = (), covariates: Sequence[Variable] = ()
    ) -> Match:
        """Match a model and queue its sum. One that matches too little is refused by `finish`."""
        options, matcher, panel = self._options, self._scored.matcher, self._panel
        self._fileset.people.require_values(*exposures, *covariates)
        self._check(name, model)
        calibrations = self._calibrations(name, model, covariates)
        model, match = self.pairing.match(name, model, matcher)
        self.pairing.drop_unscorable(name, match)
        frequency, panel_match = model.frequency, None
        if panel:
            model, panel_match = self.pairing.match(f"{name} in the reference", model, panel.matcher)
            frequency = panel.matcher.frequency(panel_match)
            panel_match.drop(np.flatnonzero(panel_match.found & np.isnan(frequency)), WITHOUT_CALLS)
            if model.frequency is not None:
                frequency = np.where(np.isnan(frequency), model.frequency, frequency)
        if options.missing == "mean":
            checks.require_reference_sites(name, matcher, match, frequency)
        used = slice(options.nested[-1] if options.nested else None)
        account = Account(name, model, match, frequency, used)
        if account.coverage.falls_short(options.min_match):
            self._refuse(account, checks.likely_cause(model, match, self._fileset, used))
            return match
        trained = 0.0
        if not options.in_sample and (model.trait or model.trained_on):
            known = (
                self._trait.known
                if self._trait and self._trait.known.any()
                else np.ones(len(self._fileset.people), bool)
            )
            trained = share_who_trained(model, match, self.pairing.roster, self._fileset, known)

        def request(queue: ScoreQueue, match: Match) -> Request:
            return queue.request(model, match, frequency, exposures, options)

        scores = request(self._scored, match)
        comparable, among = scores, None
        if options.places_people and panel and panel_match:
            own, theirs = self.pairing.in_both(name, model, match, panel_match, frequency, panel.matcher.fileset)
            comparable = scores if own.found.sum() == match.found.sum() else request(self._scored, own)
            among = request(panel, theirs)
        names, added = (
            [f"{name}@{size}" for size in options.nested] or [name],
            what_is_added(model, bool(panel), options.missing),
        )
        relies = options.pcs != 0 and (calibrations or (options.places_people and not panel))
        unlike = unlike_controls(model, matcher) if relies else np.zeros(len(self._fileset.people), bool)
        self._jobs[name] = Job(
            names,
            scores,
            calibrations,
            covariates,
            comparable,
            among,
            model.calibration,
            account,
            added,
            trained,
            unlike,
        )
        return match

    def _refuse(self, account: Account, cause: str) -> None:
        account.report()
        shortfall = account.coverage.shortfall(self._fileset.name, self._options.min_match)
        self._refusals[account.name] = f"{account.name}: {shortfall}; {cause}"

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

    def _calibrations(self, name: str, model: Model, covariates: Sequence[Variable]) -> list[Calibration]:
        """One for each column, if a risk or a prediction is wanted."""
        options = self._options
        calibrations, quantity = [], "prediction" in options.add
        if quantity or options.decision.needs_probability(options.add):
            sizes: Sequence[int | None] = options.nested or (None,)
            calibrations = [options.decision.calibration(name, model, size, quantity) for size in sizes]
            checks.require_covariates_as_trained(name, calibrations[0], covariates)
            if options.decision.or_per_sd and not quantity and model.calibration:
                if covariates:
                    raise UsageError(
                        f"{option('or_per_sd')} gives a risk from the score alone; leave it or the covariates out"
                    )
                log.warning(f"{name}: {option('or_per_sd')} replaces the model's own calibration")
        return calibrations

    def _stop_at_refusals(self, remedies: Sequence[str]) -> None:
        if self._refusals and not (self._options.skip_unmatched and self._jobs):
            remedy = "; ".join([*remedies, *[f"{option('skip_unmatched')} scores the other models"] * bool(self._jobs)])
            raise GriskError(f"{next(iter(self._refusals.values()))}{remedy and f' ({remedy})'}")

    def finish(self, remedies: Sequence[str] = ()) -> Scores:
        """`remedies` are the caller's own for a poor match."""
        self._stop_at_refusals(remedies)
        if not self._jobs:
            raise UsageError("there is no model to score; the result of read_models can be used only once")
        for queue in filter(None, (self._scored, self._panel)):
            queue.run()
        for name, job in list(self._jobs.items()):
            job.account.count_calls(self._scored.matcher, job.scores.terms)
            if job.account.coverage.falls_short(self._options.min_match):
                self._refuse(
                    self._jobs.pop(name).account, f"{job.account.without_calls:,} of its variants have no calls"
                )
            else:
                job.account.report(*job.added)
        self._stop_at_refusals(remedies)
        for refusal in self._refusals.values():
            log.warning(f"skipped {refusal}")
        people, reference = self._fileset.people, self._panel.matcher.fileset if self._panel else None
        ancestry = functools.cache(lambda: ancestry_among(self._fileset, reference, self._options.pcs))
        columns = {
            name: column for job in self._jobs.values() for name, column in job.columns(self._options, people, ancestry)
        }
        return Scores(people, None if self.overlap else self._trait, columns, in_sample=bool(self.overlap))

    @property
    def overlap(self) -> str:
        """Whether some of these people trained a model, in words."""
        for name, job in self._jobs.items():
            if share := job.share_who_trained:
                who = "these people" if share == 1 else f"some of these people (roughly {max(share, 0.01):.0%})"
                return f"{who} trained {name}"
        return ""

    def terms(self, name: str) -> AlignedWeights:
        """A model's matched weights."""
        return self._jobs[name].scores.terms[0]


def warn_of_overlap(overlap: str) -> None:
    if overlap:
        log.warning(
            f"PHENO is withheld: {overlap}, so any accuracy measured on them would be inflated. "
            f"Leave them out with {option('keep')} or {option('remove')}, or give {option('in_sample')}"
        )


def score(
    models: Model | Mapping[str, Model] | Iterable[tuple[str, Model]],
    fileset: Fileset,
    options: Scoring | None = None,
    trait: Trait | None = None,
    reference: Fileset | None = None,
    exposures: Sequence[Variable] = (),
    covariates: Sequence[Variable] = (),
) -> Scores:
    """Score one model, named SCORE, or several named ones in one pass."""
    scorer = Scorer(fileset, options, trait, reference)
    for name, model in named_models(models):
        scorer.add(name, model, exposures, covariates)
    scores = scorer.finish()
    warn_of_overlap(scorer.overlap if trait else "")
    return scores


def named_models(models: Model | Mapping[str, Model] | Iterable[tuple[str, Model]]) -> Iterator[tuple[str, Model]]:
    named = {"SCORE": models} if isinstance(models, Model) else models
    for pair in named.items() if isinstance(named, Mapping) else named:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UsageError("several models need names; pass a dict, or pairs of a name and a model")
        yield str(pair[0]), require_kind("model", pair[1], Model)


def rehearse(fileset: Fileset) -> None:
    """Score one variant, so that the kernels are ready by the time that a model is."""
    first = fileset.with_variants(np.arange(1))
    model = WeightModel(variants=first.variants, weights=np.ones((1, 3)), missing=np.ones(1))
    with quietly(), contextlib.suppress(GriskError):
        score(model, first, Scoring(min_match=0))
