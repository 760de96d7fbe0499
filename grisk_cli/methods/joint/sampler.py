"""The sampler of the `joint` scheme: one Bayesian fit of all variants, which learns each one's mode of inheritance.

A variant has no effect, or an additive, dominant or recessive one. Case-control status comes from a liability with
unit noise (probit).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.copies import allele_frequency
from grisk_cli.data.inheritance import CODINGS
from grisk_cli.data.people import Trait
from grisk_cli.errors import option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.kernels.bits import aligned_zeros
from grisk_cli.kernels.gibbs import sweep
from grisk_cli.kernels.mixture import SIZES
from grisk_cli.methods.sampling.chains import CHAINS, learn, settle
from grisk_cli.methods.sampling.prior import Prior, commonness
from grisk_cli.runtime.parallel import settings, spans
from grisk_cli.runtime.resources import require_memory
from grisk_cli.stats.units import standard_deviation

_CODINGS = np.array(list(CODINGS.values()))  # by copies of the minor allele
_ROUNDS, _SWEEPS = 24, 336  # to learn the prior, and then for each chain
_MOMENTUM = 0.7  # most variants rest through a round
_LARGEST = 0.1  # the variance of the largest effects, relative to the noise
_REST = 8  # an unlikely variant is visited once in this many sweeps; which are unlikely is fixed after the burn-in
_RESTING, _LONGEST_REST = 60_000, 64  # the rest is that long for each so many variants, up to a limit
_LEAST_CARRIERS = 5  # for a dominant or recessive mode to differ from the others


@dataclass(frozen=True, eq=False)
class Problem:
    """One trait to fit, with its covariates as `covariate_basis` gives them."""

    trait: Trait
    basis: np.ndarray


def _at_a_time() -> int:
    """Problems whose chains keep the threads busy."""
    return -(-settings.threads // CHAINS)


def require_room(fileset: Fileset) -> None:
    needed = len(fileset.variants) * (fileset.row_bytes + 16 + 600 * _at_a_time()) + 200e6
    require_memory(
        needed,
        f"a joint fit of {len(fileset.variants):,} variants",
        f"choose fewer with {option('extract')}, or with statistics and {option('top')} or {option('max_p')}",
    )


def standardised_codings(counts: np.ndarray, additive_only: np.ndarray) -> np.ndarray:
    """(variants, modes, 3) centred values with a sum of squares of 1, or zeros for a mode that is ruled out."""
    minor_is_first = (counts[:, 2] <= counts[:, 0])[:, None, None]
    values = np.where(minor_is_first, _CODINGS, _CODINGS[:, ::-1])
    values = (
        values
        - (values * counts[:, None]).sum(axis=2, keepdims=True) / np.maximum(counts.sum(axis=1), 1)[:, None, None]
    )
    squares = (values**2 * counts[:, None]).sum(axis=2)
    usable = squares > 1e-9
    usable[:, 1:] &= ~(additive_only | (counts.min(axis=1) < _LEAST_CARRIERS))[:, None]
    return values * (usable / np.sqrt(np.maximum(squares, 1e-9)))[..., None]


class CodedStudy:
    """One problem's variants as the kernel takes them. Its chains share them."""

    def __init__(self, fileset: Fileset, planes: np.ndarray, problem: Problem, additive: bool) -> None:
        known, variants = problem.trait.known, np.arange(len(fileset.variants))
        self.planes, self.problem, self.places = planes, problem, fileset.columns[known]
        self.counts = counts = fileset.count(variants, fileset.subsets(known[None]))[:, 0]
        values = standardised_codings(counts, ~is_autosomal(fileset.variants))[:, : 1 if additive else None]
        products = (values * counts[:, None]) @ values.transpose(0, 2, 1)
        self.codings = np.concatenate([values, products], axis=2, dtype=np.float32)
        self.complete, self.commonness = (
            counts.sum(axis=1) == known.sum(),
            commonness(np.nan_to_num(allele_frequency(counts))),
        )
        self.included = np.packbits(np.isin(np.arange(64 * planes.shape[2]), self.places), bitorder="little").view(
            np.uint64
        )


