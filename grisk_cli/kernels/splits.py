"""The forward ROC search: the split of one variant, applied to all open groups, that gives the highest AUC.

An AUC is held as twice the case-control pairs won, ties counting one, so that equal AUCs are equal.
A fit's people are in `cells`, (cells, 3) of KEY, CASES and CONTROLS, where the key orders cells as their
likelihood ratio does. The open groups come first. `members` lists their training people, repeats included,
by group and then cases before controls.

Sorting every candidate's cells would take hours on a genome. So the variants are transposed 64 at a time,
which makes counting one vector addition per person whatever the number of groups; the cells are dropped
into buckets by key, which bounds the AUC closely; and only a candidate whose bound reaches the best so
far is sorted. The result is exact.
"""

import numpy as np

from grisk_cli.kernels import formulas
from grisk_cli.kernels.bits import tally_people
from grisk_cli.kernels.jit import inline, kernel

KEY, CASES, CONTROLS = range(3)
OPEN, CELLS = range(2)  # the columns of `sizes`
MOST_PEOPLE = 1_000_000  # a bucket packs cases, controls and slack into 20, 20 and 24 bits
_WIDTH, _BUCKETS, _SHIFT = 64, 64, 49  # eight buckets to a doubling of the key
_scaled_cells = inline(formulas.scaled_cells)


@inline
def _key(cases: float, controls: float, all_cases: float, all_controls: float) -> float:
    top, bottom = _scaled_cells(cases, controls, all_cases, all_controls)
    return top / bottom


@kernel
def _wins(order: np.ndarray, cells: np.ndarray, counts: np.ndarray) -> int:
    """Of (cells, 2) cases and controls, taken in ascending `order` of the cells' keys."""
    wins = below = cases = controls = 0.0
    for i in range(len(order)):
        cases, controls = cases + counts[order[i], 0], controls + counts[order[i], 1]
        if i + 1 == len(order) or cells[order[i + 1], KEY] != cells[order[i], KEY]:
            wins, below, cases, controls = wins + cases * (2 * below + controls), below + controls, 0.0, 0.0
    return int(wins)


@inline
def _bucket(key: float, lowest: int) -> int:
    return min(max((np.float64(key).view(np.int64) >> _SHIFT) - lowest, 0), _BUCKETS - 1)


@inline
def _entry(cases: int, controls: int, bucket: int, lowest: int, unit: float) -> int:
    """A cell's counts and, rounded up, how far its cases are from the bucket's middle ratio times its controls.

    The order of cells within a bucket can add no more wins than the bucket's controls times those distances.
    """
    middle = np.int64((2 * (bucket + lowest) + 1) << _SHIFT - 1).view(np.float64)
    return cases | controls << 20 | np.int64(np.ceil(abs(cases - middle * controls) * unit)) << 40


@kernel
def _count(tile: np.ndarray, members: np.ndarray, cells: np.ndarray, groups: int, counts: np.ndarray) -> None:
    """Fill `counts`, (groups, 2, 3, 64), by class and copies of the first allele."""
    tallies, start = np.empty((3, _WIDTH), np.uint8), 0
    lanes = counts.shape[3]
    for group in range(groups):
        for side in range(2):
            stop, kept = start + int(cells[group, CASES + side]), 0
            while start < stop or not kept:
                people = min(stop - start, 255)
                tally_people(tile, members, start, start + people, tallies)
                for lane in range(lanes):
                    low, high, both = tallies[0, lane], tallies[1, lane], tallies[2, lane]
                    counts[group, side, 0, lane] = kept * counts[group, side, 0, lane] + both
                    counts[group, side, 1, lane] = kept * counts[group, side, 1, lane] + high - both
                    counts[group, side, 2, lane] = kept * counts[group, side, 2, lane] + people - low - high + both
                start, kept = start + people, 1


