"""How much of a model a fileset has: of its variants, of its absolute weight, and of its variance."""

from typing import Any

import numpy as np

from grisk_cli.errors import option
from grisk_cli.runtime.parallel import spans
from grisk_cli.stats.units import unit_of


def magnitudes(weights: np.ndarray) -> np.ndarray:
    """How far each variant can move a score."""
    if weights.shape[1] == 1:
        return np.abs(weights[:, 0])
    none, one, two = weights.T
    return np.maximum(np.maximum(np.abs(one - none), np.abs(two - one)), np.abs(two - none))


class Coverage:
    """Variances are under Hardy-Weinberg and without linkage. An unknown frequency is taken to be a typical one."""

    def __init__(
        self, weights: np.ndarray, frequency: np.ndarray | None, wanted: np.ndarray, found: np.ndarray
    ) -> None:
        known = np.empty(0) if frequency is None else frequency[:: len(frequency) // 1000 + 1]
        minor = np.minimum(known, 1 - known)[~np.isnan(known)]
        self._unit, self._typical = unit_of(weights), float(minor.mean()) if len(minor) else 0.5
        self._whole, self._found = self._amounts(weights, frequency, np.array([wanted, found]))

    def _amounts(self, weights: np.ndarray, frequency: np.ndarray | None, subsets: np.ndarray) -> np.ndarray:
        """(subsets, 3) sums, a few rows at a time so that they stay in the CPU's cache."""
        totals = np.zeros((len(subsets), 3))
        for part in spans(len(weights), 1 << 14):
            sizes = weights[part] / self._unit
            chance: Any = self._typical
            if frequency is not None:
                chance = np.where(np.isnan(frequency[part]), chance, frequency[part])
            if sizes.shape[1] == 1:
                variances = 2 * chance * (1 - chance) * sizes[:, 0] ** 2
            else:
                one, two, mixed = sizes[:, 1] - sizes[:, 0], sizes[:, 2] - sizes[:, 0], 2 * chance * (1 - chance)
                variances = mixed * one**2 + (chance * two) ** 2 - (mixed * one + chance**2 * two) ** 2
            totals += subsets[:, part].astype(float) @ np.array([np.ones(len(sizes)), magnitudes(sizes), variances]).T
        return totals

    def lose(self, weights: np.ndarray, frequency: np.ndarray | None) -> None:
        """Rows that were found, and turned out to be of no use."""
        self._found = np.maximum(self._found - self._amounts(weights, frequency, np.ones((1, len(weights))))[0], 0)

    @property
    def shares(self) -> list[float]:
        by_count = self._found[0] / self._whole[0] if self._whole[0] else 1.0
        return [
            round(found / whole, 12) if whole > 0 else by_count
            for found, whole in zip(self._found, self._whole, strict=True)
        ]

    def falls_short(self, least: float) -> bool:
        return min(self.shares) < least or not self.shares[0]

    def summary(self) -> str:
        count, weight, variance = self.shares
        return (
            f"matched {self._found[0]:,.0f} of {self._whole[0]:,.0f} variants ({count:.1%}), "
            f"{weight:.1%} of the weight and {variance:.1%} of the variance"
        )

    def shortfall(self, where: str, least: float) -> str:
        count, weight, variance = self.shares
        return (
            f"only {count:.1%} of its variants, {weight:.1%} of its weight and {variance:.1%} of its variance "
            f"are in {where}, under {option('min_match')} {least:g}"
        )
