"""What forward ROC may split on: a fileset's variants, then the exposures' cuts, all as packed rows."""

import logging
from collections.abc import Sequence

import numpy as np

from grisk_cli.errors import GriskError, counted
from grisk_cli.genotypes.bed import MISSING
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.parallel import spans
from grisk_cli.genotypes.people import Variable
from grisk_cli.genotypes.variants import NOT_DIPLOID
from grisk_cli.kernels.packing import pack, unpack
from grisk_cli.tables.model_types import Exposure

log = logging.getLogger(__name__)
_QUANTILES = (0.25, 0.5, 0.75)
_SIDES = np.array([[[0, 1, 1, 2], [0, 0, 1, 2]], [[1, 1, 0, 2], [1, 0, 0, 2]]], np.uint8)  # by swapped, cut, call


def without_sex_chromosomes(fileset: Fileset) -> Fileset:
    """X, Y and MT would stand in for sex."""
    unwanted = fileset.variants.on(*NOT_DIPLOID)
    if unwanted.all():
        raise GriskError("every variant is on X, Y or MT, which this method leaves out unless --chr names them")
    if not unwanted.any():
        return fileset
    log.info(f"dropped {counted(unwanted.sum(), 'variant')} (X, Y and MT; name them with --chr to use them)")
    return fileset.with_variants(np.flatnonzero(~unwanted))


def cut_points(values: np.ndarray, quantiles: Sequence[float]) -> list[float]:
    """Observed values that leave someone above them: the quantiles, or all of them if there are few."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    cuts = distinct if len(distinct) <= len(quantiles) + 1 else np.unique(np.quantile(known, quantiles, method="lower"))
    return [cut for cut in cuts.tolist() if cut < distinct[-1]]


def seen_levels(variable: Variable, included: np.ndarray) -> tuple[Exposure, np.ndarray]:
    """An exposure as a model records it, with only the levels that the included people have, and its values."""
    values = np.where(included, variable.values, np.nan)
    if variable.levels is None:
        return Exposure(variable.name), values
    codes = np.unique(values[~np.isnan(values)])
    levels = tuple(variable.levels[int(code)] for code in codes)
    return Exposure(variable.name, levels), np.where(np.isnan(values), np.nan, np.searchsorted(codes, values))


class Candidates:
    """A split's number is 2 x its row + its cut. An exposure's row holds 0 or 2, so its cuts are alike."""

    def __init__(self, fileset: Fileset, exposures: Sequence[Variable], included: np.ndarray) -> None:
        self.fileset, self.cuts = fileset, list[tuple[Exposure, float]]()
        rows = []
        for exposure, values in (seen_levels(variable, included) for variable in exposures):
            levels = range(len(exposure.levels) == 2, len(exposure.levels)) if exposure.levels is not None else None
            for cut in cut_points(values, _QUANTILES) if levels is None else levels:
                rows.append(np.full(fileset.width, MISSING, np.uint8))
                rows[-1][fileset.columns] = np.where(
                    np.isnan(values), MISSING, 2 * (values > cut if levels is None else values == cut)
                )
                self.cuts.append((exposure, cut))
        self._exposure_rows = pack(np.array(rows, np.uint8).reshape(len(rows), fileset.width))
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
        return (
            block
            if span.stop <= count
            else np.vstack([block, self._exposure_rows[max(span.start - count, 0) : span.stop - count]])
        )

    def sides(self, split: int) -> np.ndarray:
        """For everyone in a packed row: 0 below the cut, 1 above it, 2 if missing."""
        row, cut = divmod(split, 2)
        return _SIDES[int(self.swapped[row]), cut][
            unpack(self.read(slice(row, row + 1)), np.arange(self.fileset.width))[0]
        ]
