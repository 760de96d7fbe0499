"""`combine`: finished models become one calibrated model, on people who trained none of them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from grisk_cli.data.fingerprint import Fingerprint
from grisk_cli.data.frames import Records
from grisk_cli.data.models import Model
from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.overlap import fingerprint_of
from grisk_cli.population.adjusting import with_ancestry
from grisk_cli.population.relatives import resampler_for
from grisk_cli.rules import checked
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.scorer import Scorer, named_models
from grisk_cli.stats.covariates import complete_cases, covariate_basis
from grisk_cli.stats.risk import Evidence, evidence_for, fit_calibration
from grisk_cli.stats.stacking import Stacking
from grisk_cli.tuning.controls import calibrated
from grisk_cli.tuning.summing import is_plain_sum, summed_model
from grisk_cli.tuning.trials import Trial, accuracy_of, measure_of

log = logging.getLogger(__name__)

_CHANCE = 0.01  # that a score with no effect is given a slope
_PENALTIES = (0, 0.5, 1, 2, 3)  # in standard errors of a correlation


def clear_slope(evidence: Evidence, tried: int = 1) -> float:
    """The slope, or 0 if the best of so many scores could show it by chance."""
    if abs(evidence.z) >= NormalDist().inv_cdf(1 - _CHANCE / 2 / tried):
        return evidence.slope
    log.warning(f"no evidence that the score predicts (z = {evidence.z:.2f}), so everyone gets the same risk from it")
    return 0.0


@dataclass(frozen=True, eq=False)
class Combined:
    model: Model
    parts: Records  # MODEL, FACTOR in the sum, and its own AUC or R


def combine(
    models: Model | Mapping[str, Model] | Iterable[tuple[str, Model]],
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    folds: int = 5,
    seed: int = 1,
    options: Scoring | None = None,
    exposures: Sequence[Variable] = (),
    pcs: int | None = None,
) -> Combined:
    """`options` say how the models are matched. One of our own models alone keeps its scores."""
    folds, seed = checked("folds", folds), checked("seed", seed)
    covariates = with_ancestry(fileset, trait, covariates, pcs)
    trait = complete_cases(trait, covariates)
    covariate_basis(covariates, trait.known)  # for its warnings
    scorer, trained_on, others, last = Scorer(fileset, options, trait), dict[Fingerprint, None](), [], None
    for name, last in named_models(models):
        scorer.add(name, last, exposures)
        trained_on |= dict.fromkeys(last.trained_on)
        others += [name] * (not is_plain_sum(last))
    if scorer.overlap:
        raise GriskError(
            f"{scorer.overlap}, so its risks would be too bold; "
            f"leave them out with {option('keep')} or {option('remove')}"
        )
    columns = scorer.finish().columns
    scores, names = np.array(list(columns.values())), list(columns)
    if len(names) > 1 and others:
        raise GriskError(
            f"{others[0]} is not a plain table of weights, so it can be calibrated alone but not added to others"
        )
    evidence = [evidence_for(own, trait, covariates) for own in scores]
    best = int(np.argmax([abs(one.z) for one in evidence]))
    factors, slope, about = np.eye(len(names))[best], clear_slope(evidence[best], len(names)), {}
    if len(names) > 1 and slope:
        factors, slope, accuracy = _stacked(scores, trait, covariates, resampler_for(fileset, trait, seed).folds(folds))
        about = {"folds": str(folds), "seed": str(seed), measure_of(trait).lower(): f"{accuracy:.6f}"}
    elif slope < 0:
        log.warning(
            f"a higher {names[best]} goes with a lower {trait.name}; if that is unexpected, "
            "check its alleles and the trait's coding"
        )
    if len(names) == 1 and last and name == names[0] and (others or last.trait):
        model, total = replace(last, trait=trait.name), scores[0]
    else:
        model = summed_model(fileset, trait, zip(factors.tolist(), map(scorer.terms, names), strict=True))
        trained_on |= dict.fromkeys(fingerprint_of(fileset, trait) if len(names) > 1 else ())
        shares = ",".join(f"{name}:{factor:.6g}" for name, factor in zip(names, factors, strict=True))
        model = replace(model, trained_on=tuple(trained_on), about={"method": "combine", "parts": shares} | about)
        total = Trial.of(model, fileset).scores
    basis = covariate_basis(covariates, trait.known, report=False)
    parts = Records(
        {"MODEL": name, "FACTOR": float(factor), "AUC" if trait.binary else "R": accuracy_of(own, trait, basis)}
        for name, factor, own in zip(names, factors, scores, strict=True)
    )
    return Combined(calibrated(model, fit_calibration(total, slope, trait, covariates), fileset, trait, total), parts)


def _stacked(
    scores: np.ndarray, trait: Trait, covariates: Sequence[Variable], held_sets: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Each score's factor, the sum's slope and its held-out accuracy. A score may count against the trait."""
    stacking, everything = Stacking(scores, trait, covariates), list(range(len(scores)))

    def fit(people: np.ndarray, penalty: float) -> np.ndarray:
        signs = np.where(stacking.correlations(people) < 0, -1.0, 1.0)
        return stacking.fit(people, everything, signs, penalty / people.sum() ** 0.5)

    held_out = np.array(
        [
            sum(held * (fit(trait.known & ~held, penalty) @ stacking.scores) for held in held_sets)
            for penalty in _PENALTIES
        ]
    )
    usable = [number for number, penalty in enumerate(_PENALTIES) if fit(trait.known, penalty).any()]
    best = min(usable, key=lambda number: ((held_out[number] - stacking.outcome) ** 2).sum())
    factors = stacking.per_unit(fit(trait.known, _PENALTIES[best]))
    own = evidence_for(factors @ scores, trait, covariates)
    accuracy = accuracy_of(held_out[best], trait, covariate_basis(covariates, trait.known, report=False))
    # Each factor beyond the first flatters the fit by about 1 in chi-square (van Houwelingen and le Cessie 1990).
    scale = own.slope * max(1 - (np.count_nonzero(factors) - 1) / own.z**2, 0.1)
    return factors * scale, 1.0, accuracy
