"""The sampler of the `joint` scheme: one Bayesian fit of all variants, which learns each one's mode of inheritance.

A variant has no effect, or an additive, dominant or recessive one. Case-control status comes from a liability with
unit noise (probit).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from grisk_cli.errors import option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.kernels.bits import aligned_zeros
from grisk_cli.kernels.gibbs import sweep
from grisk_cli.kernels.mixture import SIZES
from grisk_cli.methods.joint.coding import CodedStudy, Problem
from grisk_cli.methods.sampling.chains import CHAINS, learn, settle
from grisk_cli.methods.sampling.prior import Prior
from grisk_cli.runtime.parallel import settings, spans
from grisk_cli.runtime.resources import require_memory
from grisk_cli.stats.units import standard_deviation

_ROUNDS, _SWEEPS = 24, 336  # to learn the prior, and then for each chain
_MOMENTUM = 0.7  # most variants rest through a round
_LARGEST = 0.1  # the variance of the largest effects, relative to the noise
_REST = 8  # an unlikely variant is visited once in this many sweeps; which are unlikely is fixed after the burn-in
# In a large fit the rests start after a few sweeps. Once the prior is learnt they are longer, by _REST for each so many
# variants. Longer ones before that would leave too little of a polygenic trait in the prior.
_FULL_SWEEPS, _RESTING, _LONGEST_REST = 4, 60_000, 64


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


def _share_of(chosen: np.ndarray, turn: int, turns: int) -> np.ndarray:
    return turn + turns * np.flatnonzero(chosen[turn::turns])


class StudyChain:
    def __init__(self, design: CodedStudy, rng: np.random.Generator, number: int = 0) -> None:
        self._design, self._rng, trait = design, rng, design.problem.trait
        (count, modes, _), outcome = design.codings.shape, trait.values[trait.known]
        self._states, self._effects = np.zeros(count, np.uint8), np.zeros(count)
        self._z2, self._sums = np.zeros((count, modes), np.float32), np.zeros((count, modes + 2), np.float32)
        self._turns, self._sweeps = [np.arange(count, dtype=np.int32)], 0  # the variants to visit, sweep by sweep
        self._witnesses: list[tuple[int, slice | np.ndarray]] = [(1, slice(None))]  # teach the prior, by these weights
        self._number = number
        self._chances, self._is_large = np.ones(count), count >= 2 * _RESTING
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
            if self._is_large and len(self._turns) == 1 and self._sweeps == _FULL_SWEEPS:
                self._rest_the_unlikely()

    def _take_turns(self, rest: int) -> np.ndarray:
        """Visit the unlikely variants once in so many sweeps, and return which are likely."""
        likely = self._chances > min(2 * self._chances.mean() * (rest / _REST) ** 0.5, 0.2)
        always, shares = np.flatnonzero(likely), (_share_of(~likely, turn, rest) for turn in range(rest))
        self._turns = [np.sort(np.append(always, share)).astype(np.int32) for share in shares]
        return likely

    def _rest_the_unlikely(self) -> None:
        self._chances = self._sums[:, -2] / np.maximum(self._sums[:, -1], 1)
        likely = self._take_turns(_REST)
        if self._is_large:  # the chains hardly differ in the unlikely ones, so each speaks for its share
            self._witnesses = [(1, np.flatnonzero(likely)), (CHAINS, _share_of(~likely, self._number, CHAINS))]

    def lengthen_rests(self) -> None:
        self._take_turns(int(np.clip(len(self._chances) // _RESTING * _REST, _REST, _LONGEST_REST)))

    def forget(self) -> None:
        self._rest_the_unlikely()
        self._sums[:] = self._fitted[:] = self._sweeps = 0

    def evidence(self, prior: Prior) -> np.ndarray:
        precisions = self._design.codings[..., 3:].diagonal(axis1=1, axis2=2)
        given = self._z2, precisions, self._design.commonness
        return np.sum(
            [weight * prior.evidence(*(one[rows] for one in given)) for weight, rows in self._witnesses], axis=0
        )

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

    def fit_some(part: slice) -> Iterator[tuple[np.ndarray, np.ndarray, dict[str, str]]]:
        """Their chains are freed before the next ones are made."""
        designs = [CodedStudy(fileset, planes, problem, inheritance == "additive") for problem in problems[part]]
        chains = [
            [StudyChain(design, np.random.default_rng([seed, number, chain]), chain) for chain in range(CHAINS)]
            for number, design in enumerate(designs, part.start)
        ]
        priors = [
            Prior.first(len(planes), _LARGEST * len(design.places), design.codings.shape[1]) for design in designs
        ]
        priors = learn(priors, [[(chain, 1 / CHAINS) for chain in own] for own in chains], _ROUNDS, _MOMENTUM)
        for chain in (chain for own in chains for chain in own):
            chain.lengthen_rests()
        agreements = settle(priors, chains, effort * _SWEEPS, "Sampling")
        for design, own, prior, agreement in zip(designs, chains, priors, agreements, strict=True):
            convergence = agreement.require(
                "a few variants or families may determine the trait; use another method, such as logistic"
            )
            about = {"convergence": convergence, "frequency_power": f"{prior.power:.2f}"}
            yield np.mean([chain.weights for chain in own], axis=0), design.counts, about

    for part in spans(len(problems), _at_a_time()):
        yield from fit_some(part)
