"""The trait by tenth of a score, and in its highest few per cent."""

import math
from collections.abc import Sequence

import numpy as np

from grisk_cli.data.frames import Records, Row
from grisk_cli.data.people import Trait, Variable
from grisk_cli.data.scores import Scores
from grisk_cli.evaluation.measures import odds_ratio, p_value
from grisk_cli.evaluation.sample import analysed_trait, groups_of, last_cells, varies
from grisk_cli.stats.covariates import covariate_basis, independent_rows
from grisk_cli.stats.regression import fit_trait, student_margin, wald_test
from grisk_cli.stats.units import unit_of


def deciles(score: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each tenth's number and members. Tied scores stay together, so a tenth may be absent."""
    tenths = np.searchsorted(np.quantile(score, np.arange(1, 10) / 10), score) + 1
    return [(int(tenth), tenths == tenth) for tenth in np.unique(tenths)]


_TOPS = (10, 5, 1)


def quantiles(scores: Scores, covariates: Sequence[Variable] = (), by: Variable | None = None) -> Records:
    """Each tenth against the one that holds the median, and each top against everyone else."""
    trait = analysed_trait(scores, covariates)
    return Records(
        {"MODEL": name} | row | last_cells(covariates, group)
        for group, own in groups_of(scores, trait, by)
        for name in scores.names
        for row in quantile_rows(scores.columns[name], own, covariates)
    )


def quantile_rows(score: np.ndarray, trait: Trait, covariates: Sequence[Variable]) -> list[Row]:
    trait = trait.among(~np.isnan(score))
    score, outcome = score[trait.known], trait.values[trait.known]
    if not len(score):
        return []
    basis, tenths = covariate_basis(covariates, trait.known, report=False), dict(deciles(score))
    middle = max(tenth for tenth in tenths if tenth <= 5)
    contrasts = [(f"decile_{tenth}", own, f"decile_{middle}", tenths[middle]) for tenth, own in tenths.items()]
    for top in _TOPS:
        own = score > np.quantile(score, 1 - top / 100)
        contrasts += [(f"top_{top}%", own, "rest", ~own)] * bool(own.any())
    return [
        {"QUANTILE": name, "AGAINST": against, "FROM": score[own].min(), "TO": score[own].max()}
        | _contrast(own, others, outcome, basis, trait.binary)
        for name, own, against, others in contrasts
    ]


def _contrast(own: np.ndarray, others: np.ndarray, outcome: np.ndarray, basis: np.ndarray, binary: bool) -> Row:
    both, effect, error, evidence = own | others, 0.0 if own is others else math.nan, math.nan, math.nan
    design = np.vstack([basis[:, both], own[both]])
    rows, unit = independent_rows(design), 1.0 if binary else unit_of(outcome)
    if rows[-1] and varies(outcome[both]):
        fit = fit_trait(design[rows], outcome[both] / unit, binary)
        effect, error = fit.coefficients[-1] * unit, fit.errors[-1] * unit
        evidence = wald_test(fit, both.sum(), binary)
    row: Row
    if binary:
        row = {"N_CASE": int(outcome[own].sum()), "N_CONTROL": int((1 - outcome[own]).sum()), "OR": np.exp(effect)}
        row["OR_LO"], row["OR_HI"] = odds_ratio(effect, error)[1:]
    else:
        row = {"N": int(own.sum()), "MEAN": outcome[own].mean(), "DIFFERENCE": effect}
        margin = student_margin(error, both.sum() - rows.sum())
        row["DIFFERENCE_LO"], row["DIFFERENCE_HI"] = effect - margin, effect + margin
    return row | {"P": p_value(evidence)}
