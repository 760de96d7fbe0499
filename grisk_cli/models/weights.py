"""From statistics to a table of weights, by any scheme that takes each variant's own effect."""

import numpy as np

from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.models.bayes import fit_mixture
from grisk_cli.models.schemes import SCHEMES
from grisk_cli.models.selection import Choice, Selection, select
from grisk_cli.tables.model_types import WeightModel, hardy_weinberg_mean
from grisk_cli.tables.statistics import Statistics


def make_weights(
    statistics: Statistics, choice: Choice, scheme: str = "additive", fileset: Fileset | None = None
) -> WeightModel:
    """`fileset` is for clumping by r2."""
    if scheme != "bayes":
        choice.require_size()
    weigh = fit_mixture(statistics).weights if scheme == "bayes" else SCHEMES[scheme]
    weigh(statistics[:1])  # a table that lacks the scheme's columns stops before any clumping
    selection = select(statistics, choice, fileset)
    return weight_model(selection, weigh(selection.statistics), scheme)


def weight_model(selection: Selection, weights: np.ndarray, method: str) -> WeightModel:
    """With W_MISSING as each weight's mean in the training data: from the counts, or else from the frequency."""
    statistics = selection.statistics
    frequency = statistics.columns["A1_FREQ"]
    missing = hardy_weinberg_mean(weights, selection.frequency)
    if statistics.has_counts:
        pooled = statistics.counts.sum(axis=1)
        with np.errstate(invalid="ignore"):
            observed = (pooled * weights).sum(axis=1) / pooled.sum(axis=1)
        missing = np.where(np.isnan(observed), missing, observed)
    about = {**selection.about, "method": method}
    return WeightModel(variants=statistics.variants, frequency=frequency, weights=weights, missing=missing, about=about)
