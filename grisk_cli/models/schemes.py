"""Weighting schemes that need only the statistics table. Each maps variants to (variants, 3) weights."""

from collections.abc import Callable

import numpy as np

from grisk_cli.errors import GriskError
from grisk_cli.genotypes.variants import HAPLOID
from grisk_cli.tables.statistics import Statistics

COPIES = np.arange(3.0)


def _per_call(statistics: Statistics) -> np.ndarray:
    """What the three calls count: 0, 1, 2, or half that on Y and MT."""
    return np.where(statistics.variants.on(*HAPLOID)[:, None], COPIES / 2, COPIES)


def count(statistics: Statistics) -> np.ndarray:
    calls = _per_call(statistics)
    return np.where(statistics.columns["BETA"][:, None] >= 0, calls, calls[:, ::-1])


def additive(statistics: Statistics) -> np.ndarray:
    return statistics.columns["BETA"][:, None] * _per_call(statistics)


def or_additive(statistics: Statistics, weights: np.ndarray) -> np.ndarray:
    """Additive weights for the odd variant that has no others, such as one on X."""
    return np.where(np.isfinite(weights).all(axis=1, keepdims=True), weights, additive(statistics))


def genotypic(statistics: Statistics) -> np.ndarray:
    if not {"BETA_HET", "BETA_HOM"} <= set(statistics.columns):
        raise GriskError(
            "--scheme genotypic needs the columns BETA_HET and BETA_HOM; "
            "run grisk assoc --genotypic, or use --scheme additive"
        )
    columns = statistics.columns
    return or_additive(
        statistics, np.column_stack([np.zeros(len(statistics)), columns["BETA_HET"], columns["BETA_HOM"]])
    )


def required_counts(statistics: Statistics, method: str) -> np.ndarray:
    if not statistics.has_counts:
        raise GriskError(
            f"{method} needs genotype counts, "
            "which only grisk assoc on a case-control trait without covariates writes; "
            "run that, or use grisk weights --scheme additive"
        )
    return statistics.counts


def carrier_tables(counts: np.ndarray, least: int) -> np.ndarray:
    """(variants, 2, 2) counts of the people with fewer than `least` copies of A1, and of the others."""
    return np.stack([counts[..., :least].sum(axis=2), counts[..., least:].sum(axis=2)], axis=2)


def _carrier_weights(counts: np.ndarray, least: int) -> np.ndarray:
    from grisk_cli.association.counts import genotypic_effects

    return genotypic_effects(carrier_tables(counts, least))[:, 1:] * (least <= COPIES)


def _of_risk_allele(statistics: Statistics, name: str, least: int) -> np.ndarray:
    """The log odds ratio of `least` or more risk alleles. Where A2 is the risk allele, its carriers get it."""
    counts = required_counts(statistics, f"--scheme {name}")
    of_a2 = _carrier_weights(np.ascontiguousarray(counts[..., ::-1]), least)[:, ::-1]
    return or_additive(
        statistics, np.where(statistics.columns["BETA"][:, None] >= 0, _carrier_weights(counts, least), of_a2)
    )


def dominant(statistics: Statistics) -> np.ndarray:
    return _of_risk_allele(statistics, "dominant", 1)


def recessive(statistics: Statistics) -> np.ndarray:
    return _of_risk_allele(statistics, "recessive", 2)


def _log_likelihood(counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Of (variants, 2, cells) counts, given each cell's chance of being a case."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(counts > 0, counts * np.log(np.stack([chances, 1 - chances], axis=1)), 0).sum(axis=(1, 2))


def best(statistics: Statistics) -> np.ndarray:
    from grisk_cli.association.regression import sigmoid
    from grisk_cli.kernels.count_fits import fit_additive

    counts = required_counts(statistics, "--scheme best")
    intercept, slope, _ = fit_additive(counts)
    likelihoods = [
        _log_likelihood(counts, sigmoid(intercept[:, None] + slope[:, None] * (COPIES - 1))) + 1e-9
    ]  # wins ties
    for least in (1, 2):
        table = np.where(
            statistics.columns["BETA"][:, None, None] >= 0,
            carrier_tables(counts, least),
            carrier_tables(counts, 3 - least),
        )
        likelihoods.append(_log_likelihood(table, table[:, 0] / np.maximum(table.sum(axis=1), 1)))
    options = np.array([additive(statistics), dominant(statistics), recessive(statistics)])
    return options[np.argmax(likelihoods, axis=0), np.arange(len(statistics))]


SCHEMES: dict[str, Callable[[Statistics], np.ndarray]] = {
    "count": count,
    "additive": additive,
    "genotypic": genotypic,
    "dominant": dominant,
    "recessive": recessive,
    "best": best,
}
