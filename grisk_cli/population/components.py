"""Principal components of ancestry: fitted on unrelated people, with everyone else projected onto them."""

from dataclasses import dataclass

import numpy as np

from grisk_cli.data.copies import allele_frequency
from grisk_cli.data.people import Links
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.match import REPEATED, Match
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.population.kinship import LEAST_FOR_KINSHIP, SCREEN_MARKERS, Screen, bits_of, kinships, tallies
from grisk_cli.population.markers import LEAST_MARKERS, Markers, evenly, pick_markers
from grisk_cli.population.projection import Located
from grisk_cli.population.relatives import find_relatives
from grisk_cli.population.spectrum import Spectrum, decompose
from grisk_cli.runtime.notes import quietly
from grisk_cli.stats.families import unrelated
from grisk_cli.stats.resampling import some_of

_LEAST_MAF, _REFITS = 0.05, 2
_UNEVEN = 0.025  # the error that inbreeding may add to a person's distance; admixture adds more, and is no excuse
_WINDOW, _HEAVY = 20, 8  # markers in a row whose loadings are so many times the typical ones' are one linked stretch


@dataclass(frozen=True)
class Effort:
    people: int
    markers: int
    rounds: int


THOROUGH = Effort(20_000, 50_000, 14)
QUICK = Effort(5000, 20_000, 5)  # enough for the components that stand out


def _stretches(spectrum: Spectrum) -> np.ndarray:
    """The markers of any long stretch of linkage, such as an inversion, that weighs on a clear component."""
    heavy, window = np.zeros(spectrum.loadings.shape[1], bool), np.ones(_WINDOW) / _WINDOW
    for own in spectrum.loadings[spectrum.is_clear(spectrum.variances)] if len(heavy) >= LEAST_MARKERS else ():
        local = np.convolve(own**2, window, "same")
        heavy |= local > _HEAVY * np.median(local)
    return np.convolve(heavy, window, "same") > 0


@dataclass(frozen=True, eq=False)
class Axes:
    """The components of one fileset."""

    markers: Markers
    frequency: np.ndarray
    sampled: np.ndarray  # the fileset's people whom the markers hold
    among_sampled: np.ndarray  # those who were fitted
    links: Links  # among the sampled
    spectrum: Spectrum

    @property
    def fitted(self) -> np.ndarray:
        return self.sampled[self.among_sampled]

    def located(self, fileset: Fileset, match: Match | None = None) -> Located:
        """In the fileset itself, or in another that `match`es its variants."""
        if match is None:
            return Located(fileset, self.markers.rows, np.zeros(len(self.markers), bool), self.frequency)
        return Located(fileset, match.rows[self.markers.rows], match.swapped[self.markers.rows], self.frequency)

    def scores(self, located: Located, chosen: np.ndarray, own: bool = False) -> np.ndarray:
        """(chosen components, people), all on the scale of the fitted people. `own` says that those are among them."""
        plain, growth = located.projections(self.spectrum.loadings[chosen]), self.spectrum.growth[chosen, None]
        scores, others = plain * growth, np.arange(plain.shape[1])
        if own:
            scores[:, self.fitted], others = plain[:, self.fitted], np.delete(others, self.fitted)
        if len(others) and (growth > 1.01).any():
            scores[:, others] -= (growth - 1) * self._inherited(located, others, chosen)
        return scores

    def beyond(self, located: Located, real_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance of each person's ancestry that the real components leave, and its error.

        It is counted from that of the fitted people, who may be inbred.
        """
        genotypes, spectrum = self.markers.genotypes, self.spectrum
        own = Located(genotypes, np.arange(len(self.markers)), np.zeros(len(self.markers), bool), self.frequency)
        explained = spectrum.variances[spectrum.real] @ spectrum.vectors[spectrum.real] ** 2
        (theirs, their_errors), (distance, error) = own.distances(), located.distances()
        usual = max(np.median(theirs[self.among_sampled] - explained / 2), 0) + 0.5 / len(self.fitted)
        widest = np.maximum(1.5 * np.median(their_errors[self.among_sampled]) / located.called**0.5, _UNEVEN)
        return distance - sum(real_scores**2) / 2 - usual, np.minimum(error, widest)

    def _inherited(self, located: Located, people: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """What these people share with fitted relatives was fitted too, and so has not shrunk."""
        genotypes, rows = self.markers.genotypes, evenly(len(self.markers), SCREEN_MARKERS)
        inherited = np.zeros((len(chosen), len(people)))
        if len(rows) >= LEAST_FOR_KINSHIP:
            screen = Screen(bits_of(genotypes, rows, self.among_sampled), genotypes.people[self.among_sampled])
            theirs = bits_of(located.fileset, located.rows[rows], people, located.swapped[rows])
            pairs = np.array(screen.candidates(theirs))
            close = screen.are_related(sums := tallies(screen.bits, theirs, *pairs))
            fitted = self.spectrum.vectors[chosen] * np.sqrt(self.spectrum.variances[chosen, None])
            np.add.at(inherited.T, pairs[1, close], (fitted[:, pairs[0, close]] * 2 * kinships(sums[:, close])).T)
        return inherited


def fit_axes(fileset: Fileset, wanted: int, effort: Effort, least_markers: int = LEAST_MARKERS) -> Axes | None:
    """Fewer than are wanted if the people or markers are few, and None if they are too few."""
    if len(fileset.variants) < least_markers or len(fileset.people) < 3:
        return None
    sampled = some_of(fileset.people, effort.people)
    markers = pick_markers(fileset.with_people(sampled, 1.2), effort.markers, _LEAST_MAF)
    if len(markers) < least_markers:
        return None
    genotypes, unswapped = markers.genotypes, np.zeros(len(markers), bool)
    called = Located(genotypes, np.arange(len(markers)), unswapped, unswapped).called
    usable = called > 0.5 * np.nanmedian(called)
    links = find_relatives(genotypes).links.among(usable)
    if (members := usable & unrelated(links, genotypes.people.in_id_order())).sum() < 2:
        return None
    frequency = allele_frequency(genotypes.count(np.arange(len(markers)), genotypes.subsets(members[None]))[:, 0])
    fitted, wanted = np.flatnonzero(members), min(wanted, int(members.sum()) - 1, len(markers))
    for refits in range(_REFITS, -1, -1):
        spectrum = decompose(markers.genotypes, fitted, frequency, wanted, effort.rounds)
        if not refits or not (heavy := _stretches(spectrum)).any() or (~heavy).sum() < max(wanted, len(heavy) / 2):
            break
        markers, frequency = markers[~heavy], frequency[~heavy]
    return Axes(markers, np.nan_to_num(frequency), sampled, fitted, links, spectrum)


def shared_with(reference: Fileset, fileset: Fileset) -> tuple[Fileset, Match]:
    """The reference's variants that the fileset has too, and where. No one's genotypes bear on it."""
    match = (matcher := Matcher(fileset)).locate(reference.variants)
    with quietly():
        matcher.settle_strands(reference.name, match, None)
    match.drop(match.repeats()[0], REPEATED)
    return reference.with_variants(np.flatnonzero(match.found)), match[match.found]
