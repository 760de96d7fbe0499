"""From paths of splits to a model of risk groups."""

from collections.abc import Sequence

import numpy as np

from grisk_cli.data.copies import allele_frequency, oriented
from grisk_cli.data.people import Trait
from grisk_cli.data.structured import Group, GroupsModel, RiskPath, Split
from grisk_cli.errors import GriskError
from grisk_cli.kernels.formulas import scaled_cells
from grisk_cli.methods.forward_roc.candidates import Candidates
from grisk_cli.stats.risk import likelihood_calibration


def groups_model(
    candidates: Candidates,
    trait: Trait,
    paths: Sequence[tuple[list[int], np.ndarray | None]],
    pseudo_people: float,
    about: dict[str, str],
) -> GroupsModel:
    """From each path's splits, and the people who fill its groups if those are wanted."""
    fileset, count = candidates.fileset, len(candidates.variants)
    rows = list(dict.fromkeys(split // 2 for splits, _ in paths for split in splits))
    if not rows:
        raise GriskError("no variant helps: no split raises the training AUC above 0.5")
    variants = np.array([row for row in rows if row < count], int)
    exposures = list(dict.fromkeys(candidates.cuts[row - count][0] for row in rows if row >= count))
    numbers = {key: number for number, key in enumerate([*variants.tolist(), *exposures])}

    def described(split: int) -> Split:
        key, value = divmod(split, 2) if split // 2 < count else candidates.cuts[split // 2 - count]
        return Split(numbers[key], value)

    def groups(splits: list[int], people: np.ndarray) -> list[Group]:
        return _risk_groups(
            [candidates.sides(split)[people] for split in splits],
            trait.values[people] == 0,
            pseudo_people,
        )

    counts = oriented(fileset.count(variants, fileset.subsets(trait.known[None])), candidates.swapped[variants])
    return GroupsModel(
        variants=candidates.variants[variants],
        frequency=allele_frequency(counts[:, 0]),
        exposures=exposures,
        paths=[
            RiskPath(list(map(described, splits)), [] if people is None else groups(splits, people))
            for splits, people in paths
        ],
        trait=trait.name,
        about=about,
        calibration=likelihood_calibration(trait.case_fraction),
    )


def _risk_groups(sides_by_step: list[np.ndarray], is_control: np.ndarray, pseudo_people: float) -> list[Group]:
    """The tree of groups. With pseudo-people, each group's odds are shrunk toward its parent's."""
    all_controls = int(is_control.sum())
    all_cases = len(is_control) - all_controls
    groups, odds = [], [all_cases / all_controls]
    group_of, people = np.zeros(len(is_control), int), np.arange(len(is_control))
    for step, sides in enumerate(sides_by_step, 1):
        people = people[sides[people] < 2]
        parts = 2 * group_of[people] + sides[people]
        counts = np.bincount(2 * parts + is_control[people], minlength=4 * len(odds)).reshape(-1, 2)
        filled = np.flatnonzero(counts.any(axis=1))
        group_of[people] = len(odds) + np.searchsorted(filled, parts)
        for part, (cases, controls) in zip(filled.tolist(), counts[filled].tolist(), strict=True):
            pull = pseudo_people / (1 + odds[part // 2])
            top, bottom = (
                (cases + pull * odds[part // 2], controls + pull)
                if pull
                else scaled_cells(cases, controls, all_cases, all_controls)
            )
            odds.append(top / bottom)
            groups.append(Group(step, part // 2, bool(part % 2), cases, controls, odds[-1] / odds[0]))
    return groups
