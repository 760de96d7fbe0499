"""The forward ROC search: the split of one variant, applied to all open groups, that gives the highest AUC.

An AUC is held as twice the case-control pairs won, ties counting one, so that equal AUCs are equal.
A path's people are in `cells`, (cells, 3) of KEY, CASES and CONTROLS, where the key orders cells as their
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
_WIDTH, _BUCKETS, _SHIFT = 64, 40, 49  # eight buckets to a doubling of the key
_SMALL = 64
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
                    none, one, two = both, np.uint8(high - both), np.uint8(people - low - high + both)
                    counts[group, side, 0, lane] = counts[group, side, 0, lane] + none if kept else none
                    counts[group, side, 1, lane] = counts[group, side, 1, lane] + one if kept else one
                    counts[group, side, 2, lane] = counts[group, side, 2, lane] + two if kept else two
                start, kept = start + people, 1


@inline
def _scales(totals: np.ndarray) -> tuple[int, float]:
    """The lowest bucket's bits, so that a likelihood ratio of 1 is in the middle; and the unit of slack."""
    return (np.float64(totals[0] / totals[1]).view(np.int64) >> _SHIFT) - _BUCKETS // 2, 2.0**22 / (20 * totals[0])


@kernel
def small_cells(totals: np.ndarray) -> np.ndarray:
    """The bucket and entry of every cell with under _SMALL cases and controls. Deep in a path, all are that small."""
    table, (lowest, unit) = np.empty((_SMALL * _SMALL, 2), np.int64), _scales(totals)
    for cell in range(len(table)):
        cases, controls = divmod(cell, _SMALL)
        bucket = _bucket(_key(float(cases), float(controls), float(totals[0]), float(totals[1])), lowest)
        table[cell, 0], table[cell, 1] = bucket * _WIDTH, _entry(cases, controls, bucket, lowest, unit)
    return table.reshape(-1)


