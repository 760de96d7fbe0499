"""Where the variants of statistics are: at their own positions, or in a panel of genotypes."""

from dataclasses import replace

import numpy as np

from grisk_cli.data.statistics import Statistics
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, option
from grisk_cli.genotypes.coverage import Coverage
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import VariantFilter
from grisk_cli.methods.choice import Choice
from grisk_cli.population import clumping

_DENSE = 5000  # variants in common, above which a panel may be an array with stand-ins for the rest
_STAND_IN_KB = 100


class Sites:
    """The statistics' variants, thinned by their own positions."""

    clumps_by = "distance"

    def __init__(self, statistics: Statistics) -> None:
        self.statistics, self.tests = statistics, dict[str, np.ndarray]()

    def variants(self, numbers: np.ndarray) -> Variants:
        return self.statistics.variants[numbers]

    def passing(self, filters: VariantFilter) -> dict[str, np.ndarray]:
        return filters.tests(self.statistics.variants)

    def chosen(self, numbers: np.ndarray) -> Statistics:
        return self.statistics[numbers]

    def frequency(self, numbers: np.ndarray) -> np.ndarray:
        return self.statistics.columns["A1_FREQ"][numbers]

    def distinct(self, ranked: np.ndarray) -> np.ndarray:
        return np.delete(ranked, self.variants(ranked).repeats())

    def leads(self, ranked: np.ndarray, choice: Choice) -> np.ndarray:
        return ranked[clumping.by_distance(self.variants(ranked), choice.clump_kb)]

    def places(self, numbers: np.ndarray) -> tuple[np.ndarray, ...]:
        """Their rows in the panel, and whether A1 is its second allele."""
        return ()

    def require_coverage(self, wanted: np.ndarray, least: float) -> None:
        """Without a panel, nothing is lost."""


class PanelSites(Sites):
    """The same, found in a fileset, which gives their positions, their linkage and any missing frequencies."""

    clumps_by = "r2"

    def __init__(self, statistics: Statistics, fileset: Fileset) -> None:
        from grisk_cli.genotypes.frequencies import frequencies_hold
        from grisk_cli.genotypes.matching import Matcher

        super().__init__(statistics)
        self._fileset, self._matcher = fileset, Matcher(fileset)
        self._match = self._matcher.locate(statistics.variants)
        stated = statistics.columns["A1_FREQ"]
        if not frequencies_hold("the table", self._matcher, self._match, stated, statistics.origin):
            stated = np.full(len(stated), np.nan)
            self.statistics = replace(statistics, columns=statistics.columns | {"A1_FREQ": stated}, origin=None)
        if self._match.shows_flips:
            self._matcher.settle_strands("statistics", self._match, stated)
        if "Z" in statistics.columns:
            self.statistics = self.statistics.with_effects(
                np.where(np.isnan(stated), self._matcher.frequency(self._match), stated)
            )
        self.tests = {f"not in {fileset.name}": self._match.found}

    def variants(self, numbers: np.ndarray) -> Variants:
        return self._fileset.variants[self._match.rows[numbers]]

    def passing(self, filters: VariantFilter) -> dict[str, np.ndarray]:
        """A list of whole variants may know a row only as the panel names and places it."""
        tests = super().passing(filters)
        if isinstance(filters.extract, Variants):
            name = option("extract")
            tests[name] |= self._match.found & filters.tests(self._fileset.variants)[name][self._match.rows]
        return tests

    def chosen(self, numbers: np.ndarray) -> Statistics:
        """On the panel's strand. A model's few rows could not show again what the whole table has shown."""
        statistics, match = super().chosen(numbers), self._match[numbers]
        return replace(statistics, variants=match.on_their_strand(statistics.variants, self.variants(numbers)))

    def frequency(self, numbers: np.ndarray) -> np.ndarray:
        frequency = super().frequency(numbers)
        if (lacking := np.isnan(frequency)).any():
            frequency[lacking] = self._matcher.frequency(self._match[numbers[lacking]])
        return frequency

    def distinct(self, ranked: np.ndarray) -> np.ndarray:
        return np.delete(ranked, self._match[ranked].repeats()[0])

    def leads(self, ranked: np.ndarray, choice: Choice) -> np.ndarray:
        return ranked[clumping.by_linkage(self._fileset, self._match.rows[ranked], choice.clump_kb, choice.clump_r2)]

    def places(self, numbers: np.ndarray) -> tuple[np.ndarray, ...]:
        return self._match.rows[numbers], self._match[numbers].swapped

    def require_coverage(self, wanted: np.ndarray, least: float) -> None:
        """Enough of the variants that would be chosen must be in the panel.

        An array has few of an imputed study's variants, but a neighbour for each. So in a dense panel, or one that has
        most of the table, a variant counts if one that matched is near it.
        """
        found, variants, columns = self._match.found, self.statistics.variants, self.statistics.columns
        if (covered := found[wanted]).all():
            return
        if found.sum() >= _DENSE or found.mean() >= least:
            covered |= clumping.is_near(variants, wanted, found, _STAND_IN_KB)
        effects, frequency = columns["BETA"][wanted], columns["A1_FREQ"][wanted]
        if "Z" in columns:  # an unmatched variant has no frequency, and so no effect yet
            effects, frequency = columns["Z"][wanted], np.full(len(wanted), 0.5)
        coverage = Coverage(np.nan_to_num(effects)[:, None], frequency, np.ones(len(wanted), bool), covered)
        if min(coverage.shares) < least:
            raise GriskError(
                f"the choice from the statistics: {coverage.shortfall(self._fileset.name, least)}. The panel may be on "
                f"another genome build or lack chromosomes; lower {option('min_match')} to use only what it has"
            )
