"""Weighted sums over a fileset: any number of them in one pass, reading only the rows that they need."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any

import numpy as np

from grisk_cli.data.copies import allele_frequency, mean_weight, oriented
from grisk_cli.data.inheritance import by_copies
from grisk_cli.errors import GriskError, option
from grisk_cli.genotypes.matching import LEAST_PEOPLE, Matcher
from grisk_cli.genotypes.ploidy import has_y
from grisk_cli.genotypes.subsets import Subsets
from grisk_cli.kernels.bits import LANES, aligned_zeros
from grisk_cli.kernels.dosages import score_dosages
from grisk_cli.kernels.lookup import ROWS_PER_VISIT, place_weights, score_block
from grisk_cli.runtime.parallel import run_all, settings, spans
from grisk_cli.runtime.resources import recycle_blocks, require_memory


@dataclass(frozen=True, eq=False)
class AlignedWeights:
    """A model's matched weights, in the fileset's order. Totals are integers in units of 1 / `scale`."""

    rows: np.ndarray
    swapped: np.ndarray
    weights: np.ndarray  # as in WeightModel
    missing: np.ndarray | None  # None or NaN where the cohort's own frequency decides
    frequency: np.ndarray | None  # for judging the match, once the pass has shown which variants have no calls
    scale: float
    unmatched: tuple[int, int] = (0, 0)  # what the absent variants add: to everyone, and on Y to males

    def __getitem__(self, kept: np.ndarray | slice) -> "AlignedWeights":
        columns: dict[str, Any] = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        if isinstance(kept, slice) or kept.dtype == bool:
            return replace(self, **{name: column[kept] for name, column in columns.items()})
        return replace(self, **{name: column.take(kept, axis=0) for name, column in columns.items()})  # twice as fast


def add_up(matcher: Matcher, sums: Sequence[AlignedWeights], label: str = "") -> list[np.ndarray]:
    """Each sum's integer total for each person. Only males add on Y."""
    males = has_y(matcher.fileset.people)
    if any(matcher.on_y[one.rows].any() for one in sums):
        on_y = _Pass(matcher, [one[matcher.on_y[one.rows]] for one in sums]).run()
        others = _Pass(matcher, [one[~matcher.on_y[one.rows]] for one in sums]).run(label)
        totals = [total + males * extra for total, extra in zip(others, on_y, strict=True)]
    else:
        totals = _Pass(matcher, sums).run(label)
    for total, one in zip(totals, sums, strict=True):
        total += males * one.unmatched[1] + one.unmatched[0]
    return totals


def running_scores(matcher: Matcher, segments: Sequence[AlignedWeights]) -> Iterator[np.ndarray]:
    """The scores after each of a model's consecutive segments. Each row is read once."""
    total = np.zeros(len(matcher.fileset.people), np.int64)
    for segment in segments:
        total += add_up(matcher, [segment])[0]
        yield total / segment.scale


class _Pass:
    """One pass over the rows that any of the sums needs. Each thread has its own totals."""

    def __init__(self, matcher: Matcher, sums: Sequence[AlignedWeights]) -> None:
        self._matcher, self._fileset, self._sums = matcher, matcher.fileset, sums
        self._lanes = 1 if len(sums) <= 2 or self._fileset.has_dosages else LANES
        self._shape = (-(-len(sums) // self._lanes), 4 * self._fileset.row_bytes, self._lanes)
        require_memory(
            8 * math.prod(self._shape) * (settings.threads + 1),
            f"scoring {len(sums):,} models",
            "score fewer at a time",
        )
        self._rows = sums[0].rows
        if len(sums) > 1:
            needed = np.zeros(len(self._fileset.variants), bool)
            for one in sums:
                needed[one.rows] = True
            self._rows = np.flatnonzero(needed).astype(np.int32)
        self._spare: SimpleQueue[np.ndarray] = SimpleQueue()

    def run(self, label: str = "") -> list[np.ndarray]:
        blocks, least = (8, 8) if self._fileset.has_dosages else (32, 256)
        tasks = spans(len(self._rows), min(max(blocks * self._fileset.block_rows, least), 8192))
        for _ in range(max(1, min(settings.threads, len(tasks)))):
            self._spare.put(aligned_zeros(math.prod(self._shape)).reshape(self._shape))
        run_all(self._add, tasks, label)
        totals = self._spare.get()
        while not self._spare.empty():
            totals += self._spare.get()
        return [totals[i // self._lanes, self._fileset.columns, i % self._lanes] for i in range(len(self._sums))]

    def _add(self, task: slice) -> None:
        rows, fileset, everyone = self._rows[task], self._fileset, self._matcher.everyone
        step = 1 if fileset.has_dosages else ROWS_PER_VISIT * (1 if self._lanes == 1 else 4)
        parts = spans(len(rows), -(-fileset.block_rows // step) * step)
        read, held = fileset.dosages if fileset.has_dosages else fileset.read, list[np.ndarray]()

        def count(subsets: Subsets) -> np.ndarray:
            """Decoding costs more than the sums do, so the rows that are counted are kept."""
            recycle_blocks()
            held.extend(read(rows[part]) for part in parts)
            return np.concatenate(
                [subsets.tally(one)[..., :3] if fileset.has_dosages else subsets.count(one) for one in held]
            )

        tables, totals = self._tables(rows, count), self._spare.get()
        try:
            for part, block in zip(parts, held or (read(rows[part]) for part in parts), strict=True):
                if fileset.has_dosages:
                    missing = score_dosages(block, tables, part.start, totals, everyone.members[0])
                else:
                    missing = score_block(block, tables, part.start, totals, everyone.masks[0])
                self._matcher.note_missing(rows[part], missing)
        finally:
            self._spare.put(totals)

    def _tables(self, rows: np.ndarray, count: Callable[[Subsets], np.ndarray]) -> np.ndarray:
        """(groups of lanes, variants, code, lanes) integer weights, padded for the kernel."""
        tables = np.zeros((self._shape[0], len(rows) + ROWS_PER_VISIT, 4, self._lanes), np.int64)
        cohort = None
        for number, whole in enumerate(self._sums):
            one = whole[slice(whole.rows.searchsorted(rows[0]), whole.rows.searchsorted(rows[-1], "right"))]
            at = np.arange(len(rows)) if len(one.rows) == len(rows) else np.searchsorted(rows, one.rows)
            missing = np.full(len(at), np.nan) if one.missing is None else one.missing
            if np.isnan(missing).any():
                cohort = cohort or self._matcher.counts(rows, count)
                missing = np.where(
                    np.isnan(missing), self._cohort_means(one, cohort[0][at], cohort[1][at], missing), missing
                )
            weights = np.column_stack([by_copies(one.weights), missing])
            place_weights(tables[number // self._lanes], number % self._lanes, at, weights, one.swapped, one.scale)
        return tables

    def _cohort_means(
        self, one: AlignedWeights, counts: np.ndarray, people: np.ndarray, missing: np.ndarray
    ) -> np.ndarray:
        called = counts.sum(axis=1)
        needed = np.isnan(missing) & (called < people) & ((called > 0) | (people < 3))  # with no calls it is unmatched
        if len(self._fileset.people) < LEAST_PEOPLE and needed.any():
            raise GriskError(
                f"{self._fileset.variants.name(one.rows[needed.argmax()])} has a missing call, "
                "the model gives no allele frequency, and "
                f"{len(self._fileset.people)} people are too few to estimate one; "
                f"give {option('reference', 'PANEL')}, or {option('missing', 'zero')}"
            )
        return np.nan_to_num(mean_weight(one.weights, allele_frequency(oriented(counts, one.swapped))))