@kernel
def _fill_buckets(
    counts: np.ndarray,
    cells: np.ndarray,
    groups: int,
    totals: np.ndarray,
    small: np.ndarray,
    lanes: int,
    buckets: np.ndarray,
) -> None:
    """Add up each split's cells in `buckets`, (2, _BUCKETS x 64)."""
    (lowest, unit), closed, codes = _scales(totals), np.zeros(_BUCKETS, np.int64), np.empty((4, _WIDTH), np.uint32)
    for cell in range(groups, len(cells)):
        bucket = _bucket(cells[cell, KEY], lowest)
        closed[bucket] += _entry(int(cells[cell, CASES]), int(cells[cell, CONTROLS]), bucket, lowest, unit)
    for at in range(_BUCKETS * _WIDTH):
        buckets[0, at] = closed[at // _WIDTH]
    for group in range(groups):  # the missing calls, which both splits share
        parent, cases, controls = (
            _bucket(cells[group, KEY], lowest),
            int(cells[group, CASES]),
            int(cells[group, CONTROLS]),
        )
        for lane in range(lanes):
            called_cases = counts[group, 0, 0, lane] + counts[group, 0, 1, lane] + counts[group, 0, 2, lane]
            called_controls = counts[group, 1, 0, lane] + counts[group, 1, 1, lane] + counts[group, 1, 2, lane]
            buckets[0, np.uint64(parent * _WIDTH + lane)] += _entry(
                cases - called_cases, controls - called_controls, parent, lowest, unit
            )
    for at in range(_BUCKETS * _WIDTH):
        buckets[1, at] = buckets[0, at]
    places, entries = np.empty(_WIDTH, np.uint64), np.empty(_WIDTH, np.int64)
    for group in range(groups):
        if max(cells[group, CASES], cells[group, CONTROLS]) < _SMALL:
            for lane in range(lanes):
                none = np.uint32(2 * (counts[group, 0, 0, lane] * _SMALL + counts[group, 1, 0, lane]))
                one = np.uint32(2 * (counts[group, 0, 1, lane] * _SMALL + counts[group, 1, 1, lane]))
                two = np.uint32(2 * (counts[group, 0, 2, lane] * _SMALL + counts[group, 1, 2, lane]))
                codes[0, lane], codes[1, lane], codes[2, lane], codes[3, lane] = none, one + two, none + one, two
            for side in range(4):
                for lane in range(lanes):
                    code = np.uint64(codes[side, lane])
                    buckets[side >> 1, np.uint64(small[code] + lane)] += small[code + np.uint64(1)]
            continue
        for side in range(4):
            split, upper = side >> 1, side & 1
            middle = int(split != upper)  # whether the heterozygotes are on this side
            for lane in range(lanes):
                cases = counts[group, 0, 2 * upper, lane] + middle * counts[group, 0, 1, lane]
                controls = counts[group, 1, 2 * upper, lane] + middle * counts[group, 1, 1, lane]
                bucket = _bucket(_key(float(cases), float(controls), float(totals[0]), float(totals[1])), lowest)
                places[lane], entries[lane] = bucket * _WIDTH + lane, _entry(cases, controls, bucket, lowest, unit)
            for lane in range(lanes):
                buckets[split, places[lane]] += entries[lane]


@kernel
def _bound(buckets: np.ndarray, totals: np.ndarray, lanes: int, bounds: np.ndarray) -> None:
    """Set `bounds`, (2, 64), to at least the wins of each variant's two splits."""
    step, below = 1 / _scales(totals)[1], np.zeros((2, _WIDTH))
    bounds[:] = 0.5
    for split in range(2):
        for bucket in range(_BUCKETS):
            for lane in range(lanes):
                packed = buckets[split, bucket * _WIDTH + lane]
                cases, controls, slack = float(packed & 0xFFFFF), float(packed >> 20 & 0xFFFFF), (packed >> 40) * step
                bounds[split, lane] += cases * (2 * below[split, lane] + controls) + controls * min(slack, cases)
                below[split, lane] += controls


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
    paths: np.ndarray,
    members: np.ndarray,
    cells: np.ndarray,
    sizes: np.ndarray,
    totals: np.ndarray,
    smalls: np.ndarray,
    kinds: np.ndarray,
    offered: np.ndarray,
    floors: np.ndarray,
    best: np.ndarray,
) -> None:
    """Improve `best`, (paths, 2): the wins, and the split as 2 x the variant's number + its cut in copies of A1.

    The block's rows are the variants from `first` on. `smalls[kinds[path]]` is a path's `small_cells`. A path may take
    the variants whose bit is set in `offered`, (paths, bytes). `floors` are the wins that a split must reach. Threads
    share them without a lock: a floor only rises, so an old value costs time and cannot change the result.
    """
    tile, bounds = np.zeros((block.shape[1], _WIDTH), np.uint8), np.empty((2, _WIDTH))
    counts = np.zeros((sizes[:, OPEN].max(), 2, 3, min(_WIDTH, (len(block) + 15) // 16 * 16)), np.int32)
    buckets = np.empty((2, _BUCKETS * _WIDTH), np.int64)
    for start in range(0, len(block), _WIDTH):
        lanes = min(_WIDTH, len(block) - start)
        for corner in range(0, block.shape[1], 256):
            for lane in range(lanes):
                for byte in range(np.uint64(corner), np.uint64(min(corner + 256, block.shape[1]))):
                    tile[byte, lane] = block[np.uint64(start + lane), byte]
        for path in paths:
            own, groups = cells[path, : sizes[path, CELLS]], sizes[path, OPEN]
            _count(tile, members[path], own, groups, counts)
            _fill_buckets(counts, own, groups, totals[path], smalls[kinds[path]], counts.shape[3], buckets)
            _bound(buckets, totals[path], counts.shape[3], bounds)
            bounds[:, lanes:] = -1
            while bounds.max() >= floors[path]:
                split, lane = divmod(bounds.argmax(), _WIDTH)
                bounds[split, lane], variant = -1, first + start + lane
                if offered[path, variant >> 3] >> (variant & 7) & 1:
                    wins, number = (
                        _exact_wins(counts, own, groups, totals[path], lane, split),
                        2 * variant + (split ^ swapped[start + lane]),
                    )
                    if wins > best[path, 0] or (wins == best[path, 0] and number < best[path, 1]):
                        best[path, 0], best[path, 1], floors[path] = wins, number, max(floors[path], wins)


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
    """Split one path's open groups by each person's side (0, 1, or 2 for missing); return the held-out AUC.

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
    tested = np.flatnonzero(held_counts[:used, 0] + held_counts[:used, 1])
    return _wins(tested[np.argsort(cells[tested, KEY])], cells, held_counts) / pairs if pairs else np.nan
