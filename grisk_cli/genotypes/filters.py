"""Choosing variants by ID, chromosome and position."""

import contextlib
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES, chromosome_name, distinct_labels
from grisk_cli.data.texts import index_in, is_among
from grisk_cli.data.variants import Variants
from grisk_cli.errors import NoVariantError, UsageError, counted, option
from grisk_cli.rules import check_fields

log = logging.getLogger(__name__)


def _chromosomes(text: str) -> Iterator[str]:
    """The labels in `1-22,X`."""
    for name in filter(None, map(str.strip, text.split(","))):
        run = re.fullmatch(r"(?i)(?:chr)?(\d{1,4})-(?:chr)?(\d{1,4})", name)
        if run and int(run[1]) > int(run[2]):
            raise UsageError(f"{option('chromosomes')} has {name}, but a range must ascend")
        yield from map(str, range(int(run[1]), int(run[2]) + 1)) if run else [name]


def _region(region: Any) -> tuple[str, float, float]:
    with contextlib.suppress(TypeError, ValueError):
        label, start, end = region
        if not isinstance(region, str) and float(start) <= float(end):
            return str(label), float(start), float(end)
    raise UsageError(f"{option('excluded_ranges')} has {region!r}, which is not a chromosome, a start and a later end")


@dataclass(frozen=True)
class VariantFilter:
    extract: pa.Array | Variants | None = None  # IDs; or variants, to keep those with the same ID or site
    exclude: pa.Array | None = None
    chromosomes: tuple[str, ...] = ()
    excluded_ranges: tuple[tuple[str, float, float], ...] = ()
    autosomes: int = HUMAN_AUTOSOMES

    def __post_init__(self) -> None:
        check_fields(self)
        for name in ("extract", "exclude"):
            if not isinstance(ids := getattr(self, name), pa.Array | Variants | None):
                if isinstance(ids, str | os.PathLike) or getattr(ids, "ndim", 1) != 1:
                    raise UsageError(f"{option(name)} takes one column of IDs; read_variant_list reads a file's")
                object.__setattr__(self, name, pa.array(map(str, ids), pa.string()))
        given = [self.chromosomes] if isinstance(self.chromosomes, str | int) else self.chromosomes
        object.__setattr__(self, "chromosomes", tuple(label for text in given for label in _chromosomes(str(text))))
        object.__setattr__(self, "excluded_ranges", tuple(map(_region, self.excluded_ranges)))

    def _listed(self, variants: Variants, listed: pa.Array | Variants) -> np.ndarray:
        if not isinstance(listed, Variants):
            return is_among(variants.id, listed)
        ours, theirs = (some.with_autosomes(self.autosomes) for some in (variants, listed[listed.placed()]))
        labels = distinct_labels(theirs.chrom)
        sites, wanted = (index_in(some.chrom, labels).astype(np.int64) << 33 | some.pos for some in (ours, theirs))
        return is_among(variants.id, listed.id.filter(~is_among(listed.id, ["."]))) | np.isin(sites, wanted)

    def tests(self, variants: Variants) -> dict[str, np.ndarray]:
        """Which variants pass each of the options that were given."""
        tests: dict[str, np.ndarray] = {}
        if self.extract is not None:
            tests[option("extract")] = self._listed(variants, self.extract)
        if self.exclude is not None:
            tests[option("exclude")] = ~self._listed(variants, self.exclude)
        if self.chromosomes:
            tests[option("chromosomes")] = variants.on(
                *(chromosome_name(label, self.autosomes) for label in self.chromosomes)
            )
        for label, start, end in self.excluded_ranges:
            inside = (
                variants.on(chromosome_name(label, self.autosomes)) & (variants.pos >= start) & (variants.pos <= end)
            )
            name = option("excluded_ranges")
            tests[name] = tests.get(name, True) & ~inside
        return tests


def apply_tests(tests: dict[str, np.ndarray], count: int) -> np.ndarray:
    """The numbers of the variants that pass every named test, with a note of what each one dropped."""
    passed = np.ones(count, bool)
    for name, test in tests.items():
        dropped = np.count_nonzero(passed & ~test)
        passed &= test
        if not passed.any():
            raise NoVariantError(f"no variant is left: the last {dropped:,} were dropped ({name})")
        if dropped:
            log.info(f"dropped {counted(dropped, 'variant')} ({name})")
    return np.flatnonzero(passed)


def shard_of(count: int, number: int, shards: int) -> np.ndarray:
    """The `number`-th of `shards` runs of variants, counting from 1."""
    if not 1 <= number <= shards:
        raise UsageError(f"there is no shard {number} of {shards}; they count from 1")
    return np.arange(count * (number - 1) // shards, count * number // shards)
