"""Which of a model's variants are scored, in the fileset and in any reference."""

import logging
from functools import cached_property

import numpy as np

from grisk_cli.data.models import Model, WeightModel
from grisk_cli.errors import GriskError, UsageError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.frequencies import frequencies_hold
from grisk_cli.genotypes.imputation import well_imputed
from grisk_cli.genotypes.match import LOW_INFO, UNUSABLE, WITHOUT_CALLS, Match
from grisk_cli.genotypes.matching import LEAST_PEOPLE, Matcher
from grisk_cli.genotypes.overlap import Roster
from grisk_cli.scoring import checks
from grisk_cli.scoring.accounts import Account
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.repeats import drop_absent_repeats, settle_repeats

log = logging.getLogger(__name__)


class Pairing:
    def __init__(self, scored: Matcher, panel: Matcher | None, options: Scoring) -> None:
        self._scored, self._panel, self._options, self._fileset = scored, panel, options, scored.fileset

    @cached_property
    def roster(self) -> Roster:
        return Roster(self._fileset)

    def match(self, name: str, model: Model, matcher: Matcher) -> tuple[Model, Match]:
        """The model comes back without frequencies that proved wrong, and with the parts of one effect added up."""
        match = matcher.locate(model.variants, model.other_ids)
        if model.unusable is not None:
            match.drop(model.unusable, UNUSABLE)
        if model.frequency is not None and not frequencies_hold(name, matcher, match, model.frequency, model.origin):
            model = model.without_frequencies()
        panel = None if matcher is self._panel else self._panel
        own = matcher is self._scored and any(one.fileset == self.roster.digest for one in model.trained_on)
        matcher.settle_strands(name, match, model.frequency, self._options.ambiguous, panel, warn=not own)
        if isinstance(model, WeightModel):
            model = weights = settle_repeats(model, match)
            if self._panel or weights.frequency is not None:
                drop_absent_repeats(weights, match)
        return model, match

    def drop_unscorable(self, name: str, match: Match) -> None:
        matcher, options = self._scored, self._options
        if (
            matcher.on_y.any()
            and not self._fileset.people.sex.any()
            and (on_y := match.found & matcher.on_y[match.rows]).any()
        ):
            log.warning(f"{name}: no one's sex is known, so {counted(on_y.sum(), 'variant')} on Y cannot be scored")
            match.drop(np.flatnonzero(on_y), WITHOUT_CALLS)
        if options.min_info is not None:
            found = np.flatnonzero(match.found)
            match.drop(found[~well_imputed(self._fileset, match.rows[found], options.min_info)], LOW_INFO)

    def in_both(
        self, name: str, model: Model, match: Match, panel_match: Match, frequency: np.ndarray | None, panel: Fileset
    ) -> tuple[Match, Match]:
        """The two matches, cut down to the variants that both filesets have."""
        if model.exposures:
            raise UsageError(
                f"{name} uses exposures, which a reference panel does not have; leave out {option('reference')}"
            )
        if len(self._fileset.people) >= LEAST_PEOPLE:  # among a few, a variant may lack calls by chance
            match = self.with_calls_counted(match)
        both = match.found & panel_match.found
        own, theirs = (Match(np.where(both, one.rows, -1), one.flags) for one in (match, panel_match))
        account = Account(f"{name} in both filesets", model, own, frequency)
        account.report()
        if account.coverage.falls_short(self._options.min_match):
            shortfall = account.coverage.shortfall("both the fileset and the reference", self._options.min_match)
            raise GriskError(
                f"{name}: too little of it is in the reference: {shortfall}; "
                f"{checks.likely_cause(model, panel_match, panel)}"
            )
        log.info(f"{name}: z and percentile are against the {len(panel.people):,} people of the reference")
        return own, theirs

    def with_calls_counted(self, match: Match) -> Match:
        """A copy in which the variants without calls are unmatched. It takes a pass of its own."""
        counted, found = Match(match.rows.copy(), match.flags.copy()), np.flatnonzero(match.found)
        counted.drop(found[self._scored.has_no_calls(match.rows[found])], WITHOUT_CALLS)
        return counted
