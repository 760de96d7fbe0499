"""Whether a trait follows ancestry in a way that the covariates leave."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.people import Trait, Variable
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.population.components import QUICK, Axes, fit_axes
from grisk_cli.population.markers import LEAST_MARKERS
from grisk_cli.population.suspicion import is_suspect
from grisk_cli.stats.covariates import covariate_basis, unexplained
from grisk_cli.stats.regression import fit_trait

_LEAST_PEOPLE = 30
_CHANCE = 0.001  # that a trait which has nothing to do with ancestry is found to follow it
_HARMLESS = 0.01  # as an addition to the inflation factor
_OUTLYING = 3  # SDs of a quantity, so that one odd person is no finding
TESTED = 20  # components


@dataclass(frozen=True)
class Finding:
    evidence: float = 0  # -log10 P
    share: float = 0  # of the trait's variance
    inflation: float = 0  # what it adds to the mean chi-square
    needed: int = 0  # leading components
    from_relatives: float = 0  # what they add to the mean chi-square

    @property
    def is_clear(self) -> bool:
        return self.evidence > -math.log10(_CHANCE) and self.inflation > _HARMLESS


def quick_axes(fileset: Fileset) -> Axes | None:
    return fileset.once("axes", lambda: fit_axes(fileset.genome(), TESTED, QUICK))


def ancestry_in(fileset: Fileset, trait: Trait, covariates: Sequence[Variable] = ()) -> Finding:
    """The people whose trait is known must have every covariate. Components are fitted only if the screen asks."""
    known, genome = trait.known, fileset.genome().as_calls()
    if known.sum() < _LEAST_PEOPLE or len(genome.variants) < LEAST_MARKERS:
        return Finding()
    basis = covariate_basis(covariates, known, report=False)
    residual, left = unexplained(trait.values[known], basis)
    if left < 1e-8 or known.sum() < len(basis) + _LEAST_PEOPLE - 1 or not is_suspect(genome, known, basis, residual):
        return Finding()
    if (axes := quick_axes(fileset)) is None:
        return Finding()
    if not len(real := np.flatnonzero(axes.spectrum.real)):
        return Finding(from_relatives=_among_relatives(axes, known, residual))
    from scipy.special import chdtrc

    scores = np.nan_to_num(axes.scores(axes.located(genome), real, own=True)[:, known])
    outcome = trait.values[known] if trait.binary else residual.clip(-_OUTLYING, _OUTLYING)
    deviances, shares, inflation = [fit_trait(basis, outcome, trait.binary).deviance], [], 0.0
    for own in scores:
        rest, share = unexplained(own, basis)
        if share > 1e-8:
            basis = np.vstack([basis, rest])
            shares.append(float(rest @ residual / len(rest)) ** 2)
            inflation += shares[-1] * len(own) * own.var() * share
        deviances.append(fit_trait(basis, outcome, trait.binary).deviance)
    chi_squares = -np.diff(deviances if trait.binary else len(outcome) * np.log(np.maximum(deviances, 1e-300))).clip(
        max=0
    )
    chance = 2 * min(chdtrc(len(real), chi_squares.sum()), len(real) * chdtrc(1, chi_squares.max()))
    relatives = _among_relatives(axes, known, unexplained(residual, basis)[0])
    return Finding(-math.log10(max(chance, 1e-300)), sum(shares), float(inflation), int(real[-1]) + 1, relatives)


def _among_relatives(axes: Axes, known: np.ndarray, residual: np.ndarray) -> float:
    """Their genotypes correlate by twice their kinship. A sample of people holds fewer of each one's relatives."""
    values, links = np.zeros(len(known)), axes.links
    values[known] = residual
    products = values[axes.sampled[links.first]] * values[axes.sampled[links.second]]
    return float(4 * links.closeness @ products / len(residual) * (len(known) / len(axes.sampled)) ** 2)
