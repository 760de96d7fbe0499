"""What forward ROC may split on: a fileset's variants, then the exposures' cuts, all as packed rows."""

import logging
from collections.abc import Sequence

import numpy as np

from grisk_cli.data.calibration import Exposure
from grisk_cli.data.copies import MISSING
from grisk_cli.data.people import Variable
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.methods.exposures import cut_points
from grisk_cli.runtime.parallel import spans
from grisk_cli.stats.levels import seen_levels

log = logging.getLogger(__name__)
_QUANTILES = (0.25, 0.5, 0.75)
_SIDES = np.array([[[0, 1, 1, 2], [0, 0, 1, 2]], [[1, 1, 0, 2], [1, 0, 0, 2]]], np.uint8)  # by swapped, cut, call


class Candidates:
    """Each row offers two splits, 0 | 1,2 and 0,1 | 2 copies. Their numbers are 2 x the row, and that plus 1.

    An exposure has a row for each of its cuts, with calls of 0 below the cut and 2 above. Both splits of such a
    row divide people in the same way.
    """

    def __init__(self, fileset: Fileset, exposures: Sequence[Variable], included: np.ndarray) -> None:
        self.fileset, self.cuts = fileset, list[tuple[Exposure, float]]()
        rows = []
        for exposure, values in (seen_levels(variable, included) for variable in exposures):
            # A category's levels are each set against the rest. Of two levels, one says it all.
            levels = range(len(exposure.levels) == 2, len(exposure.levels)) if exposure.levels is not None else None
            for cut in cut_points(values, _QUANTILES) if levels is None else levels:
                rows.append(
                    np.where(np.isnan(values), MISSING, 2 * (values > cut if levels is None else values == cut))
                )
                self.cuts.append((exposure, cut))
        self._exposure_rows = fileset.packed(np.array(rows, np.uint8).reshape(len(rows), len(fileset.people)))
        self.variants, swapped = fileset.variants.in_allele_order()
        self.swapped = np.append(swapped, np.zeros(len(rows), bool))
        self.tasks = spans(len(self.swapped), -(-2 * fileset.block_rows // 64) * 64)
        self._all_rows = None
        if len(self.tasks) == 1:
            self._all_rows = self.read(self.tasks[0])

    def read(self, span: slice) -> np.ndarray:
        if self._all_rows is not None:
            return self._all_rows[span]
        count = len(self.variants)
        block = self.fileset.read(np.arange(span.start, min(span.stop, count)))
        if span.stop <= count:
            return block
        return np.vstack([block, self._exposure_rows[max(span.start - count, 0) : span.stop - count]])

    def sides(self, split: int) -> np.ndarray:
        """For each person: 0 below the cut, 1 above it, 2 if missing."""
        row, cut = divmod(split, 2)
        return _SIDES[int(self.swapped[row]), cut][self.fileset.unpacked(self.read(slice(row, row + 1)))[0]]
