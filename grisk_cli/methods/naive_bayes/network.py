"""Naive Bayes with links: each variable may have one parent besides the trait, where the data support it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grisk_cli.data.calibration import Calibration, Exposure
from grisk_cli.data.copies import MISSING, allele_frequency, expectation
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.statistics import Statistics
from grisk_cli.data.structured import NetworkModel
from grisk_cli.errors import UsageError, listing, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.overlap import fingerprint_of
from grisk_cli.genotypes.ploidy import is_autosomal, without_sex_chromosomes
from grisk_cli.kernels.count_fits import log_factorials
from grisk_cli.kernels.links import ALONE, GIVEN_BOTH, GIVEN_OTHER, GIVEN_TRAIT, log_marginals
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.exposures import cut_points
from grisk_cli.methods.naive_bayes.classifier import classifier_of
from grisk_cli.methods.naive_bayes.curse import Curse
from grisk_cli.methods.selection import Selection, select
from grisk_cli.methods.shrinkage import report_slope
from grisk_cli.population.adjusting import matched_for_ancestry
from grisk_cli.rules import checked, checked_if_given
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.scoring.structured import network_scores_of_levels
from grisk_cli.stats.covariates import require_study
from grisk_cli.stats.levels import seen_levels
from grisk_cli.stats.risk import likelihood_calibration

log = logging.getLogger(__name__)
_EXPECTED_LINKS = 0.05  # under the prior, so that the many pairs tried yield none by chance
Key = int | Exposure  # a variant's number in the fileset, or an exposure


@dataclass(frozen=True, eq=False)
class _Node:
    levels: np.ndarray  # for each person; -1 where missing
    size: int


@dataclass(frozen=True, eq=False)
class _Link:
    gain: float  # log posterior odds against no link
    child: Key
    parent: Key
    keeps_trait: bool


class _Data:
    def __init__(self, fileset: Fileset, trait: Trait, exposures: Sequence[Variable]) -> None:
        self.fileset, self.trait = fileset, trait
        self.variants, self.swapped = fileset.variants.in_allele_order()
        self.log_factorial = log_factorials(len(fileset.people) + 1000)
        self.nodes: dict[Key, _Node] = {}
        for exposure, values in (seen_levels(variable, trait.known) for variable in exposures):
            exposure = (
                exposure
                if exposure.levels is not None
                else replace(exposure, cuts=tuple(cut_points(values, (1 / 3, 2 / 3))))
            )
            size = len(exposure.cuts) + 1 if exposure.levels is None else len(exposure.levels)
            if size > 1:
                self.nodes[exposure] = _Node(np.nan_to_num(exposure.level_of(values), nan=-1).astype(np.int16), size)
        self.exposures = list(self.nodes)

    def node(self, key: Key) -> _Node:
        if key not in self.nodes and isinstance(key, int):
            calls = self.fileset.calls(np.array([key]), self.swapped[[key]])[0]
            self.nodes[key] = _Node(np.where(calls == MISSING, -1, calls.astype(np.int16)), 3)
        return self.nodes[key]

    def table(self, child: Key, parent: Key | None) -> np.ndarray:
        """(2, child's levels, parent's levels) counts of the people who have both."""
        own = self.node(child)
        other = _Node(np.zeros_like(own.levels), 1) if parent is None else self.node(parent)
        cells = ((self.trait.values == 0) * own.size + own.levels) * other.size + other.levels
        complete = self.trait.known & (own.levels >= 0) & (other.levels >= 0)
        return np.bincount(cells[complete], minlength=2 * own.size * other.size).reshape(2, own.size, other.size)

    def depends_on_trait(self, key: Key) -> bool:
        scores = log_marginals(self.table(key, None)[None], self.log_factorial)[0]
        return bool(scores[GIVEN_TRAIT] > scores[ALONE])

    def gains(self, tables: np.ndarray, outside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each link's log Bayes factor, and whether the child keeps its link to the trait.

        A parent from `outside` the model must also beat being a mere echo of the child, which predicts nothing.
        """
        child = log_marginals(tables, self.log_factorial)
        gains = np.maximum(child[:, GIVEN_OTHER], child[:, GIVEN_BOTH]) - np.maximum(
            child[:, ALONE], child[:, GIVEN_TRAIT]
        )
        if len(check := np.flatnonzero(outside & (gains > 0))):
            parent = log_marginals(np.ascontiguousarray(tables[check].transpose(0, 1, 3, 2)), self.log_factorial)
            gains[check] -= np.maximum(parent[:, GIVEN_OTHER] - np.maximum(parent[:, ALONE], parent[:, GIVEN_TRAIT]), 0)
        return gains, child[:, GIVEN_BOTH] > child[:, GIVEN_OTHER]