class StudyChain:
    def __init__(self, design: CodedStudy, rng: np.random.Generator) -> None:
        self._design, self._rng, trait = design, rng, design.problem.trait
        (count, modes, _), outcome = design.codings.shape, trait.values[trait.known]
        self._states, self._effects = np.zeros(count, np.uint8), np.zeros(count)
        self._z2, self._sums = np.zeros((count, modes), np.float32), np.zeros((count, modes + 2), np.float32)
        self._turns, self._sweeps = [np.arange(count, dtype=np.int32)], 0  # the variants to visit, sweep by sweep
        self._unit = 1.0 if trait.binary else standard_deviation(outcome)
        self._sign, self._noise = 2 * outcome - 1, 1.0
        self._liability = np.zeros(len(outcome)) if trait.binary else (outcome - outcome.mean()) / self._unit
        self._residual, self._fitted = aligned_zeros(32 * len(design.included)).view(np.float32), np.zeros(len(outcome))
        self._residual[design.places] = self._liability
        for _ in range(30):  # settle the covariates first, so that no variant stands in for them
            self._redraw_people(0, 0)

    def _redraw_people(self, penalty: float, effects: int) -> None:
        """The liabilities or the noise variance, and then the covariates' effects, which have a flat prior."""
        rng, places, basis = self._rng, self._design.places, self._design.problem.basis
        residual = self._residual[places].astype(float)
        fitted = self._liability - residual
        self._fitted += fitted
        if self._design.problem.trait.binary:
            from scipy.special import ndtr, ndtri

            residual = -self._sign * ndtri(
                np.maximum((1 - rng.random(len(fitted))) * ndtr(self._sign * fitted), 1e-300)
            )
            self._liability = fitted + residual
        else:
            self._noise = max((residual @ residual + penalty) / rng.chisquare(len(residual) + effects), 1e-9)
        shift = basis @ residual / len(residual) + rng.normal(0, (self._noise / len(residual)) ** 0.5, len(basis))
        self._residual[places] = residual - shift @ basis

    def sample(self, prior: Prior, sweeps: int) -> None:
        design, rng, factors = self._design, self._rng, prior.factors(self._design.commonness)
        given = design.planes, design.codings, design.complete, factors, prior.odds, prior.sizes
        state = design.included, self._residual, self._states, self._effects, self._z2, self._sums
        for _ in range(sweeps):
            visits = self._turns[self._sweeps % len(self._turns)]
            sweep(*given, visits, rng.random(len(visits)), rng.standard_normal(len(visits)), self._noise, *state)
            active = np.flatnonzero(self._states != 0)
            variances = prior.sizes[self._states[active] % SIZES] * factors[active]
            self._redraw_people((self._effects[active] ** 2 / variances).sum(), len(active))
            self._sweeps += 1

    def forget(self) -> None:
        """The variants that have been unlikely are from now on visited in turns."""
        chances, everyone = (
            self._sums[:, -2] / np.maximum(self._sums[:, -1], 1),
            np.arange(len(self._sums), dtype=np.int32),
        )
        rest = min(_REST * max(len(chances) // _RESTING, 1), _LONGEST_REST)
        likely = chances > min(2 * chances.mean() * (rest / _REST) ** 0.5, 0.2)
        self._turns = [everyone[likely | (everyone % rest == turn)] for turn in range(rest)]
        self._sums[:] = self._fitted[:] = self._sweeps = 0

    def evidence(self, prior: Prior) -> np.ndarray:
        precisions = self._design.codings[..., 3:].diagonal(axis1=1, axis2=2)
        return prior.evidence(self._z2, precisions, self._design.commonness)

    @staticmethod
    def covariances(chains: Sequence["StudyChain"]) -> np.ndarray:
        basis = chains[0]._design.problem.basis
        scores = np.array([chain._fitted / chain._sweeps for chain in chains])
        scores -= scores @ basis.T @ basis / basis.shape[1]
        return scores @ scores.T / chains[0]._noise

    @property
    def weights(self) -> np.ndarray:
        """(variants, 3) posterior means: the average of each visit's conditional mean."""
        means = self._sums[:, :-2] / self._sums[:, -1:].astype(float) * self._unit
        return (means[..., None] * self._design.codings[..., :3]).sum(axis=1)


def fit_joint(
    fileset: Fileset, problems: Sequence[Problem], inheritance: str | None = None, seed: int = 1, effort: int = 1
) -> Iterator[tuple[np.ndarray, np.ndarray, dict[str, str]]]:
    """For each problem, (variants, 3) weights and counts by copies of the first allele, and lines for the header.

    All share one copy of the genotypes.
    """
    require_room(fileset)
    planes = fileset.planes(np.arange(len(fileset.variants)), np.ones(len(fileset.people), bool))
    for part in spans(len(problems), _at_a_time()):
        designs = [CodedStudy(fileset, planes, problem, inheritance == "additive") for problem in problems[part]]
        chains = [
            [StudyChain(design, np.random.default_rng([seed, number, chain])) for chain in range(CHAINS)]
            for number, design in enumerate(designs, part.start)
        ]
        priors = [
            Prior.first(len(planes), _LARGEST * len(design.places), design.codings.shape[1]) for design in designs
        ]
        priors = learn(priors, [[(chain, 1 / CHAINS) for chain in own] for own in chains], _ROUNDS, _MOMENTUM)
        agreements = settle(priors, chains, effort * _SWEEPS, "Sampling")
        for design, own, prior, agreement in zip(designs, chains, priors, agreements, strict=True):
            convergence = agreement.require(
                "a few variants or families may determine the trait; use another method, such as logistic"
            )
            about = {"convergence": convergence, "frequency_power": f"{prior.power:.2f}"}
            yield np.mean([chain.weights for chain in own], axis=0), design.counts, about
