"""Growing many forward ROC paths side by side, so that one pass over the genotypes serves them all."""

from functools import lru_cache

import numpy as np

from grisk_cli.kernels import splits
from grisk_cli.methods.forward_roc.candidates import Candidates
from grisk_cli.runtime.parallel import ordered_map, spans


class Paths:
    """One path per row of `weights`, which says how often each person is in its training sample."""

    def __init__(self, candidates: Candidates, is_case: np.ndarray, weights: np.ndarray, held: np.ndarray) -> None:
        fileset, count = candidates.fileset, len(weights)
        self._candidates = candidates
        self._sides = lru_cache(64)(lambda split: fileset.spread(candidates.sides(split)))
        self._is_control = fileset.spread(~is_case, 1)
        self._weights, self._held = fileset.spread(weights), fileset.spread(held)
        self._totals = np.column_stack([weights[:, members].sum(axis=1, dtype=int) for members in (is_case, ~is_case)])
        self._cell_of, self._members = np.zeros((2, count, fileset.width), np.int32)
        self._cells, self._sizes = np.zeros((count, fileset.width, 3)), np.ones((count, 2), int)
        distinct, self._kinds = np.unique(self._totals @ [1 << 32, 1], return_index=True, return_inverse=True)[1:]
        self._smalls = np.array([splits.small_cells(totals) for totals in self._totals[distinct]])
        self._wins = self._totals[:, 0] * self._totals[:, 1]
        self._growing = np.arange(count)
        self.splits: list[list[int]] = [[] for _ in range(count)]
        self.held_auc = np.array([self._advance(path, np.zeros(fileset.width, np.uint8)) for path in range(count)])

    @property
    def training_auc(self) -> np.ndarray:
        return self._wins / (2 * self._totals[:, 0] * self._totals[:, 1])

    def _advance(self, path: int, sides: np.ndarray) -> float:
        state = (self._weights, self._held, self._totals, self._cell_of, self._cells, self._sizes, self._members)
        return splits.advance(sides, self._is_control, *(array[path] for array in state))

    def step(self, label: str, offered: np.ndarray | None = None) -> None:
        """Add the best split to each path whose training AUC can still rise. `offered` limits each path's choice."""
        candidates, floors = self._candidates, self._wins + 1
        if offered is None:
            offered = np.full((len(floors), (len(candidates.swapped) + 7) // 8), 255, np.uint8)
        start = np.column_stack([self._wins, np.full(len(floors), -1)])

        def search(task: tuple[slice, slice]) -> np.ndarray:
            span, paths, best = task[0], self._growing[task[1]], start.copy()
            state = (
                self._members,
                self._cells,
                self._sizes,
                self._totals,
                self._smalls,
                self._kinds,
                offered,
                floors,
                best,
            )
            splits.search(candidates.read(span), span.start, candidates.swapped[span], paths, *state)
            return best

        shares = spans(len(self._growing), 64 if len(candidates.tasks) == 1 else len(self._growing))
        best = start
        for found in ordered_map(search, [(span, paths) for span in candidates.tasks for paths in shares], label):
            best = np.where(found[:, :1] > best[:, :1], found, best)  # equal AUCs go to the first in the file
        self._wins, self._growing = best[:, 0], np.flatnonzero(best[:, 1] >= 0)
        for path, split in zip(self._growing.tolist(), best[self._growing, 1].tolist(), strict=True):
            self.splits[path].append(split)
            self.held_auc[path] = self._advance(path, self._sides(split))
