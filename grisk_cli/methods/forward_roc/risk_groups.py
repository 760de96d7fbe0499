"""From paths of splits to a model of risk groups."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from grisk_cli.data.calibration import Calibration
from grisk_cli.data.copies import allele_frequency, oriented
from grisk_cli.data.people import Trait
from grisk_cli.data.structured import Group, GroupsModel, RiskPath, Split
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.overlap import fingerprint_of
from grisk_cli.kernels.formulas import scaled_cells
from grisk_cli.methods.forward_roc.candidates import Candidates
from grisk_cli.methods.shrinkage import report_slope
from grisk_cli.population.relatives import relatives_in
from grisk_cli.stats.resampling import clear_z
from grisk_cli.stats.risk import Evidence, at_prevalence, evidence_for, fit_calibration, likelihood_calibration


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
        return risk_groups_of(map(candidates.sides, splits), trait.values == 0, people, pseudo_people)[0]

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
        trained_on=fingerprint_of(fileset, trait),
        about=about,
        calibration=likelihood_calibration(trait.case_fraction),
    )


def risk_groups_of(
    sides_by_step: Iterable[np.ndarray], is_control: np.ndarray, training: np.ndarray, pseudo_people: float
) -> tuple[list[Group], np.ndarray]:
    """The tree of the `training` people's groups, and everyone's log likelihood ratio in it.

    With pseudo-people, each group's odds are shrunk toward its parent's.
    """
    all_controls = int(is_control[training].sum())
    all_cases = int(training.sum()) - all_controls
    groups, odds = [], [all_cases / all_controls]
    group_of, people = np.zeros(len(is_control), int), np.arange(len(is_control))
    for step, sides in enumerate(sides_by_step, 1):
        people = people[sides[people] < 2]
        parts = 2 * group_of[people] + sides[people]
        counts = np.bincount((2 * parts + is_control[people])[training[people]], minlength=4 * len(odds)).reshape(-1, 2)
        filled = counts.sum(axis=1) > 0
        people, parts = people[filled[parts]], parts[filled[parts]]
        group_of[people] = (len(odds) - 1 + np.cumsum(filled))[parts]
        for part, (cases, controls) in zip(np.flatnonzero(filled).tolist(), counts[filled].tolist(), strict=True):
            pull = pseudo_people / (1 + odds[part // 2])
            top, bottom = (
                (cases + pull * odds[part // 2], controls + pull)
                if pull
                else scaled_cells(cases, controls, all_cases, all_controls)
            )
            odds.append(top / bottom)
            groups.append(Group(step, part // 2, bool(part % 2), cases, controls, odds[-1] / odds[0]))
    return groups, np.log(np.array(odds) / odds[0])[group_of]


def held_out_calibration(
    candidates: Candidates, trait: Trait, paths: Iterable[tuple[list[int], np.ndarray]], pseudo_people: float
) -> Calibration:
    """From each path's splits and those who trained it. A person's score is the mean of the paths without them."""
    totals, counts, sides = np.zeros(len(trait.values)), np.zeros(len(trait.values)), lru_cache(64)(candidates.sides)
    for splits, training in paths:
        totals += ~training * risk_groups_of(map(sides, splits), trait.values == 0, training, pseudo_people)[1]
        counts += ~training
    scores, held = totals / np.maximum(counts, 1), trait.among(counts > 0)
    links = relatives_in(candidates.fileset).links
    evidence = evidence_for(scores, held, (), links) if held.classes.any(axis=1).all() else Evidence()
    report_slope(slope := evidence.slope if evidence.z >= clear_z(len(candidates.swapped)) else 0.0)
    line = fit_calibration(scores, slope, held) if slope else likelihood_calibration(trait.case_fraction, slope=0.0)
    return replace(at_prevalence(line, trait.case_fraction), control_mean=None, control_sd=None)
