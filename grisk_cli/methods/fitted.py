"""A model from weights that were fitted on a fileset."""

import numpy as np

from grisk_cli.data.copies import allele_frequency, expectation, oriented, shares_of
from grisk_cli.data.models import WeightModel
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError
from grisk_cli.stats.units import unitless


def fitted_model(variants: Variants, weights: np.ndarray, counts: np.ndarray, additive: bool) -> WeightModel:
    """From weights and counts by copies of the first allele. Variants are ordered by the variance that they add."""
    variants, swapped = variants.in_allele_order()
    weights, counts = oriented(weights, swapped), oriented(counts, swapped)
    weights, shares = weights - weights[:, :1], shares_of(counts)
    if additive:  # exactly so, whatever the rounding
        weights[:, 2] = 2 * weights[:, 1]
    means = expectation(weights, shares)
    variances = expectation(unitless(weights - means[:, None]) ** 2, shares)
    order = np.argsort(-variances, kind="stable")[: np.count_nonzero(variances)]
    if not len(order):
        raise GriskError("no variant varies among these people, so there is nothing to fit")
    return WeightModel(
        variants=variants[order],
        frequency=allele_frequency(counts)[order],
        weights=weights[order],
        missing=means[order],
    )
