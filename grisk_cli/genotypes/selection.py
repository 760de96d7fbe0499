"""Choosing variants by ID, chromosome and position."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from grisk_cli.errors import GriskError, UsageError, counted
from grisk_cli.genotypes.variants import HUMAN_AUTOSOMES, Variants, chromosome_name, is_among

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VariantFilter:
    extract: pa.Array | None = None
    exclude: pa.Array | None = None
    chromosomes: tuple[str, ...] = ()
    excluded_ranges: tuple[tuple[str, float, float], ...] = ()
    autosomes: int = HUMAN_AUTOSOMES

    def tests(self, variants: Variants) -> dict[str, np.ndarray]:
        """Which variants pass each of the options that were given."""
        tests: dict[str, np.ndarray] = {}
        if self.extract is not None:
            tests["--extract"] = is_among(variants.id, self.extract)
        if self.exclude is not None:
            tests["--exclude"] = ~is_among(variants.id, self.exclude)
        if self.chromosomes:
            tests["--chr"] = variants.on(*(chromosome_name(label, self.autosomes) for label in self.chromosomes))
        for label, start, end in self.excluded_ranges:
            inside = (
                variants.on(chromosome_name(label, self.autosomes)) & (variants.pos >= start) & (variants.pos <= end)
            )
            tests["--exclude-range"] = tests.get("--exclude-range", True) & ~inside
        return tests


def apply_tests(tests: dict[str, np.ndarray], count: int) -> np.ndarray:
    """The numbers of the variants that pass every named test, with a note of what each one dropped."""
    passed = np.ones(count, bool)
    for name, test in tests.items():
        dropped = np.count_nonzero(passed & ~test)
        passed &= test
        if not passed.any():
            raise GriskError(f"no variant is left: the last {dropped:,} were dropped ({name})")
        if dropped:
            log.info(f"dropped {counted(dropped, 'variant')} ({name})")
    return np.flatnonzero(passed)


def shard_of(count: int, number: int, shards: int) -> np.ndarray:
    """The `number`-th of `shards` runs of variants, counting from 1."""
    if not 1 <= number <= shards:
        raise UsageError(f"there is no shard {number} of {shards}; they count from 1")
    return np.arange(count * (number - 1) // shards, count * number // shards)
