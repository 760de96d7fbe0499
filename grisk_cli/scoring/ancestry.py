"""The ancestry of the people who are scored, beside that of the people whom they are compared with."""

import logging
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.models import Model
from grisk_cli.data.people import People
from grisk_cli.errors import GriskError, counted, listing, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import REPEATED
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.population.components import QUICK, fit_axes, shared_with
from grisk_cli.population.confounding import TESTED, quick_axes
from grisk_cli.population.markers import LEAST_MARKERS, evenly, in_genome_order
from grisk_cli.population.projection import Located, is_far
from grisk_cli.runtime.notes import quietly

log = logging.getLogger(__name__)

_MOST_LEVERAGE = 0.25  # above this, fewer than four of the others are like a person
_LEAST_PEOPLE = 20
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


def ancestry_among(fileset: Fileset, reference: Fileset | None, pcs: int | None) -> Ancestry | None:
    """Along the components of the reference, or else of the fileset; by default those that stand out from noise."""
    if pcs == 0:
        return None
    genome, where = fileset.genome(), "the reference" if reference else "the others"
    basis, match = (genome, None) if reference is None else shared_with(reference.genome(), genome)
    axes = fit_axes(basis, max(pcs or 0, TESTED), QUICK) if reference or pcs else quick_axes(fileset)
    axes = axes if len(basis.people) >= _LEAST_PEOPLE else None
    if pcs and (axes is None or len(axes.fitted) < 10 * pcs):
        raise GriskError(
            f"{basis.name} has too few unrelated people or common variants for {option('pcs', pcs)}; lower it"
        )
    if axes is None:
        say = log.warning if reference and len(reference.variants) >= 10 * LEAST_MARKERS else log.info
        say(
            "z and percentile do not allow for ancestry, "
            f"which takes {_LEAST_PEOPLE} people and {LEAST_MARKERS} common, "
            f"unlinked variants{' in both filesets' * bool(reference)}"
        )
        return None
    chosen, located = np.arange(pcs) if pcs else np.flatnonzero(axes.spectrum.real), axes.located(genome, match)
    own = axes.scores(located, chosen, own=reference is None)
    among = own if reference is None else axes.scores(axes.located(basis), chosen, own=True)
    far, unknown = is_far(*axes.beyond(located, own[axes.spectrum.real[chosen]])), np.isnan(located.called)
    usable = np.isfinite(among).all(axis=0) & (~far & ~unknown if reference is None else True)
    lone, lone_among = (sum(rows**2) / usable.sum() > _MOST_LEVERAGE for rows in _designs(own, among, usable))
    far, before, usable = far | lone, among[:, usable].var(axis=1), usable & ~lone_among
    if usable.sum() < _LEAST_PEOPLE:
        raise GriskError(
            f"only {usable.sum()} people of {basis.name} are of like ancestry, too few for z and percentile; "
            f"{option('pcs', 0)} takes them all as one"
        )
    shared = axes.spectrum.is_clear(axes.spectrum.variances[chosen] * among[:, usable].var(axis=1) / before) | bool(pcs)
    own, among = _designs(own[shared], among[shared], usable)
    remedy = f"give a {option('reference')} that has people like them"
    warn_of_strangers(fileset.people, far, f"whose ancestry is far from that of {where}; {remedy}")
    warn_of_strangers(
        fileset.people, unknown, f"with too few calls to show their ancestry; {option('pcs', 0)} does without"
    )
    if shared.any():
        log.info(
            f"z and percentile allow for {counted(shared.sum(), 'component')} of ancestry, "
            f"from {len(axes.markers):,} variants"
        )
    return Ancestry(np.where(far | unknown, np.nan, own), among, usable)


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
    return np.zeros(len(matcher.fileset.people), bool) if located is None else is_far(*located.distances())
