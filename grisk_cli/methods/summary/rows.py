"""Which rows of the statistics the fit takes: the common, well-measured ones, without near-copies."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.data.copies import allele_frequency, oriented
from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.filters import apply_tests
from grisk_cli.genotypes.ploidy import is_haploid
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.selection import candidates
from grisk_cli.methods.sites import PanelSites
from grisk_cli.methods.summary.ancestry import checked_drift
from grisk_cli.methods.summary.precision import Doubts, Precision, Scale
from grisk_cli.population.clumping import by_linkage
from grisk_cli.population.panel import Panel
from grisk_cli.runtime.parallel import ordered_map, spans

log = logging.getLogger(__name__)
_LEAST_MAF, _LEAST_COPIES, _LEAST_INFO, _LEAST_CALLED = 0.01, 5, 0.6, 0.8
_LEAST_SHARE, _MOST_SHARE = 0.1, 3  # of the usual precision
_LOUD = 30  # the squared z of a variant that is worth keeping though rare, and before its copies
_MOST_PER_MB, _COPIES_R2, _COPIES_KB = 700, (0.95, 0.9, 0.8, 0.6), 50
_STRETCH = 1 << 17


@dataclass(frozen=True, eq=False)
class FitRows:
    """In genome order. Signs are for the panel's first allele."""

    numbers: np.ndarray  # in the statistics
    places: np.ndarray  # in the panel
    sites: np.ndarray  # the chromosome in the high bits, and the position
    frequency: np.ndarray  # of A1
    z: np.ndarray  # as if every row had the usual precision
    shares: np.ndarray  # of that precision
    units: np.ndarray  # the effect of A1 that a z of 1 stands for

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, part: slice | np.ndarray) -> "FitRows":
        return FitRows(*(column[part] for column in vars(self).values()))

    @property
    def per_megabase(self) -> float:
        """Gaps count for little, and variants without a position are far apart."""
        gaps = np.diff(self.sites)
        return 1e6 * len(gaps) / (1 + np.where(self.sites[1:] % 2**32 > 0, gaps.clip(0, 100_000), 100_000).sum())


def _in_panel(sites: PanelSites, numbers: np.ndarray, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """The frequency of A1, and the number of calls."""
    places, swapped = sites.places(numbers)
    counts = panel.counts(places)
    return allele_frequency(oriented(counts, swapped)), counts.sum(axis=1)


def _require_weak_rows(z: np.ndarray) -> None:
    """In a whole scan about a tenth of the z are under a fifth of their median, whatever its signal."""
    if len(sizes := np.abs(z[np.isfinite(z)])) < 5 or (len(sizes) < 100 and sizes.min() < 1.96):
        return
    if (least := float(np.quantile(sizes, 0.025))) > 0.2 * np.median(sizes):
        raise GriskError(
            f"the statistics hold hardly a row with a z under {least:.1f}, so they seem to be only the best of a scan. "
            f"{option('scheme', 'ld')} needs all of it; for these rows alone, give {option('max_p', 'P')}"
        )


def _thinned(rows: FitRows, panel: Panel) -> FitRows:
    """Of each set of near-copies, the best measured; or the strongest, where one is significant."""
    for most_r2 in _COPIES_R2:
        if len(rows) < 1000 or rows.per_megabase <= _MOST_PER_MB:
            break
        z2 = rows.z**2 * rows.shares
        order = np.argsort(-np.where(z2 > _LOUD, z2, rows.shares.round(1)), kind="stable")
        rows = rows[np.sort(order[by_linkage(panel.fileset, rows.places[order], _COPIES_KB, most_r2)])]
    return rows


def choose_rows(sites: PanelSites, choice: Choice, panel: Panel) -> tuple[FitRows, Scale, Statistics]:
    """With what a model needs of their statistics. Going by stretches of the genome keeps the memory small."""
    statistics, variants = sites.statistics, panel.fileset.variants
    numbers = sites.distinct(candidates(choice, sites, is_haploid)).astype(np.int32)
    axis = variants.sites()
    numbers = numbers[np.argsort(axis[sites.places(numbers)[0]], kind="stable")]
    sample = numbers[:: len(numbers) // 50_000 + 1]
    sampled = statistics[sample]
    _require_weak_rows(sampled.z)
    doubts = Doubts.of(statistics, sample)
    seen, calls = _in_panel(sites, sample, panel)
    drift = checked_drift(doubts.cleared(sampled), seen, calls, panel.fileset.name)
    scale = Scale.of(doubts.cleared(_on_panel(sites, sample, seen)), drift)

    def measure(part: slice) -> tuple[FitRows, dict[str, np.ndarray], int]:
        seen, calls = _in_panel(sites, numbers[part], panel)
        some, (places, swapped) = doubts.cleared(_on_panel(sites, numbers[part], seen)), sites.places(numbers[part])
        precision, frequency = Precision.of(some, scale), some.columns["A1_FREQ"]
        minor = 0.5 - np.maximum(np.abs(seen - 0.5), np.abs(frequency - 0.5))
        common = (minor >= (choice.maf or _LEAST_MAF) - 1e-12) | (precision.z**2 > _LOUD)
        tests = {
            "the fit leaves out Y and MT": ~is_haploid(some.variants),
            "no standard error or P": np.isfinite(precision.z * precision.units),
            f"called in under {_LEAST_CALLED:.0%} of the panel": calls >= _LEAST_CALLED * panel.people,
            "rare in the study or the panel": common & ((1 - 2 * np.abs(seen - 0.5)) * calls > _LEAST_COPIES - 0.5),
            "far less or more precise than the rest": (precision.shares > _LEAST_SHARE)
            & (precision.shares < _MOST_SHARE),
        }
        if choice.min_info is None and "INFO" in some.columns and some.trait is None:  # our errors allow for it
            tests[f"INFO under {_LEAST_INFO}"] = ~(some.columns["INFO"] < _LEAST_INFO)
        signs, kept = np.where(swapped, -1, 1), np.logical_and.reduce([*tests.values()])
        measures = (signs * precision.z / np.sqrt(precision.shares), precision.shares, signs * precision.units)
        rows = FitRows(numbers[part], places, axis[places], frequency, *(one.astype(np.float32) for one in measures))
        return _thinned(rows[kept], panel), tests, int((precision.corrected & kept).sum())

    parts, tests, corrected = zip(
        *ordered_map(measure, spans(len(numbers), _STRETCH), "Choosing variants"), strict=True
    )
    passed = apply_tests({name: np.concatenate([one[name] for one in tests]) for name in tests[0]}, len(numbers))
    rows = FitRows(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
    if copies := len(passed) - len(rows):
        log.info(f"dropped {counted(copies, 'variant')} (near-copies of others)")
    if sum(corrected) > len(passed) / 100:
        log.info(f"took the precision of {counted(sum(corrected), 'row')} from the standard error, which contradicts N")
    chosen = sites.chosen(rows.numbers)
    return rows, scale, replace(chosen, columns={"A1_FREQ": chosen.columns["A1_FREQ"]})


def _on_panel(sites: PanelSites, numbers: np.ndarray, seen: np.ndarray) -> Statistics:
    """These rows, with the panel's variants, and its frequencies where the table has none."""
    some = sites.statistics[numbers]
    frequency = np.where(np.isnan(some.columns["A1_FREQ"]), seen, some.columns["A1_FREQ"])
    return replace(some, variants=sites.variants(numbers), columns=some.columns | {"A1_FREQ": frequency})
