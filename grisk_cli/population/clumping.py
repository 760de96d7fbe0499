"""Clumping: take variants in rank order, and drop those near (and linked to) one already taken."""

import numpy as np

from grisk_cli.data.variants import Variants
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.runtime.parallel import ordered_map, settings, spans


def _sites(variants: Variants, kb: float) -> tuple[np.ndarray, np.ndarray, int]:
    """The ranks of the placed variants in genome order, their places on one axis, and the window in bases."""
    sites = variants.sites()
    placed = np.flatnonzero(variants.placed())
    ranks = placed[np.argsort(sites[placed], kind="stable")]
    return ranks, sites[ranks], round(min(kb * 1000, 2**31))


def by_distance(ranked: Variants, kb: float) -> np.ndarray:
    """Which of the variants, given best first, are leads."""
    ranks, sites, window = _sites(ranked, kb)
    leads, covered = np.ones(len(ranked), bool), np.zeros(len(ranks), bool)
    leads[ranks] = False
    starts, stops = np.searchsorted(sites, sites - window), np.searchsorted(sites, sites + window, "right")
    for place in np.argsort(ranks):
        if not covered[place]:
            leads[ranks[place]] = covered[starts[place] : stops[place]] = True
    return leads


def by_linkage(
    fileset: Fileset, rows: np.ndarray, kb: float, most_r2: float, members: np.ndarray | None = None
) -> np.ndarray:
    """Which of a fileset's variants, given best first, are leads.

    Stretches of the genome are settled side by side, each read once. The few variants whose fate hangs on
    another stretch are settled in further rounds, so the result is exactly that of one pass in rank order.
    """
    from grisk_cli.kernels.linkage import DROPPED, LEAD, UNDECIDED, settle

    people = np.ones(len(fileset.people), bool) if members is None else members
    ranks, sites, window = _sites(fileset.variants[rows], kb)
    states = np.full(len(ranks), UNDECIDED, np.uint8)

    def settle_stretch(core: np.ndarray) -> np.ndarray:
        first, stop = np.searchsorted(sites, [sites[core[0]] - window, sites[core[-1]] + window + 1])
        near = relevant[slice(*np.searchsorted(relevant, [first, stop]))]
        numbers, slots = np.unique(rows[ranks[near]], return_inverse=True)
        places, local = np.searchsorted(near, core), states[near]
        todo = places[np.argsort(ranks[core])]
        settle(
            fileset.planes(numbers, people),
            int(people.sum()),
            slots,
            sites[near],
            ranks[near],
            todo[local[todo] == UNDECIDED],
            window,
            most_r2,
            local,
        )
        return local[places]

    while len(waiting := sites[states == UNDECIDED]):
        in_reach = np.searchsorted(waiting, sites - window) < np.searchsorted(waiting, sites + window, "right")
        relevant = np.flatnonzero(in_reach & (states != DROPPED))
        size = min(48 * settings.block_bytes // fileset.row_bytes, 4096)
        cores = [relevant[span] for span in spans(len(relevant), size)]
        states[relevant] = np.concatenate(list(ordered_map(settle_stretch, cores, "Clumping")))
    leads = np.ones(len(rows), bool)
    leads[ranks] = states == LEAD
    return leads


def is_near(variants: Variants, rows: np.ndarray, others: np.ndarray, kb: float) -> np.ndarray:
    """Whether each of these rows has one of the `others`, a mask, within reach."""
    ranks, sites, window = _sites(variants, kb)
    near, theirs = np.zeros(len(variants), bool), sites[others[ranks]]
    near[ranks] = np.searchsorted(theirs, sites - window) < np.searchsorted(theirs, sites + window, "right")
    return near[rows]
