"""Sampling the effects block by block. Only the blocks that teach the prior are in memory together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grisk_cli.kernels.block_gibbs import sweeps
from grisk_cli.methods.sampling.chains import CHAINS, Agreement, learn, settle
from grisk_cli.methods.sampling.prior import Prior, commonness
from grisk_cli.methods.summary.likelihood import Block, Likelihood
from grisk_cli.methods.summary.rows import FitRows
from grisk_cli.population.panel import Panel
from grisk_cli.runtime.parallel import ordered_map

_LOUDEST, _OTHERS = 64, 256  # blocks that teach the prior
_ROUNDS, _MOMENTUM, _BURN_IN, _SWEEPS = 20, 0.3, 8, 80


class BlockChain:
    def __init__(self, block: Block, commonness: np.ndarray, rng: np.random.Generator) -> None:
        self._information, self._commonness, self._rng = block.information, commonness, rng
        self._precisions, self._pull = np.maximum(block.information.diagonal(), 1e-5), block.pull.copy()
        self.effects, self._z2, self._sums = np.zeros((3, len(commonness)), np.float32)
        self._states, self._count = np.zeros(len(commonness), np.uint8), 0

    def sample(self, prior: Prior, count: int) -> None:
        given = self._information, self._precisions, prior.factors(self._commonness), prior.odds, prior.sizes
        seed = int(self._rng.integers(2**63))
        sweeps(*given, count, seed, self._pull, self._states, self.effects, self._z2, self._sums)
        self._count += count

    def forget(self) -> None:
        self._sums[:] = self._count = 0

    def evidence(self, prior: Prior) -> np.ndarray:
        return prior.evidence(self._z2[:, None], self._precisions[:, None], self._commonness)

    @property
    def mean(self) -> np.ndarray:
        return self._sums / np.float32(self._count)

    @staticmethod
    def covariances(chains: Sequence["BlockChain"]) -> np.ndarray:
        means = np.array([chain.mean for chain in chains])
        return (means @ chains[0]._information @ means.T).astype(float)


@dataclass(frozen=True, eq=False)
class Posterior:
    means: np.ndarray
    trusted: np.ndarray
    variance: float  # of the genetic value, as a squared z
    effects: float  # how many variants have one
    agreement: Agreement


def _teachers(z: np.ndarray, blocks: list[slice]) -> dict[int, float]:
    """Blocks and their weights: the loudest, and an even sample of the rest in order of their signal."""
    starts = [part.start for part in blocks]
    by_peak = np.argsort(-np.maximum.reduceat(z**2, starts), kind="stable")
    rest = by_peak[_LOUDEST:][np.argsort(np.add.reduceat(z**2, starts)[by_peak[_LOUDEST:]], kind="stable")]
    count = min(len(rest), _OTHERS)
    sample = rest[((np.arange(count) + 0.5) * len(rest) / max(count, 1)).astype(int)]
    return dict.fromkeys(by_peak[:_LOUDEST].tolist(), 1.0) | {int(one): len(rest) / count for one in sample}


def sample_effects(
    rows: FitRows, blocks: list[slice], likelihood: Likelihood, panel: Panel, seed: int, effort: int = 1
) -> tuple[Posterior, Prior]:
    teachers, common = _teachers(rows.z, blocks), commonness(rows.frequency)
    built = dict(
        zip(teachers, ordered_map(likelihood.block, [blocks[one] for one in teachers], "Reading linkage"), strict=True)
    )
    explorers = [
        (BlockChain(built[one], common[blocks[one]], np.random.default_rng([seed, one, 1])), weight)
        for one, weight in teachers.items()
    ]
    loudest = max(float((rows.z[blocks[one]] ** 2 * block.trusted).max()) for one, block in built.items())
    prior = learn([Prior.first(len(rows), loudest)], [explorers], _ROUNDS, _MOMENTUM)[0]
    del explorers

    def sample(number: int) -> Posterior:
        block, rng = built.pop(number, None) or likelihood.block(blocks[number]), np.random.default_rng([seed, number])
        chains = [BlockChain(block, common[blocks[number]], stream) for stream in rng.spawn(CHAINS)]
        for chain in chains:
            chain.sample(prior, _BURN_IN)
            chain.forget()
        agreement = settle([prior], [chains], effort * _SWEEPS)[0]
        planes = panel.planes(rows.places[blocks[number]])
        draws = [
            (chain.effects[used], used) for chain in chains for used in [np.flatnonzero(chain.effects * block.trusted)]
        ]
        variance = np.mean([effects @ panel.correlations(planes[used]) @ effects for effects, used in draws])
        means = np.mean([chain.mean for chain in chains], axis=0)
        return Posterior(means, block.trusted, float(variance), sum(len(used) for _, used in draws) / CHAINS, agreement)

    parts = [list(vars(part).values()) for part in ordered_map(sample, range(len(blocks)), "Sampling")]
    means, trusted, variances, effects, agreements = zip(*parts, strict=True)
    whole = np.concatenate(means), np.concatenate(trusted), sum(variances), sum(effects), sum(agreements, Agreement())
    return Posterior(*whole), prior
