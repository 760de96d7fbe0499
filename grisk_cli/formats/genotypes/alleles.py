"""Sites with several alleles. Each becomes a row for every allele, the reference last, counted against the rest."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.texts import as_mask, has_sign
from grisk_cli.data.variants import GrowingVariants, Variants


class SiteIndex:
    """A file's sites as they are listed, and then the way from a row back to its site and allele."""

    def __init__(self, variants: GrowingVariants) -> None:
        self._variants, self.count, self.rows = variants, 0, 0
        self._parts = [np.array([[-1], [-1], [1]])]  # of the sites with several: their numbers, first rows and alleles

    def add_whole(self, rows: Variants, widths: np.ndarray | None = None) -> np.ndarray:
        """Rows as they stand, so many to each site. Returns each site's first row among all the variants."""
        first = self._variants.count
        self._variants.add(rows)
        self.count, self.rows = self.count + len(rows if widths is None else widths), self.rows + len(rows)
        return np.arange(first, first + len(rows)) if widths is None else first + widths.cumsum() - widths

    def add(self, sites: Variants) -> np.ndarray:
        """The same for sites whose A1 lists the alternatives, and whose A2 is the reference."""
        if not has_sign(sites.a1, ","):
            return self.add_whole(sites)
        several, widths = np.flatnonzero(as_mask(pc.match_substring(sites.a1, ","))), np.ones(len(sites), np.int64)
        spelt = pc.binary_join_element_wise(sites.a1.take(several), sites.a2.take(several), ",").dictionary_encode()
        lists = [one.split(",") for one in spelt.dictionary.to_pylist()]
        rests = [[",".join(one[:at] + one[at + 1 :]) for at in range(len(one))] for one in lists]
        alleles, others = (pa.array(each).take(spelt.indices) for each in (lists, rests))
        widths[several] = pc.list_value_length(alleles).to_numpy()
        firsts = self.rows + widths.cumsum() - widths
        self._parts.append(np.array([self.count + several, firsts[several], widths[several]]))
        rows, split = sites[np.arange(len(sites)).repeat(widths)], pa.array((widths > 1).repeat(widths))
        a1, a2 = (
            pc.replace_with_mask(rows.a1, split, alleles.flatten()),
            pc.replace_with_mask(rows.a2, split, others.flatten()),
        )
        return self.add_whole(replace(rows, a1=a1, a2=a2), widths)

    @cached_property
    def _several(self) -> np.ndarray:
        return np.hstack(self._parts)

    def allele_counts(self) -> np.ndarray:
        counts = np.full(self.count, 2, np.uint16)
        counts[self._several[0, 1:]] = self._several[2, 1:]
        return counts

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's site, and the number of its allele there; the reference is 0."""
        if self.rows == self.count:
            return rows, np.ones(len(rows), int)
        site, first, width = self._several[:, np.searchsorted(self._several[1], rows, "right") - 1]
        past = np.maximum(rows - first - width + 1, 0)
        return site + past, np.where(past > 0, 1, (rows - first + 1) % width)
