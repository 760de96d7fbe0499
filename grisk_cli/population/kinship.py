"""KING's robust kinship (Manichaikul et al. 2010), as PLINK 2 has it: a screen of all pairs, and exact values."""

from statistics import NormalDist

import numpy as np

from grisk_cli.data.people import People
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.kernels.bits import aligned_zeros
from grisk_cli.kernels.kinship import TILE, mark_possible, tally_pairs, transpose_bits
from grisk_cli.runtime.parallel import ordered_map, run_all, spans

SECOND_DEGREE = 2**-3.5  # 0.0884, midway between second and third on the log scale
SCREEN_MARKERS, LEAST_FOR_KINSHIP = 4096, 100
_MARGIN = 0.033  # three times the error of a screen
_FALSE_EACH, _MOST_EACH = 0.01, 500  # relatives for each person: by chance, and in all
_SAMPLED_PAIRS = 8192
_ROWS = 1024  # people in one call of the kernel


def _bits_of_few(fileset: Fileset, rows: np.ndarray, swapped: np.ndarray, people: np.ndarray) -> np.ndarray:
    found = fileset.planes(rows, np.ones(len(fileset.people), bool))
    planes = np.zeros((-(-len(rows) // 64) * 64, *found.shape[1:]), np.uint64)
    same = planes[: len(rows), 0] = ~(found[:, 0] ^ found[:, 1])
    planes[: len(rows), 1] = found[:, 1]
    planes[np.flatnonzero(swapped), 1] ^= same[swapped]
    turned = np.empty((64 * planes.shape[2], 2, len(planes) // 64), np.uint64)
    transpose_bits(planes, turned)
    return turned.take(fileset.columns[people], axis=0)


def _parts(fileset: Fileset, variants: int) -> list[slice]:
    return spans(variants, 64 * int(np.clip(150_000 // fileset.width, 1, 32)))


def bits_of(fileset: Fileset, rows: np.ndarray, people: np.ndarray, swapped: np.ndarray | None = None) -> np.ndarray:
    """These people's calls as the kernels take them."""
    turn, bits = (
        np.zeros(len(rows), bool) if swapped is None else swapped,
        np.empty((len(people), 2, -(-len(rows) // 64)), np.uint64),
    )

    def fill(part: slice) -> None:
        bits[..., part.start // 64 : -(-part.stop // 64)] = _bits_of_few(
            fileset.as_calls(), rows[part], turn[part], people
        )

    run_all(fill, _parts(fileset, len(rows)))
    return bits


def tallies(ours: np.ndarray, theirs: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    sums = np.empty((4, len(first)), np.int64)
    tally_pairs(ours, theirs, np.ascontiguousarray(first), np.ascontiguousarray(second), sums)
    return sums


def tallies_over(fileset: Fileset, rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For any number of variants, a few at a time."""
    people, numbers = np.unique(np.concatenate([first, second]), return_inverse=True)

    def of_part(part: slice) -> np.ndarray:
        bits = bits_of(fileset, rows[part], people)
        return tallies(bits, bits, *numbers.reshape(2, -1))

    return sum(ordered_map(of_part, _parts(fileset, len(rows)), "Measuring kinship"), np.zeros((4, len(first)), int))


def _heterozygotes(sums: np.ndarray) -> np.ndarray:
    """Of the one of each pair who has fewer, where both have calls."""
    return sums[3] + np.minimum(sums[1], sums[2])


def kinships(sums: np.ndarray) -> np.ndarray:
    return 0.5 - (4 * sums[0] + sums[1] + sums[2]) / (4 * np.where((fewer := _heterozygotes(sums)) > 0, fewer, np.nan))


def _counts(bits: np.ndarray) -> np.ndarray:
    """(2, people): of heterozygotes, and of missing calls."""
    return np.bitwise_count([bits[:, 1] & ~bits[:, 0], ~(bits[:, 0] | bits[:, 1])]).sum(axis=2, dtype=np.int64)


class Screen:
    """Some people's bits at a few thousand markers, and the least kinship that is a sign of relatives among them.

    That is above the second degree's where the markers are so few, or so linked, that chance would reach it. The gap
    between the two halves of the genome measures chance, even where everyone is related.
    """

    def __init__(self, bits: np.ndarray, people: People) -> None:
        self.bits, order, half = bits, people.in_id_order(), bits.shape[2] // 2
        drawn = np.random.default_rng(0).integers([[len(order)], [max(len(order) - 1, 1)]], size=(2, _SAMPLED_PAIRS))
        pairs = order[drawn[0]], order[(drawn.sum(axis=0) + 1) % len(order)]
        front, back = (
            tallies(part, part, *pairs) for part in map(np.ascontiguousarray, np.split(bits, [half], axis=2))
        )
        gaps, found = kinships(front) - kinships(back), kinships(front + back)
        self._usual = max(float(np.median(_heterozygotes(front + back))), 1)
        gap = np.quantile(np.abs(gaps[np.isfinite(gaps)]), 0.9) / 1.645 if np.isfinite(gaps).any() else 0
        error = max(gap / 2, 0.4 / self._usual**0.5)
        self._chance = error * NormalDist().inv_cdf(1 - _FALSE_EACH / max(len(order), 100))
        crowded = len(order) > 2 * _MOST_EACH and np.quantile(np.nan_to_num(found), 1 - _MOST_EACH / len(order))
        self.least = float(max(SECOND_DEGREE, self._chance, crowded))

    def candidates(self, others: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Pairs that may be related: of these people; or of one of these and one of the `others`."""
        theirs, least = self.bits if others is None else others, self.least - _MARGIN
        counts = {own.start: _counts(self.bits[own]) for own in spans(len(self.bits), _ROWS)}

        def search(part: slice) -> np.ndarray:
            padded = np.pad(theirs[part], [(0, (part.start - part.stop) % TILE), (0, 0), (0, 0)])
            tiles = aligned_zeros(padded.size).view(np.uint64).reshape(-1, *padded.shape[1:], TILE)
            tiles[:] = np.moveaxis(padded.reshape(-1, TILE, *padded.shape[1:]), 1, 3)
            pairs, their_counts, scratch = [], _counts(padded), np.empty(TILE, np.int64)
            for own in spans(part.stop if others is None else len(self.bits), _ROWS):
                marks = np.empty((own.stop - own.start, len(padded)), bool)
                mark_possible(self.bits[own], counts[own.start], tiles, their_counts, least, scratch, marks)
                some = np.add(np.divmod(np.flatnonzero(marks), len(padded)), [[own.start], [part.start]])
                pairs.append(some[:, kinships(tallies(self.bits, theirs, *some)) > least])
            return np.hstack(pairs)

        found = np.hstack(list(ordered_map(search, spans(len(theirs), 256)[::-1], "Seeking relatives")))
        first, second = found[:, found[0] < found[1]] if others is None else found
        return first, second

    def are_related(self, sums: np.ndarray) -> np.ndarray:
        """A pair that shares few calls must be closer."""
        doubt = np.sqrt(self._usual / np.maximum(_heterozygotes(sums), 1e-9))
        return kinships(sums) > np.maximum(self.least, self._chance * doubt)
