"""Choosing among the settings that were tried, and judging that choice on people who had no say in it."""

import logging
from dataclasses import dataclass

import numpy as np

from grisk_cli.data.people import Trait
from grisk_cli.methods.training import Training
from grisk_cli.population.relatives import relatives_in
from grisk_cli.stats.covariates import covariate_basis
from grisk_cli.stats.resampling import clear_z
from grisk_cli.stats.risk import evidence_for
from grisk_cli.stats.roc import Z_95, Roc
from grisk_cli.stats.stacking import Stacking
from grisk_cli.tuning.table import METHODS
from grisk_cli.tuning.trials import Setting, Trial, accuracy_of, pooled_scores, training_spread

log = logging.getLogger(__name__)

_CLEAR_LEAD, _FAR_AHEAD = 0.3, 1.0  # in z


@dataclass(frozen=True, eq=False)
class Verdict:
    factors: dict[Setting, float]  # of the models to add up; one model alone has 1
    pooled: np.ndarray  # the held-out scores of that sum
    spread: float  # its SD in training
    slope: float  # 0 if nothing predicts
    accuracy: float
    error: float


def choose(trials: dict[Setting, list[Trial]], held_sets: np.ndarray, everyone: Training) -> Verdict:
    """The best setting, or the stack of each method's best. To judge either, each fold takes the others' choice."""
    (fileset, trait), covariates, settings = everyone.study, everyone.covariates, list(trials)
    scores = np.array([pooled_scores(found, held_sets, trait) for found in trials.values()])
    stacking, names = Stacking(scores, trait, covariates), np.array([name for name, _ in settings])
    summable = [name for name in dict.fromkeys(names.tolist()) if METHODS[name].is_sum]

    def single(people: np.ndarray) -> np.ndarray:
        return stacking.fit(people, [int(stacking.correlations(people).argmax())])

    def stack(people: np.ndarray) -> np.ndarray:
        correlations = stacking.correlations(people)
        return stacking.fit(people, [int(np.where(names == name, correlations, -2).argmax()) for name in summable])

    links = relatives_in(fileset).links
    rules = [stack, single] if len(summable) > 1 else [single]
    judged = [sum(held * (rule(trait.known & ~held) @ stacking.scores) for held in held_sets) for rule in rules]
    evidence = [evidence_for(np.asarray(held_out), trait, covariates, links) for held_out in judged]
    # Among close methods the stack varies less than one does, and is kept unless it is clearly behind. Beside a method
    # that is far ahead the others mostly add noise, so there it must clearly win.
    overall = stacking.correlations(trait.known) * trait.known.sum() ** 0.5
    ahead = overall.max() - overall[names != names[overall.argmax()]].max(initial=0) > _FAR_AHEAD
    winner = int(len(rules) > 1 and evidence[1].z > evidence[0].z + (-_CLEAR_LEAD if ahead else _CLEAR_LEAD))
    predicts = evidence[winner].z >= clear_z(len(fileset.variants))
    coefficients = stacking.per_unit(rules[winner](trait.known)) * predicts
    if coefficients.any():
        slope = min(evidence[winner].slope, evidence_for(coefficients @ scores, trait, covariates).slope)
        factors, slope = coefficients * slope, 1.0
        if np.count_nonzero(factors) == 1:  # a model alone keeps its own scale
            factors, slope = 1.0 * (factors != 0), float(factors.sum())
    else:
        factors, slope = np.eye(len(settings))[stacking.correlations(trait.known).argmax()], 0.0
        log.warning(
            "no model predicts: the held-out scores are within chance, so the model gives everyone the same risk"
        )
    tests = [(trait.among(held), covariate_basis(covariates, held, report=False)) for held in held_sets]
    values = np.array([accuracy_of(np.asarray(judged[winner]), *test) for test in tests])
    used = {setting: float(factor) for setting, factor in zip(settings, factors, strict=True) if factor}
    sums = [
        Trial(0, np.sum([factor * trials[setting][fold].scores for setting, factor in used.items()], axis=0))
        for fold in range(len(held_sets))
    ]
    accuracy = float(values.mean()) if slope else 0.5 * trait.binary
    error = float(values.std(ddof=1) / len(values) ** 0.5)
    if len(links):  # a few folds of whole families are a poor guide by themselves
        error = max(
            error,
            _error_if_unrelated(np.asarray(judged[winner]), trait, accuracy) * evidence[winner].design_effect ** 0.5,
        )
    return Verdict(
        used,
        factors @ scores,
        training_spread(sums, held_sets, trait),
        slope,
        accuracy,
        error,
    )


def _error_if_unrelated(held_out: np.ndarray, trait: Trait, accuracy: float) -> float:
    if not trait.binary:
        return float((1 - accuracy**2) / trait.known.sum() ** 0.5)
    low, high = Roc.of(held_out[trait.known], trait.values[trait.known] == 1).interval()
    return (high - low) / 2 / Z_95
