"""Counting genotypes in sets of people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Subsets:
    """Sets of people, in the form that the counting kernel takes."""

    masks: np.ndarray
    sizes: np.ndarray

    def count(self, block: np.ndarray) -> np.ndarray:
        """(variants, subsets, 3) counts by copies of the first allele."""
        from grisk_cli.kernels.counting import count_genotypes

        counts = np.empty((len(block), len(self.sizes), 3), np.int64)
        count_genotypes(block, self.masks, self.sizes, counts)
        return counts

    @cached_property
    def members(self) -> np.ndarray:
        """(subsets, places in a row) bytes."""
        return np.ascontiguousarray(np.unpackbits(self.masks.view(np.uint8), axis=1, bitorder="little")[:, ::2])

    def tally(self, dosages: np.ndarray) -> np.ndarray:
        """(variants, subsets, 4): counts in which a dosage is shared between its two genotypes, and sums of squares."""
        from grisk_cli.kernels.dosages import tally

        return tally(dosages, self.members)