def _supported_links(data: _Data, children: list[Key]) -> list[_Link]:
    """Every child against every exposure, and in one pass against every variant."""
    fileset, links = data.fileset, []
    for child in children:
        for parent in (exposure for exposure in data.exposures if exposure != child):
            gain, keeps = data.gains(data.table(child, parent)[None], np.zeros(1, bool))
            links.append(
                _Link(
                    gain[0] - math.log(len(children) * len(data.exposures) / _EXPECTED_LINKS),
                    child,
                    parent,
                    bool(keeps[0]),
                )
            )
    outside = ~np.isin(np.arange(len(fileset.variants)), [child for child in children if isinstance(child, int)])
    price = np.log(len(children) * np.where(outside, len(outside), len(children)) / _EXPECTED_LINKS)
    subsets = [
        fileset.subsets(
            (data.trait.classes[:, None] & (node.levels == np.arange(node.size)[:, None])).reshape(2 * node.size, -1)
        )
        for node in map(data.node, children)
    ]

    def search(task: slice) -> list[_Link]:
        block, found = fileset.read(np.arange(task.start, task.stop)), []
        for child, members in zip(children, subsets, strict=True):
            gains, keeps = data.gains(members.count(block).reshape(len(block), 2, -1, 3), outside[task])
            gains -= price[task]
            found += [
                _Link(gains[row], child, task.start + int(row), bool(keeps[row])) for row in np.flatnonzero(gains > 0)
            ]
        return found

    for found in ordered_map(search, fileset.tasks(len(outside), 2), "Seeking parents"):
        links += found
    return sorted((link for link in links if link.gain > 0 and link.child != link.parent), key=lambda link: -link.gain)


def _forest(links: list[_Link]) -> dict[Key, _Link]:
    """The best links first, at most one into each child, and none that closes a cycle."""
    chosen: dict[Key, _Link] = {}
    for link in links:
        ancestor = link.parent
        while ancestor in chosen:
            ancestor = chosen[ancestor].parent
        if link.child not in chosen and ancestor != link.child:
            chosen[link.child] = link
    return chosen


def fit_network(
    statistics: Statistics,
    choice: Choice,
    fileset: Fileset,
    trait: Trait,
    exposures: Sequence[Variable] = (),
    prior: float | None = None,
    pseudocount: float = 1,
    raw: bool = False,
    pcs: int | None = None,
) -> NetworkModel:
    prior, pseudocount = checked_if_given("prior", prior), checked("pseudocount", pseudocount)
    if not pseudocount:
        raise UsageError(f"{option('network')} does not go with {option('pseudocount', 0)}")
    choice.require_size()
    require_study(fileset.people, trait, exposures)
    trait.require_same_as(statistics.trait)
    trait.require_classes(option("network"))
    statistics.require_counts("grisk nbc")
    trait = matched_for_ancestry(fileset, trait, pcs)
    data = _Data(without_sex_chromosomes(fileset).distinct(), trait, exposures)
    selection = select(statistics, choice, data.fileset, left_out=lambda variants: ~is_autosomal(variants))
    top: list[Key] = np.asarray(selection.rows).tolist()
    links = _forest(_supported_links(data, top + data.exposures))
    keys = dict.fromkeys([*top, *(link.parent for link in links.values()), *data.exposures])
    linked = {key: links[key].keeps_trait if key in links else key in top or data.depends_on_trait(key) for key in keys}
    useful = [key for key in keys if linked[key] or key in top or any(link.parent == key for link in links.values())]
    variants, used = (
        [key for key in useful if isinstance(key, int)],
        [key for key in useful if isinstance(key, Exposure)],
    )
    order: list[Key] = [*variants, *used]
    tables = []
    for key in order:
        counts = data.table(key, links[key].parent if key in links else None).transpose(0, 2, 1)
        cells = (counts if linked[key] else counts + counts[::-1]) + pseudocount
        tables.append(cells / cells.sum(axis=2, keepdims=True))
    model = NetworkModel(
        variants=data.variants[np.array(variants)],
        frequency=allele_frequency(np.array([data.table(key, None).sum(axis=(0, 2)) for key in variants])),
        exposures=used,
        parents=[order.index(links[key].parent) if key in links else None for key in order],
        tables=tables,
        trait=trait.name,
        trained_on=tuple(dict.fromkeys([*statistics.trained_on, *fingerprint_of(fileset, trait)])),
        about=selection.about | {"method": "nbc-network", "pseudocount": str(pseudocount)},
        calibration=likelihood_calibration(trait.case_fraction, prior),
    )
    arrows = [
        f"{model.predictor_name(parent)} -> {model.predictor_name(node)}"
        for node, parent in enumerate(model.parents)
        if parent is not None
    ]
    log.info(f"{len(arrows)} links among {len(order)} nodes{': ' * bool(arrows)}{listing(arrows)}")
    if checked("raw", raw):
        return model
    levels = np.array([np.where(data.node(key).levels < 0, np.nan, data.node(key).levels) for key in order], np.float32)
    return replace(
        model,
        calibration=_tempered(network_scores_of_levels(model, levels), statistics, selection, trait, prior, bool(used)),
    )


def _tempered(
    scores: np.ndarray, scan: Statistics, selection: Selection, trait: Trait, prior: float | None, has_exposures: bool
) -> Calibration:
    """The gap between the classes in training, less what choosing the variants is expected to have added to it."""
    fraction, curse = trait.case_fraction, Curse(scan, selection.statistics, trait.case_fraction)
    weights = classifier_of(selection, likelihood_calibration(fraction), pseudocount=1).weights
    optimism = (expectation(weights, curse.seen[:, 0] - curse.seen[:, 1]) - curse.distances(weights)).sum()
    cases, controls = (scores[members] for members in trait.classes)
    distance = max(cases.mean() - controls.mean() - optimism, 0) * (curse.predicts or has_exposures)
    report_slope(slope := float(distance / max((cases.var() + controls.var()) / 2, 1e-300)))
    middle = scores[trait.known].mean() + (0.5 - fraction) * distance
    return likelihood_calibration(fraction, prior, slope, -slope * float(middle))
