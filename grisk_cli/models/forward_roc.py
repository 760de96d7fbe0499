"""The forward ROC method: risk groups from a sequence of splits, to a depth chosen by cross-validation."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from grisk_cli.errors import GriskError, counted
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.people import Trait, Variable
from grisk_cli.kernels.splits import MOST_PEOPLE
from grisk_cli.models.candidates import Candidates
from grisk_cli.models.folds import bootstrap, held_out_sets, strata
from grisk_cli.models.paths import Paths
from grisk_cli.models.risk_groups import groups_model
from grisk_cli.tables.groups import split_label
from grisk_cli.tables.model_types import GroupsModel
from grisk_cli.tables.predictors import predictor_name

log = logging.getLogger(__name__)
_PEOPLE_IN_A_BATCH = 5_000_000  # summed over paths, at about 40 bytes each
ENSEMBLE_PATHS, ENSEMBLE_STEPS, PSEUDO_PEOPLE, OFFERED = 100, 5, 50, 0.25
Sample = tuple[np.ndarray, np.ndarray]  # how often each person trains, and who is held out


@dataclass(frozen=True)
class Search:
    """The options of `grisk forward-roc`."""

    folds: int = 10
    bags: int | None = None
    steps: int | None = None
    max_steps: int = 10
    ensemble: bool = False
    whole_path: bool = False  # go on to max_steps after the depth is known, for a table or plot of steps
    seed: int = 1


@dataclass(frozen=True)
class ForwardRoc:
    model: GroupsModel
    steps: list[dict[str, Any]]  # STEP, ID, SPLIT, TRAIN_AUC and CV_AUC
    depth: int


@dataclass(frozen=True)
class _Grown:
    splits: list[list[int]]
    training_auc: np.ndarray  # (steps, paths); a path that has ended keeps its last AUC
    held_auc: np.ndarray


def _grow(
    candidates: Candidates,
    trait: Trait,
    samples: Iterator[Sample],
    steps: int,
    enough: Callable[[np.ndarray], bool] | None = None,
    rng: np.random.Generator | None = None,
) -> _Grown:
    """With `rng`, each step of each path is offered a random share of the candidates."""
    size = max(1, _PEOPLE_IN_A_BATCH // candidates.fileset.width)
    count = len(candidates.swapped)
    share = max(OFFERED, 3 / count)
    splits, curves = list[list[int]](), []
    while batch := list(islice(samples, size)):
        paths = Paths(candidates, trait.values == 1, *(np.array(part) for part in zip(*batch, strict=True)))
        seeds = [] if rng is None else rng.spawn(len(batch))
        curve = []
        for step in range(1, steps + 1):
            offered = [np.packbits(seed.random(count) < share, bitorder="little") for seed in seeds]
            paths.step(f"Step {step}", np.array(offered) if seeds else None)
            curve.append((paths.training_auc, paths.held_auc.copy()))
            if enough and len(batch) < size and not splits and enough(np.array(curve)[:, 1]):
                break
        splits += paths.splits
        curves.append(np.array(curve))
    training, held = np.concatenate(curves, axis=2).transpose(1, 0, 2)
    return _Grown(splits, training, held)


def _rising_steps(cv_auc: np.ndarray) -> int:
    """The last step before the mean held-out AUC stops rising; at least the first."""
    return next((step for step, (now, then) in enumerate(pairwise(cv_auc), 1) if then <= now + 1e-12), len(cv_auc))


def forward_roc(
    fileset: Fileset, trait: Trait, exposures: Sequence[Variable] = (), search: Search | None = None
) -> ForwardRoc:
    search = search or Search()
    trait.require_classes("forward ROC")
    if trait.known.sum() > MOST_PEOPLE:
        raise GriskError(f"forward ROC takes at most {counted(MOST_PEOPLE, 'person')}; choose fewer with --keep")
    candidates, rng = Candidates(fileset, exposures, trait.known), np.random.default_rng(search.seed)
    if search.ensemble:
        return _ensemble(candidates, trait, search, rng)
    held_sets = np.empty((0, 0), bool) if search.steps else held_out_sets(fileset.people, trait, search.folds, rng)

    def samples() -> Iterator[Sample]:
        yield trait.known, np.zeros(len(trait.values), bool)
        groups = strata(fileset.people, trait) if search.bags else []
        for held in held_sets:
            yield from (
                (bootstrap(groups, ~held, rng) if search.bags else trait.known & ~held, held)
                for _ in range(search.bags or 1)
            )

    def enough(held_auc: np.ndarray) -> bool:
        return _rising_steps(held_auc[:, 1:].mean(axis=1)) < len(held_auc)

    may_stop = not (search.steps or search.bags or search.whole_path)
    grown = _grow(candidates, trait, samples(), search.steps or search.max_steps, enough if may_stop else None)
    splits = grown.splits[0]
    about = {"trait": trait.name, "method": "forward-roc"}
    cv_auc, depth = np.full(len(splits), np.nan), len(splits)
    if not search.steps and splits:
        cv_auc = grown.held_auc[:, 1:].mean(axis=1)
        depth = min(len(splits), int(cv_auc.argmax()) + 1 if search.bags else _rising_steps(cv_auc))
        about |= {
            "folds": str(search.folds),
            "bags": str(search.bags or 0),
            "seed": str(search.seed),
            "cv_auc": f"{cv_auc[depth - 1]:.6f}",
        }
        cases, controls = trait.classes.sum(axis=1)
        if cv_auc[depth - 1] < 0.5 + 1.645 * math.sqrt((cases + controls) / (12 * cases * controls)):
            log.warning(
                f"no variant clearly helps: the held-out AUC is {cv_auc[depth - 1]:.3f}, which chance could give"
            )
    model = groups_model(candidates, trait, [(splits[:depth], trait.known)], 0, about | {"steps": str(depth)})
    whole = model if depth == len(splits) else groups_model(candidates, trait, [(splits, None)], 0, {})
    steps = [
        {"STEP": step + 1, "ID": predictor_name(whole, split.predictor), "SPLIT": split_label(whole, split)}
        | {"TRAIN_AUC": float(grown.training_auc[step, 0]), "CV_AUC": float(cv_auc[step])}
        for step, split in enumerate(whole.paths[0].splits)
    ]
    return ForwardRoc(model, steps, depth)


def _ensemble(candidates: Candidates, trait: Trait, search: Search, rng: np.random.Generator) -> ForwardRoc:
    """Bootstrap samples choose the splits, and everyone fills the groups."""
    groups, nobody = strata(candidates.fileset.people, trait), np.zeros(len(trait.values), bool)
    samples = ((bootstrap(groups, trait.known, rng), nobody) for _ in range(search.bags or ENSEMBLE_PATHS))
    depth = search.steps or ENSEMBLE_STEPS
    grown = _grow(candidates, trait, samples, depth, rng=rng)
    paths = [(splits, trait.known) for splits in grown.splits if splits]
    about = {
        "trait": trait.name,
        "method": "forward-roc",
        "paths": str(len(paths)),
        "steps": str(depth),
        "seed": str(search.seed),
    }
    return ForwardRoc(groups_model(candidates, trait, paths, PSEUDO_PEOPLE, about), [], depth)
