"""From chosen variants and their weights to a model."""

import numpy as np

from grisk_cli.data.copies import mean_weight
from grisk_cli.data.models import WeightModel
from grisk_cli.methods.selection import Selection


def weight_model(selection: Selection, weights: np.ndarray, method: str) -> WeightModel:
    """With W_MISSING as each weight's mean in the training data."""
    statistics = selection.statistics
    counts = (
        np.where(statistics.rounded[:, None], np.nan, statistics.counts.sum(axis=1)) if statistics.has_counts else None
    )
    return WeightModel(
        variants=statistics.variants,
        frequency=statistics.columns["A1_FREQ"],
        weights=weights,
        missing=mean_weight(weights, selection.frequency, counts),
        trait=statistics.trait,
        trained_on=statistics.trained_on,
        origin=statistics.origin,
        about=selection.about
        | {"method": method}
        | ({"covariates": statistics.covariates} if statistics.covariates else {}),
    )
