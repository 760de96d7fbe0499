"""Rows of a model that name the same variant."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from grisk_cli.data.copies import oriented
from grisk_cli.data.models import WeightModel
from grisk_cli.data.texts import repeats
from grisk_cli.genotypes.match import CONFLICTING, REPEATED, Match
from grisk_cli.kernels.joining import OTHER_ALLELES


def _mode(weights: np.ndarray) -> int:
    """Rows of different modes describe one effect in parts, such as an additive and a recessive one."""
    first, second = np.diff(weights)
    return [np.isclose(first, second, rtol=1e-9, atol=0), first == 0, second == 0, True].index(True)


def settle_repeats(model: WeightModel, match: Match) -> WeightModel:
    """Rows with equal weights count once, and those of different modes add up. Any others conflict, and are unmatched.

    But a row that matched by its ID is the variant, and one that differs and matched only by position is not.
    """
    later, first = match.repeats()
    tables = [oriented(model.table(rows), match.swapped[rows]) for rows in (first, later)]
    equal = (tables[0] == tables[1]).all(axis=1)
    match.drop(later[equal], REPEATED)
    if equal.all():
        return model
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for owner, row in zip(first[~equal].tolist(), later[~equal].tolist(), strict=True):
        groups[owner].append(row)
    by_position, swapped, merged = match.by_position, match.swapped, {}
    for owner, others in groups.items():
        rows = np.array([owner, *others])
        if not by_position[rows].all():
            match.drop(rows[by_position[rows]], OTHER_ALLELES)
            rows = rows[~by_position[rows]]
        parts, kept = np.unique(oriented(model.table(rows), swapped[rows]), axis=0, return_index=True)
        effective = [_mode(part) for part in parts if part.any()]
        if len(set(effective)) < len(effective) or (len(effective) < len(parts) and model.per_copy):
            match.drop(rows, CONFLICTING)
            continue
        match.drop(rows[1:], REPEATED)
        if len(parts) > 1:
            merged[int(rows[0])] = rows[kept], oriented(parts.sum(axis=0, keepdims=True), swapped[rows[:1]])[0]
    if not merged:
        return model
    weights, missing = model.weights.copy(), None if model.missing is None else model.missing.copy()
    for owner, (rows, total) in merged.items():
        weights[rows] = 0
        weights[owner] = total
        if missing is not None:
            missing[rows], missing[owner] = 0, missing[rows].sum()
    return replace(model, weights=weights, missing=missing)


def drop_absent_repeats(model: WeightModel, match: Match) -> None:
    """A row that would count once if its variant were here must also add its mean only once."""
    lost = np.flatnonzero(~match.found & ~match.repeated)
    suspects = model.variants[lost]
    if len(suspects.repeats()):
        cells = (*suspects.columns().values(), *model.weights[lost].T)
        keys = pc.binary_join_element_wise(*(pc.cast(column, "string") for column in cells), "\t")
        match.drop(lost[repeats(keys)], REPEATED)
