"""The leading eigenvectors of people's genetic covariance, by block Lanczos, and what the rest of its spectrum says."""

from dataclasses import dataclass

import numpy as np

from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.population.markers import Multiplier, standard_values
from grisk_cli.runtime.parallel import one_blas_thread, ordered_map, spans, tracked

_LEAST_STRENGTH = 5  # choosing cases cannot make markers correlate so much, even for a wholly genetic disease
LEAST_UNRELATED = 20  # fewer cannot tell ancestry from noise
_CLEAR = 1.25  # times the largest eigenvalue of noise
_ALIKE = 0.6
_TASKS = 64


@dataclass(frozen=True, eq=False)
class Spectrum:
    variances: np.ndarray  # eigenvalues, where a person's own variance is about 1
    vectors: np.ndarray  # (components, people), of length 1
    loadings: np.ndarray  # (components, markers), of length 1
    agreement: np.ndarray  # the correlation of what the two halves of the genome add to each
    growth: np.ndarray  # how much further out a fitted person lies than the same person would if projected
    noise: float  # the largest eigenvalue that chance would give

    def is_clear(self, variances: np.ndarray) -> np.ndarray:
        people, markers = self.vectors.shape[1], self.loadings.shape[1]
        return (variances > _CLEAR * self.noise) & (variances * markers / people > _LEAST_STRENGTH)

    @property
    def real(self) -> np.ndarray:
        """Which components are ancestry: clear, and alike all over the genome."""
        return self.is_clear(self.variances) & (self.agreement > _ALIKE) & (self.vectors.shape[1] >= LEAST_UNRELATED)


def _rest_of(values: np.ndarray, shares: np.ndarray, wanted: int) -> tuple[np.ndarray, float]:
    """Growth and noise, from the share of all eigenvalues that lies near each of the `values`.

    A fitted person draws a component toward themselves, by its eigenvalue times the mean of 1 / its distance from
    the smaller ones. The noise is the edge of the Marchenko-Pastur law with the mean and variance of the smaller ones.
    """
    growth = np.ones(wanted)
    for number, value in enumerate(values[: min(wanted, len(values) - 1)]):
        gaps = np.maximum(value - values[number + 1 :], 0.05 * value)
        growth[number] = value * np.average(1 / gaps, weights=shares[number + 1 :])
    rest = slice(min(max(wanted, 20), len(values) // 3), None)
    mean = np.average(values[rest], weights=shares[rest])
    return growth, float(mean * (1 + np.average((values[rest] / mean - 1) ** 2, weights=shares[rest]) ** 0.5) ** 2)


@one_blas_thread()
def decompose(genotypes: Fileset, fitted: np.ndarray, frequency: np.ndarray, wanted: int, rounds: int) -> Spectrum:
    """Of the `fitted` people. The start is random, so its weight on each eigenvalue also samples the whole spectrum."""
    count, people, values = len(frequency), len(fitted), standard_values(frequency)
    multiplier, tasks = Multiplier(genotypes, fitted), spans(count, -(-count // min(2 * (count // 1024 + 1), _TASKS)))

    def multiply(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The markers' products with the vectors, and each half's covariance times them."""
        spread, products, total = multiplier.spread(vectors), [], np.zeros((2, *vectors.shape))

        def of_task(task: slice) -> tuple[np.ndarray, np.ndarray]:
            own, sums = multiplier.there_and_back(
                genotypes.read(np.arange(task.start, task.stop)), values[task], spread
            )
            return own, sums.take(multiplier.places, axis=1)

        for number, (own, sums) in enumerate(ordered_map(of_task, tasks)):
            products.append(own)
            total[2 * number // len(tasks)] += sums
        return np.vstack(products), total / count

    width = min(max(16, wanted + 4), people)
    block = np.empty((width, people))
    block[:, genotypes.people[fitted].in_id_order()] = np.random.default_rng(0).standard_normal(block.shape)
    basis, used = np.empty((min(rounds * width, people), people)), 0
    reduced = np.zeros((len(basis), len(basis)))
    for _ in tracked(range(rounds), "Finding components", rounds):
        for _ in range(2):  # once more removes what rounding left
            block = block[: len(basis) - used]
            block = np.linalg.qr((block - block @ basis[:used].T @ basis[:used]).T)[0].T
        new = slice(used, used := used + len(block))
        basis[new], block = block, multiply(block)[1].sum(axis=0)
        reduced[new, :used] = block @ basis[:used].T
        if used == len(basis):
            break
    variances, turns = np.linalg.eigh(reduced)
    variances, turns = np.maximum(variances[::-1], 1e-9), turns[:, ::-1]
    vectors = turns[:, :wanted].T @ basis
    vectors *= np.where((vectors**3).sum(axis=1) < 0, -1, 1)[:, None]  # the longer tail is positive
    products, halves = multiply(vectors)
    loadings = products.T / np.sqrt(variances[:wanted, None] * count)
    agreement = halves.prod(axis=0).sum(axis=1) / np.sqrt((halves**2).sum(axis=2).prod(axis=0) + 1e-300)
    return Spectrum(
        variances[:wanted],
        vectors,
        loadings,
        agreement,
        *_rest_of(variances, (turns[:width] ** 2).sum(axis=0) + 1e-12, wanted),
    )
