"""A block's likelihood. Given effects x, its z are normal with mean Rx and covariance cR + D.

R is the panel's correlations. c is the noise that linked variants share, and the diagonal D each one's own. Both grow
beside a strong signal, which magnifies the panel's errors.
"""

from dataclasses import dataclass

import numpy as np

from grisk_cli.methods.summary.rows import FitRows
from grisk_cli.population.clumping import by_linkage
from grisk_cli.population.panel import Panel, reach_of, tapered
from grisk_cli.stats.inverse import inverse

_LEAST_OWN = 0.02  # no row is trusted more than this variance allows
_CHANCE_PEAK = 15  # the squared z that a block's loudest row may have by chance
_WHOLE_REACH = 100  # variants; a fade narrower than this takes away a peak's errors too
_BESIDE_PEAK, _BESIDE_GUEST, _BESIDE_CROWD = 1.2, 0.36, 1.0  # factors of a signal's noise, set on simulated studies
_GUEST_KB = 8000  # linkage reaches this far in the MHC
_GUEST_Z2, _CLEAR_LINK = 20, 16  # squared z: of a signal, and of a correlation in the panel
_CONTRADICTED, _TURNED, _FITS = 25, 7, 12  # a chi-square, a log likelihood ratio, and a chi-square


@dataclass(frozen=True)
class Noise:
    """What the study as a whole says about its noise."""

    error: float  # the variance of one of the panel's correlations about the study's
    own: float = 0  # each row's own variance, beyond what its size explains
    apart: float = 1  # the share of a smaller size's noise that is the row's own, and not its neighbours' too
    inflation: float = 1  # from confounding
    signal: float = 0  # the squared z that one variant's own effect adds, on average


@dataclass(frozen=True, eq=False)
class Solution:
    """The inverse covariance, and its product with z. Both are 0 for the rows that their neighbours contradict."""

    precision: np.ndarray
    pulls: np.ndarray
    trusted: np.ndarray

    @staticmethod
    def of(matrix: np.ndarray, own: np.ndarray, z: np.ndarray) -> "Solution":
        covariance = matrix.copy()
        covariance.flat[:: len(z) + 1] += own
        precision, trusted = inverse(covariance), np.ones(len(z), bool)
        pulls = precision @ z
        while (misfit := _misfit(precision.diagonal(), pulls, own, z) * trusted).any():
            row = precision[worst := misfit.argmax()] / np.sqrt(precision[worst, worst])
            pulls -= row * (pulls[worst] / row[worst])
            precision -= np.outer(row, row)
            trusted[worst] = precision[worst] = precision[:, worst] = pulls[worst] = 0
        return Solution(precision, pulls, trusted)


