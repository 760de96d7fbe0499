"""Where genotypes come from. Nothing above a source knows the format of its file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np


def row_bytes(people: int) -> int:
    return (people + 3) // 4


class CallSource(Protocol):
    """One file's hard calls, a row for each variant. Threads may read it at once."""

    @property
    def people(self) -> int: ...

    @property
    def variants(self) -> int: ...

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Calls at these strictly ascending rows, of which there is at least one, packed as kernels/bits.py says."""


class DosageSource(ABC):
    """The same, where a genotype may be uncertain."""

    people: int
    variants: int

    @abstractmethod
    def dosages(self, rows: np.ndarray) -> np.ndarray:
        """Of these strictly ascending rows, as kernels/dosages.py says."""


@dataclass(frozen=True, eq=False)
class MemorySource:
    """Packed rows that were never in a file."""

    people: int
    block: np.ndarray

    @property
    def variants(self) -> int:
        return len(self.block)

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self.block[rows]


Source = CallSource | DosageSource
