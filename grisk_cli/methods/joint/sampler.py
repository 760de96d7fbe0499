"""The sampler of the `joint` scheme: one Bayesian fit of all variants, which learns each one's mode of inheritance.

A variant has no effect, or an additive, dominant or recessive one with one of several prior variances. The
shares of these are learnt too. Case-control status comes from a liability with unit noise (probit).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.inheritance import CODINGS
from grisk_cli.data.people import Trait
from grisk_cli.errors import option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.kernels.gibbs import MODES, sweep
from grisk_cli.runtime.parallel import ordered_map, settings
from grisk_cli.runtime.resources import require_memory
from grisk_cli.stats.units import standard_deviation

VARIANCES = np.array([1e-4, 1e-3, 1e-2, 5e-2])  # of a standardised effect, relative to the noise
_CODINGS = np.array(list(CODINGS.values()))  # by copies of the minor allele
# Each mode and size has Gamma prior odds against no effect, with these shapes (most traits are nearly additive) and
# a rate at which its variants add up to about PRIOR_VARIANCE. So more variants do not imply a more heritable trait.
PRIOR_SHAPES, PRIOR_VARIANCE = np.array([[1], [0.1], [0.1]]), 0.1
_REST = 8  # an unlikely variant is visited once in this many sweeps; which are unlikely is fixed after the burn-in
_LEAST_CARRIERS = 5  # for a dominant or recessive mode to differ from the others


@dataclass(frozen=True, eq=False)
class Sampler:
    chains: int = 4
    sweeps: int = 400
    burn_in: int = 96


@dataclass(frozen=True, eq=False)
class Problem:
    """One trait to fit, with its covariates as `covariate_basis` gives them."""

    trait: Trait
    basis: np.ndarray


def require_room(fileset: Fileset) -> None:
    needed = len(fileset.variants) * (fileset.row_bytes + 16 + 400 * min(settings.threads, 4)) + 200e6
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


class _Chain:
    def __init__(
        self,
        fileset: Fileset,
        planes: np.ndarray,
        problem: Problem,
        counts: np.ndarray,
        codings: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._planes, self._rng, self._basis, self._binary = planes, rng, problem.basis, problem.trait.binary
        self._places, outcome = fileset.columns[problem.trait.known], problem.trait.values[problem.trait.known]
        self._codings, self._complete = codings, counts.sum(axis=1) == len(outcome)
        self._included, self._residual = np.zeros((2, 64 * planes.shape[2]), np.float32)
        self._included[self._places] = 1
        self._states, self._effects = np.zeros(len(planes), np.int64), np.zeros(len(planes))
        self.unit = 1.0 if self._binary else standard_deviation(outcome)
        self._sign, self._noise = 2 * outcome - 1, 1.0
        self._liability = np.zeros(len(outcome)) if self._binary else (outcome - outcome.mean()) / self.unit
        self._residual[self._places] = self._liability
        for _ in range(30):  # settle the covariates first, so that no variant stands in for them
            self._redraw_people()

    def _redraw_people(self) -> None:
        """The liabilities or the noise variance, and then the covariates' effects, which have a flat prior."""
        rng, residual = self._rng, self._residual[self._places].astype(float)
        if self._binary:
            from scipy.special import ndtr, ndtri

            fitted = self._liability - residual
            residual = -self._sign * ndtri(
                np.maximum((1 - rng.random(len(fitted))) * ndtr(self._sign * fitted), 1e-300)
            )
            self._liability = fitted + residual
        else:
            active = np.flatnonzero(self._states)
            penalty = (self._effects[active] ** 2 / VARIANCES[(self._states[active] - 1) % len(VARIANCES)]).sum()
            self._noise = max((residual @ residual + penalty) / rng.chisquare(len(residual) + len(active)), 1e-9)
        shift = self._basis @ residual / len(residual) + rng.normal(
            0, (self._noise / len(residual)) ** 0.5, len(self._basis)
        )
        self._residual[self._places] = residual - shift @ self._basis

    def run(self, sampler: Sampler) -> np.ndarray:
        """(variants, modes) posterior mean effects: the average of each visit's conditional mean."""
        rng, count = self._rng, len(self._planes)
        sums, everyone = np.zeros((count, MODES + 2)), np.arange(count)
        rates = 1 + count * VARIANCES / PRIOR_VARIANCE
        priors = PRIOR_SHAPES / (2 * rates)
        rounds = [everyone]  # the variants to visit, sweep by sweep
        for number in range(sampler.sweeps):
            if number in (sampler.burn_in // 4, sampler.burn_in // 2, sampler.burn_in):
                chances = sums[:, MODES] / np.maximum(sums[:, MODES + 1], 1)
                likely = chances > min(2 * chances.mean(), 0.2)
                rounds = [everyone[likely | (everyone % _REST == turn)] for turn in range(_REST)]
                sums[:] = 0
            visits = rounds[number % len(rounds)]
            sweep(
                self._planes,
                self._codings,
                self._complete,
                visits,
                rng.random(len(visits)),
                rng.standard_normal(len(visits)),
                priors,
                VARIANCES,
                self._noise,
                self._included,
                self._residual,
                self._states,
                self._effects,
                sums,
            )
            self._redraw_people()
            in_use = np.bincount(self._states, minlength=1 + priors.size)[1:].reshape(MODES, -1)
            latent = rng.gamma(count) / (1 + priors.sum())  # given it, each prior odds is a Gamma draw
            priors = np.maximum(rng.gamma(PRIOR_SHAPES + in_use) / (rates + latent), 1e-30)
        return sums[:, :MODES] / sums[:, MODES + 1 :] * self.unit


def fit_joint(
    fileset: Fileset,
    problems: Sequence[Problem],
    inheritance: str | None = None,
    seed: int = 1,
    sampler: Sampler | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each problem, (variants, 3) weights and counts by copies of the first allele.

    All share one copy of the genotypes.
    """
    sampler = sampler or Sampler()
    require_room(fileset)
    variants = np.arange(len(fileset.variants))
    planes = fileset.planes(variants, np.ones(len(fileset.people), bool))
    all_counts = fileset.count(variants, fileset.subsets(np.array([problem.trait.known for problem in problems])))
    additive_only = ~is_autosomal(fileset.variants) | (inheritance == "additive")

    def run(job: tuple[int, int]) -> np.ndarray:
        problem, counts = problems[job[0]], all_counts[:, job[0]]
        values = standardised_codings(counts, additive_only) * problem.trait.known.sum() ** 0.5
        codings = np.concatenate(
            [values, (values * counts[:, None]) @ values.transpose(0, 2, 1)], axis=2, dtype=np.float32
        )
        means = _Chain(fileset, planes, problem, counts, codings, np.random.default_rng([seed, *job])).run(sampler)
        return (means[..., None] * codings[..., :3]).sum(axis=1)

    chains = ordered_map(
        run, [(number, chain) for number in range(len(problems)) for chain in range(sampler.chains)], "Sampling"
    )
    for number in range(len(problems)):
        yield np.mean([next(chains) for _ in range(sampler.chains)], axis=0), all_counts[:, number]