def _misfit(precisions: np.ndarray, pulls: np.ndarray, own: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The chi-square of each row against what the others predict for it, where that condemns it.

    A causal variant is stronger than they predict, so that much is allowed. A row that fits with its sign turned
    round, and far better, has its alleles mixed up.
    """
    precisions = np.maximum(precisions, 1e-9)
    predicted, causal = z - pulls / precisions, 1.5 * z * (1 - own * precisions)
    beyond = pulls - np.clip(pulls, np.minimum(causal, 0), np.maximum(causal, 0))
    turned = (-2 * precisions * z * predicted > _TURNED) & ((z + predicted) ** 2 * precisions < _FITS)
    return np.where(turned | (beyond**2 > _CONTRADICTED * precisions), pulls**2 / precisions, 0)


def size_noise(shares: np.ndarray) -> tuple[float, np.ndarray]:
    """The variance of the z of a block's largest rows, and what each row has beyond it."""
    least = 1 / float(np.sort(shares)[-1 - len(shares) // 20])
    return least, np.maximum(1 / shares - least, 0)


@dataclass(frozen=True, eq=False)
class Block:
    """Its log likelihood is pull'x - x' information x / 2."""

    information: np.ndarray
    pull: np.ndarray
    trusted: np.ndarray


class Likelihood:
    def __init__(self, rows: FitRows, panel: Panel, noise: Noise) -> None:
        self._rows, self._panel, self._noise = rows, panel, noise
        loud = np.flatnonzero(rows.z**2 > _GUEST_Z2 * noise.inflation)
        loud = loud[np.argsort(-np.abs(rows.z[loud]), kind="stable")]
        leads = loud[by_linkage(panel.fileset, rows.places[loud], _GUEST_KB, 0.1)] if len(loud) else loud
        self._leads = np.sort(leads[rows.sites[leads] % 2**32 > 0])
        self._lead_sites, self._lead_planes = rows.sites[self._leads], panel.planes(rows.places[self._leads])

    def _given_guests(self, part: slice) -> tuple[np.ndarray, np.ndarray, float]:
        """The correlations and z, given any stronger variant outside whose signal reaches in; and its strength.

        Otherwise every block that a huge locus reaches would count it again.
        """
        rows, size, planes = self._rows, part.stop - part.start, self._panel.planes(self._rows.places[part])
        ends = rows.sites[part.start] - 1000 * _GUEST_KB, rows.sites[part.stop - 1] + 1000 * _GUEST_KB
        near = np.arange(*np.searchsorted(self._lead_sites, ends))
        near = near[(self._leads[near] < part.start) | (self._leads[near] >= part.stop)]
        whole = self._panel.correlations(np.concatenate([planes, self._lead_planes[near]]))
        matrix, across, z, theirs = whole[:size, :size], whole[size:, :size], rows.z[part], rows.z[self._leads[near]]
        links = np.where(across**2 > _CLEAR_LINK * self._noise.error, across, 0)
        arrives = (links @ z) * theirs > 0.5 * (links**2).sum(axis=1) * theirs**2
        guests = np.flatnonzero(arrives & (theirs**2 > z[np.abs(links).argmax(axis=1)] ** 2))
        if not len(guests):
            return np.ascontiguousarray(matrix), z, 0
        among = whole[np.ix_(size + guests, size + guests)] + 1e-3 * np.eye(len(guests), dtype=np.float32)
        slopes = np.linalg.solve(among, across[guests])
        return matrix - across[guests].T @ slopes, z - theirs[guests] @ slopes, float((theirs[guests] ** 2).sum())

    def _noise_beside(
        self, peak: float, fade: np.ndarray, outside: float, shares: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """c and D, for a block whose loudest squared z is `peak`."""
        noise, (least, beyond), reach = self._noise, size_noise(shares), reach_of(fade)
        peak = max(peak - _CHANCE_PEAK, 0) * min(reach / _WHOLE_REACH, 1)
        shared = least * noise.inflation + (1 - noise.apart) * float(beyond.mean())
        shared += (peak + outside + _BESIDE_CROWD * noise.signal * reach) * noise.error
        own = _LEAST_OWN + noise.own + (_BESIDE_PEAK * peak + _BESIDE_GUEST * outside) * noise.error
        return shared, np.maximum(own + noise.apart * beyond, _LEAST_OWN * shared)

    def block(self, part: slice) -> Block:
        raw, z, outside = self._given_guests(part)
        trusted = np.ones(len(z), bool)
        for _ in range(2):  # again without the loudest row, if that turns out to be a mistake
            squares = z**2 * trusted
            matrix, fade = tapered(raw, 1 + squares, self._noise.error)
            shared, own = self._noise_beside(float(squares.max()), fade, outside, self._rows.shares[part])
            own = (own / shared).astype(np.float32)
            solution = Solution.of(matrix, own, z / np.float32(shared**0.5))
            if (trusted := solution.trusted)[squares.argmax()]:
                break
        # With S = R + D, the information R S^-1 R is R - D + D S^-1 D, and the pull R S^-1 z is z - D S^-1 z.
        information = solution.precision
        information *= own
        information *= own[:, None]
        information += matrix
        information.flat[:: len(z) + 1] -= own
        information /= np.float32(shared)
        information[~trusted] = information[:, ~trusted] = 0
        pull = (z / shared - own * solution.pulls / shared**0.5) * trusted
        return Block(information, pull.astype(np.float32), trusted)
