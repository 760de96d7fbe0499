"""Drawing the causal genotypes and exposures of cases and controls."""

import math
from functools import lru_cache

import numpy as np

from grisk_cli.data.copies import hardy_weinberg
from grisk_cli.data.inheritance import CODINGS
from grisk_cli.data.scenario import EXPOSURE, Factor, Scenario
from grisk_cli.stats.regression import sigmoid
from grisk_cli.stats.risk import intercept_for

_DRAWS_AT_A_TIME = 2_000_000


def _chances(factor: Factor) -> np.ndarray:
    return (
        np.array([1 - factor.frequency, factor.frequency, 0])
        if factor.mode == EXPOSURE
        else hardy_weinberg(factor.frequency)
    )


def _log_ratios(factor: Factor) -> np.ndarray:
    return CODINGS["additive" if factor.mode == EXPOSURE else factor.mode] * math.log(factor.odds_ratio)


def _draw(chances: list[np.ndarray], people: int, rng: np.random.Generator) -> np.ndarray:
    values = np.empty((len(chances), people), np.uint8)
    for row, (none, one, two) in zip(values, chances, strict=True):
        uniform = rng.random(people) * (none + one + two)
        np.add(uniform >= none, uniform >= none + one, out=row, dtype=np.uint8)
    return values


def true_scores(scenario: Scenario, values: np.ndarray) -> np.ndarray:
    """The log odds, less the intercept, of people with (factors, people) values."""
    rows = {factor.name: row for factor, row in zip(scenario.factors, values, strict=True)}
    scores = np.zeros(values.shape[1])
    for factor in scenario.factors:
        scores += _log_ratios(factor)[rows[factor.name]]
    for interaction in scenario.interactions:
        scores += math.log(interaction.odds_ratio) * np.all(
            [rows[name] >= least for name, least in interaction.at_least], axis=0
        )
    return scores


@lru_cache
def _intercept(scenario: Scenario) -> float:
    """The intercept that gives the prevalence, in a large fixed sample of the population."""
    people = min(400_000, 100_000_000 // max(1, len(scenario.factors)))
    population = _draw([_chances(factor) for factor in scenario.factors], people, np.random.default_rng(0))
    scores, counts = np.unique(true_scores(scenario, population), return_counts=True)
    return intercept_for(scenario.prevalence or 0.5, scores, counts / people)


def draw_factors(scenario: Scenario, is_case: bool, people: int, rng: np.random.Generator) -> np.ndarray:
    """(factors, people) copies of each risk allele, or 0 and 1 for an exposure."""
    chances = [_chances(factor) for factor in scenario.factors]
    if scenario.prevalence is None:
        return _draw(
            [
                chance * np.exp(is_case * _log_ratios(factor))
                for chance, factor in zip(chances, scenario.factors, strict=True)
            ],
            people,
            rng,
        )
    share = scenario.prevalence if is_case else 1 - scenario.prevalence
    found = [np.empty((len(chances), 0), np.uint8)]
    while (needed := people - sum(part.shape[1] for part in found)) > 0:
        population = _draw(
            chances, min(int(1.1 * needed / share) + 100, _DRAWS_AT_A_TIME // max(1, len(chances)) + 100), rng
        )
        affected = rng.random(population.shape[1]) < sigmoid(_intercept(scenario) + true_scores(scenario, population))
        found.append(population[:, np.flatnonzero(affected == is_case)[:needed]])
    return np.hstack(found)
