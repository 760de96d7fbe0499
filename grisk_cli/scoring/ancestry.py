"""The ancestry of the people who are scored, beside that of the people whom they are compared with."""

import logging
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.models import Model
from grisk_cli.data.people import People
from grisk_cli.errors import GriskError, counted, listing, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import REPEATED
from grisk_cli.genotypes.matching import LEAST_PEOPLE, Matcher
from grisk_cli.population.components import QUICK, Axes, fit_axes, shared_with
from grisk_cli.population.confounding import TESTED, quick_axes
from grisk_cli.population.markers import LEAST_MARKERS, evenly, in_genome_order
from grisk_cli.population.projection import Located, is_far
from grisk_cli.population.spectrum import LEAST_UNRELATED
from grisk_cli.runtime.notes import quietly

log = logging.getLogger(__name__)

_MOST_LEVERAGE = 0.125  # above this, fewer than eight of the others are like a person
_ALIKE_CALLS = 0.8  # a missing call adds one ancestry's mean, so among several the call rates must be within this ratio
_MODEL_MARKERS, _LEAST_MAF = 8192, 0.1


@dataclass(frozen=True, eq=False)
class Ancestry:
    """Rows of ones and then of components, which have mean 0 and variance 1 among the usable people of `among`."""

    own: np.ndarray  # NaN for a person who cannot be placed
    among: np.ndarray
    usable: np.ndarray


def warn_of_strangers(people: People, strangers: np.ndarray, cause: str) -> None:
    if strangers.any():
        names = listing(people.iid.take(np.flatnonzero(strangers)[:4]).to_pylist(), 3)
        log.warning(f"NA is given to {counted(strangers.sum(), 'person')} ({names}) {cause}")


def strangers(distance: np.ndarray, error: np.ndarray, others: str) -> np.ndarray:
    """Who is surely far. Few markers may leave many more who probably are."""
    far = is_far(distance, error)
    if (doubtful := (is_far(distance, error / 2) & ~far).sum()) > max(0.08 * len(far), 10):
        log.warning(
            f"{doubtful:,} people may be of another ancestry than {others}, but the variants are too few to be sure; "
            "if they are, their z, percentiles and risks are biased"
        )
    return far