@kernel
def _bound(
    counts: np.ndarray,
    cells: np.ndarray,
    groups: int,
    totals: np.ndarray,
    lanes: int,
    buckets: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Set `bounds`, (2, 64), to at least the wins of each variant's two splits."""
    all_cases, all_controls = float(totals[0]), float(totals[1])
    lowest, unit = (
        (np.float64(all_cases / all_controls).view(np.int64) >> _SHIFT) - _BUCKETS // 2,
        2.0**22 / (20 * all_cases),
    )
    closed, places, entries = np.zeros(_BUCKETS, np.int64), np.empty(_WIDTH, np.uint64), np.empty(_WIDTH, np.int64)
    for cell in range(groups, len(cells)):
        bucket = _bucket(cells[cell, KEY], lowest)
        closed[bucket] += _entry(int(cells[cell, CASES]), int(cells[cell, CONTROLS]), bucket, lowest, unit)
    for split in range(2):
        for bucket in range(_BUCKETS):
            for lane in range(lanes):
                buckets[bucket, lane] = closed[bucket]
        for group in range(groups):
            for upper in range(2):
                middle = int(split != upper)  # whether the heterozygotes are on this side
                for lane in range(lanes):
                    cases = counts[group, 0, 2 * upper, lane] + middle * counts[group, 0, 1, lane]
                    controls = counts[group, 1, 2 * upper, lane] + middle * counts[group, 1, 1, lane]
                    bucket = _bucket(_key(float(cases), float(controls), all_cases, all_controls), lowest)
                    places[lane], entries[lane] = bucket, _entry(cases, controls, bucket, lowest, unit)
                for lane in range(lanes):
                    buckets[places[lane], lane] += entries[lane]
            parent, own_cases, own_controls = (
                _bucket(cells[group, KEY], lowest),
                int(cells[group, CASES]),
                int(cells[group, CONTROLS]),
            )
            for lane in range(lanes):
                cases = own_cases - counts[group, 0, 0, lane] - counts[group, 0, 1, lane] - counts[group, 0, 2, lane]
                controls = (
                    own_controls - counts[group, 1, 0, lane] - counts[group, 1, 1, lane] - counts[group, 1, 2, lane]
                )
                buckets[parent, lane] += _entry(cases, controls, parent, lowest, unit)
        bounds[split], entries[:] = 0.5, 0
        for bucket in range(_BUCKETS):
            for lane in range(lanes):
                packed = buckets[bucket, lane]
                cases, controls, slack = packed & 0xFFFFF, packed >> 20 & 0xFFFFF, (packed >> 40) * (1 / unit)
                bounds[split, lane] += cases * (2.0 * entries[lane] + controls) + controls * min(slack, float(cases))
                entries[lane] += controls


@kernel
def _exact_wins(counts: np.ndarray, cells: np.ndarray, groups: int, totals: np.ndarray, lane: int, split: int) -> int:
    after, used = np.empty((len(cells) + 2 * groups, 3)), 0
    for cell in range(len(cells)):
        left_cases, left_controls = cells[cell, CASES], cells[cell, CONTROLS]
        for upper in range(2 if cell < groups else 0):
            cases = float(counts[cell, 0, 2 * upper, lane] + (split != upper) * counts[cell, 0, 1, lane])
            controls = float(counts[cell, 1, 2 * upper, lane] + (split != upper) * counts[cell, 1, 1, lane])
            after[used, KEY], after[used, CASES], after[used, CONTROLS] = (
                _key(cases, controls, float(totals[0]), float(totals[1])),
                cases,
                controls,
            )
            used, left_cases, left_controls = (
                used + (cases + controls > 0),
                left_cases - cases,
                left_controls - controls,
            )
        after[used, KEY], after[used, CASES], after[used, CONTROLS] = cells[cell, KEY], left_cases, left_controls
        used += left_cases + left_controls > 0
    return _wins(np.argsort(after[:used, KEY].copy()), after, after[:, CASES:])


@kernel
def search(
    block: np.ndarray,
    first: int,
    swapped: np.ndarray,
    fits: np.ndarray,
    members: np.ndarray,
    cells: np.ndarray,
    sizes: np.ndarray,
    totals: np.ndarray,
    offered: np.ndarray,
    floors: np.ndarray,
    best: np.ndarray,
) -> None:
    """Improve `best`, (fits, 2): the wins, and the split as 2 x the variant's number + its cut in copies of A1.

    The block's rows are the variants from `first` on. A fit may take those whose bit is set in `offered`,
    (fits, bytes). `floors` are the wins to reach. Threads share them, so any value seen only saves work.
    """
    tile, bounds = np.zeros((block.shape[1], _WIDTH), np.uint8), np.empty((2, _WIDTH))
    counts = np.zeros((sizes[:, OPEN].max(), 2, 3, _WIDTH), np.int32)
    buckets = np.empty((_BUCKETS, _WIDTH), np.int64)
    for start in range(0, len(block), _WIDTH):
        lanes = min(_WIDTH, len(block) - start)
        for corner in range(0, block.shape[1], 256):
            for lane in range(lanes):
                for byte in range(np.uint64(corner), np.uint64(min(corner + 256, block.shape[1]))):
                    tile[byte, lane] = block[np.uint64(start + lane), byte]
        for fit in fits:
            own, groups = cells[fit, : sizes[fit, CELLS]], sizes[fit, OPEN]
            _count(tile, members[fit], own, groups, counts)
            bounds[:] = -1
            _bound(counts, own, groups, totals[fit], min(_WIDTH, (lanes + 15) // 16 * 16), buckets, bounds)
            bounds[:, lanes:] = -1
            while bounds.max() >= floors[fit]:
                split, lane = divmod(bounds.argmax(), _WIDTH)
                bounds[split, lane], variant = -1, first + start + lane
                if offered[fit, variant >> 3] >> (variant & 7) & 1:
                    wins, number = (
                        _exact_wins(counts, own, groups, totals[fit], lane, split),
                        2 * variant + (split ^ swapped[start + lane]),
                    )
                    if wins > best[fit, 0] or (wins == best[fit, 0] and number < best[fit, 1]):
                        best[fit, 0], best[fit, 1], floors[fit] = wins, number, max(floors[fit], wins)


@kernel
def advance(
    sides: np.ndarray,
    is_control: np.ndarray,
    weights: np.ndarray,
    held: np.ndarray,
    totals: np.ndarray,
    cell_of: np.ndarray,
    cells: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
) -> float:
    """Split one fit's open groups by each person's side (0, 1, or 2 for missing); return the held-out AUC.

    People with a missing call, or on a side where training has no one, go to a closed cell with their group's key.
    """
    tallies = np.zeros((sizes[CELLS] * 3, 4))  # training and held-out, cases and controls
    for person in range(len(sides)):
        if weights[person] or held[person]:
            cell_of[person] = 3 * cell_of[person] + (sides[person] if cell_of[person] < sizes[OPEN] else 2)
            tallies[cell_of[person], is_control[person]] += weights[person]
            tallies[cell_of[person], 2 + is_control[person]] += held[person]
    keys, numbers = cells[: sizes[CELLS], KEY].copy(), np.empty(len(tallies), np.int32)
    held_counts, next_member, used, listed = np.empty((len(tallies), 2)), np.empty((len(tallies), 2), np.int64), 0, 0
    for closing in range(2):
        for part in range(len(tallies)):
            cases, controls = tallies[part, 0], tallies[part, 1]
            if (part % 3 == 2 or cases + controls == 0) == closing and cases + controls + tallies[part, 2] + tallies[
                part, 3
            ] > 0:
                cells[used, KEY] = (
                    keys[part // 3] if closing else _key(cases, controls, float(totals[0]), float(totals[1]))
                )
                cells[used, CASES], cells[used, CONTROLS] = cases, controls
                held_counts[used, 0], held_counts[used, 1] = tallies[part, 2], tallies[part, 3]
                next_member[used, 0], next_member[used, 1] = listed, listed + int(cases)
                numbers[part], used, listed = used, used + 1, listed + int(cases + controls)
        sizes[closing] = used
    for person in range(len(sides)):
        if weights[person] or held[person]:
            cell_of[person] = numbers[cell_of[person]]
            for _ in range(weights[person]):
                members[next_member[cell_of[person], is_control[person]]] = person
                next_member[cell_of[person], is_control[person]] += 1
    pairs = 2 * held_counts[:used, 0].sum() * held_counts[:used, 1].sum()
    return _wins(np.argsort(cells[:used, KEY].copy()), cells, held_counts[:, :]) / pairs if pairs else np.nan
