"""The forward ROC method: risk groups from a sequence of splits, to a depth chosen by cross-validation."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from grisk_cli.data.frames import Records
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.structured import GroupsModel
from grisk_cli.errors import GriskError, UsageError, counted, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.imputation import only_well_imputed
from grisk_cli.genotypes.ploidy import without_sex_chromosomes
from grisk_cli.kernels.splits import MOST_PEOPLE
from grisk_cli.methods.forward_roc.candidates import Candidates
from grisk_cli.methods.forward_roc.growth import Paths
from grisk_cli.methods.forward_roc.risk_groups import groups_model, held_out_calibration
from grisk_cli.methods.training import Training
from grisk_cli.population.adjusting import matched_for_ancestry
from grisk_cli.population.relatives import resampler_for
from grisk_cli.rules import check_fields
from grisk_cli.stats.covariates import require_study
from grisk_cli.stats.resampling import Resampler
from grisk_cli.stats.roc import null_z

log = logging.getLogger(__name__)
_PEOPLE_IN_A_BATCH = 5_000_000  # summed over paths, at about 40 bytes each
ENSEMBLE_PATHS, ENSEMBLE_STEPS, PSEUDO_PEOPLE, OFFERED = 100, 5, 50, 0.25
Sample = tuple[np.ndarray, np.ndarray]  # how often each person trains, and who is held out


@dataclass(frozen=True)
class Search:
    folds: int = 10
    bags: int | None = None
    steps: int | None = None
    max_steps: int = 10
    ensemble: bool = False
    whole_path: bool = False  # go on to max_steps after the depth is known, for a table or plot of steps
    seed: int = 1
    raw: bool = False  # the paper's own probabilities, which are too bold
    min_info: float | None = None
    pcs: int | None = None  # cases and controls are matched on so many components

    def __post_init__(self) -> None:
        check_fields(self)
        if self.ensemble and self.whole_path:
            raise UsageError(f"{option('ensemble')} has many paths, so it does not go with a table or plot of steps")
        if self.steps and self.bags and not self.ensemble:
            raise UsageError(
                f"{option('steps')} fixes the depth, which {option('bags')} would choose; give one of them"
            )


@dataclass(frozen=True, eq=False)
class ForwardRoc:
    model: GroupsModel
    steps: Records  # STEP, ID, SPLIT, TRAIN_AUC and CV_AUC
    depth: int


@dataclass(frozen=True, eq=False)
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
    """X, Y and MT are left out, unless the fileset was opened with its chromosomes named."""
    search = search or Search()
    require_study(fileset.people, trait, exposures)
    fileset = (fileset if fileset.chromosomes_named else without_sex_chromosomes(fileset)).distinct()
    trait.require_classes("forward ROC")
    fileset = only_well_imputed(fileset, search.min_info)
    if trait.known.sum() > MOST_PEOPLE:
        raise GriskError(
            f"forward ROC takes at most {counted(MOST_PEOPLE, 'person')}; choose fewer with {option('keep')}"
        )
    trait = matched_for_ancestry(fileset, trait, search.pcs)
    candidates, resampler = Candidates(fileset, exposures, trait.known), resampler_for(fileset, trait, search.seed)
    if search.ensemble:
        return _ensemble(candidates, trait, search, resampler)
    folds = min(search.folds, int(trait.classes.sum(axis=1).min())) * (not search.raw) if search.steps else search.folds
    held_sets = resampler.folds(folds) if folds > 1 else np.empty((0, 0), bool)

    def samples() -> Iterator[Sample]:
        yield trait.known, np.zeros(len(trait.values), bool)
        for held in held_sets:
            yield from (
                (resampler.bootstrap(~held) if search.bags else trait.known & ~held, held)
                for _ in range(search.bags or 1)
            )

    def enough(held_auc: np.ndarray) -> bool:
        return _rising_steps(held_auc[:, 1:].mean(axis=1)) < len(held_auc)

    may_stop = not (search.steps or search.bags or search.whole_path)
    grown = _grow(candidates, trait, samples(), search.steps or search.max_steps, enough if may_stop else None)
    splits = grown.splits[0]
    about = {"method": "forward-roc"}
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
        if search.raw and null_z(cv_auc[depth - 1], *trait.classes.sum(axis=1)) < 1.645:
            log.warning(
                f"no variant clearly helps: the held-out AUC is {cv_auc[depth - 1]:.3f}, which chance could give"
            )
    model = groups_model(candidates, trait, [(splits[:depth], trait.known)], 0, about | {"steps": str(depth)})
    if not search.raw:
        of_folds = zip(grown.splits[1 :: search.bags or 1], held_sets, strict=True)
        paths = ((own[:depth], trait.known & ~held) for own, held in of_folds)
        model = replace(model, calibration=held_out_calibration(candidates, trait, paths, 0))
    whole = model if depth == len(splits) else groups_model(candidates, trait, [(splits, None)], 0, {})
    steps = Records(
        {"STEP": step + 1, "ID": whole.predictor_name(split.predictor), "SPLIT": whole.split_label(split)}
        | {"TRAIN_AUC": float(grown.training_auc[step, 0]), "CV_AUC": float(cv_auc[step])}
        for step, split in enumerate(whole.paths[0].splits)
    )
    return ForwardRoc(model, steps, depth)


def _ensemble(candidates: Candidates, trait: Trait, search: Search, resampler: Resampler) -> ForwardRoc:
    """Bootstrap samples choose the splits, and everyone fills the groups."""
    nobody = np.zeros(len(trait.values), bool)
    drawn: list[np.ndarray] = []

    def samples() -> Iterator[Sample]:
        for _ in range(search.bags or ENSEMBLE_PATHS):
            weights = resampler.bootstrap(trait.known)
            drawn.append(np.packbits(weights > 0))
            yield weights, nobody

    depth = search.steps or ENSEMBLE_STEPS
    grown = _grow(candidates, trait, samples(), depth, rng=resampler.rng)
    paths = [(splits, trait.known) for splits in grown.splits if splits]
    about = {"method": "forward-roc", "paths": str(len(paths)), "steps": str(depth), "seed": str(search.seed)}
    model = groups_model(candidates, trait, paths, PSEUDO_PEOPLE, about)
    if not search.raw:
        in_bags = (np.unpackbits(bits, count=len(nobody)) > 0 for bits in drawn)
        calibration = held_out_calibration(candidates, trait, zip(grown.splits, in_bags, strict=True), PSEUDO_PEOPLE)
        model = replace(model, calibration=calibration)
    return ForwardRoc(model, Records(), depth)


def risk_groups(training: Training) -> GroupsModel:
    """With the default search, in as many folds as the smaller class allows."""
    fileset, trait = training.study
    folds = int(np.clip(trait.classes.sum(axis=1).min(), 2, Search.folds))
    return forward_roc(
        without_sex_chromosomes(fileset), trait, (), Search(folds, seed=training.seed, raw=True, pcs=0)
    ).model