def _designs(own: np.ndarray, among: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row by row, so that no one's values depend on how many people there are."""
    means, fitted = among[:, usable].mean(axis=1, keepdims=True), among[:, usable]
    variances, turns = np.linalg.eigh((fitted - means) @ (fitted - means).T / usable.sum())
    whiteners = (turns / np.sqrt(np.maximum(variances, 1e-12))).T
    first, second = (
        np.array([np.ones(scores.shape[1]), *(sum(turn[:, None] * (scores - means)) for turn in whiteners)])
        for scores in (own, among)
    )
    return first, second


def _call_rates(fileset: Fileset, rows: np.ndarray) -> np.ndarray:
    """Not of the markers, which are the well-called variants. Those that no one has are in no compared score."""
    if len(fileset.people) >= LEAST_PEOPLE:
        rows = rows[~Matcher(fileset.as_calls()).has_no_calls(rows)]
    return Located(fileset, rows, np.zeros(len(rows), bool), np.zeros(len(rows))).calls / max(len(rows), 1)


def _axes_for(fileset: Fileset, basis: Fileset, has_reference: bool, pcs: int | None) -> Axes | None:
    """Those of `basis`, which holds the people whom the fileset's are compared with."""
    axes = fit_axes(basis, max(pcs or 0, TESTED), QUICK) if has_reference or pcs else quick_axes(fileset)
    if axes and len(axes.fitted) >= max(LEAST_UNRELATED, 10 * (pcs or 0)):
        return axes
    if pcs:
        raise GriskError(
            f"{basis.name} has too few unrelated people or common variants for {option('pcs', pcs)}; lower it"
        )
    say = log.warning if axes or (has_reference and len(basis.genome().variants) >= 10 * LEAST_MARKERS) else log.info
    say(
        f"z and percentile do not allow for ancestry, which takes {LEAST_UNRELATED} unrelated people and "
        f"{LEAST_MARKERS} common, unlinked variants{' in both filesets' * has_reference}"
    )
    return None


def ancestry_among(fileset: Fileset, reference: Fileset | None, pcs: int | None) -> Ancestry | None:
    """Along the components of the reference, or else of the fileset; by default those that stand out from noise."""
    if pcs == 0:
        return None
    genome, where = fileset.genome(), "the reference" if reference else "the others"
    basis, match = (genome, None) if reference is None else shared_with(reference.genome(), genome)
    if (axes := _axes_for(fileset, basis, bool(reference), pcs)) is None:
        return None
    theirs, some = axes.located(basis), in_genome_order(basis.variants, evenly(len(basis.variants), 1000))
    ours, their_rates = axes.located(genome, match) if reference else theirs, _call_rates(basis, some)
    chosen = np.arange(pcs) if pcs else np.flatnonzero(axes.spectrum.real)
    among = axes.scores(theirs, chosen, own=True)
    own = axes.scores(ours, chosen) if reference else among
    far = strangers(*axes.beyond(ours, own[axes.spectrum.real[chosen]]), where)
    usual, rates = np.median(their_rates), their_rates if match is None else _call_rates(genome, match.rows[some])
    alike = _ALIKE_CALLS if len(chosen) else 0.5
    patchy, patchy_among = (
        (one < alike * usual) | (alike * one > usual) | np.isnan(located.called)
        for one, located in ((rates, ours), (their_rates, theirs))
    )
    usable = ~patchy_among & (True if reference else ~far)
    before = np.ones(len(chosen))
    if usable.sum() >= LEAST_UNRELATED / 2:
        most = max(_MOST_LEVERAGE * usable.sum(), 4 * len(chosen))
        lone, lone_among = (sum(rows**2) > most for rows in _designs(own, among, usable))
        far, before, usable = (far | lone) & ~patchy, among[:, usable].var(axis=1), usable & ~lone_among
    if usable.sum() < LEAST_UNRELATED / 2:
        raise GriskError(
            f"only {usable.sum()} people of {theirs.fileset.name} are alike in ancestry and call rate, "
            f"too few for z and percentile; {option('pcs', 0)} takes them all as one"
        )
    shared = axes.spectrum.is_clear(axes.spectrum.variances[chosen] * among[:, usable].var(axis=1) / before) | bool(pcs)
    own, among = _designs(own[shared], among[shared], usable)
    remedy = f"give a {option('reference')} that has people like them"
    warn_of_strangers(fileset.people, far, f"whose ancestry is far from that of {where}; {remedy}")
    remedy = f"keep to the variants that all have, with {option('exclude')}"
    warn_of_strangers(fileset.people, patchy, f"whose call rate is far from that of {where}, {usual:.0%}; {remedy}")
    if shared.any():
        log.info(
            f"z and percentile allow for {counted(shared.sum(), 'component')} of ancestry, "
            f"from {len(axes.markers):,} variants"
        )
    return Ancestry(np.where(far | patchy, np.nan, own), among, usable)


def model_markers(model: Model, matcher: Matcher) -> Located | None:
    """Some of its common variants with their stated frequencies, if there are enough to show a person's ancestry."""
    if (
        model.frequency is None
        or len(common := np.flatnonzero(np.abs(model.frequency - 0.5) < 0.5 - _LEAST_MAF)) < LEAST_MARKERS
    ):
        return None
    rows = in_genome_order(model.variants, common[evenly(len(common), _MODEL_MARKERS)])
    with quietly():
        matcher.settle_strands("", match := matcher.locate(model.variants[rows]), None)
    match.drop(match.repeats()[0], REPEATED)
    if match.found.sum() < LEAST_MARKERS:
        return None
    return Located(
        matcher.fileset, match.rows[match.found], match.swapped[match.found], model.frequency[rows[match.found]]
    )


def unlike_controls(model: Model, matcher: Matcher) -> np.ndarray:
    """Who is of another ancestry than a model's stored controls, as far as its variants tell."""
    located = (
        model_markers(model, matcher) if model.calibration and model.calibration.control_mean is not None else None
    )
    return (
        np.zeros(len(matcher.fileset.people), bool)
        if located is None
        else strangers(*located.distances(), "the model's controls")
    )
