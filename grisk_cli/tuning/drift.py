"""Taking ancestry out of a score that was fitted beside principal components.

Such a fit says nothing of differences between ancestries, and yet its weights add up to some by chance.
"""

from dataclasses import replace

import numpy as np

from grisk_cli.data.copies import allele_frequency, oriented
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.people import Component
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.methods.training import Training
from grisk_cli.population.markers import Multiplier, standard_values
from grisk_cli.runtime.parallel import ordered_map
from grisk_cli.stats.covariates import covariate_basis
from grisk_cli.tuning.summing import is_plain_sum
from grisk_cli.tuning.trials import Trial

_VARIANTS_EACH = 20  # each component costs about one variant's share of the signal


def without_drift(model: Model, training: Training, predicts: bool) -> Model:
    """By the least change to its own weights. A short model that predicts is left as it is."""
    (fileset, trait), components = training.study, [one for one in training.covariates if isinstance(one, Component)]
    if not (components and isinstance(model, WeightModel) and is_plain_sum(model)):
        return model
    if predicts and len(model.variants) < _VARIANTS_EACH * len(components):
        return model
    match, axes = Matcher(fileset).locate(model.variants), covariate_basis(components, trait.known, report=False)[1:]
    found = np.flatnonzero(match.found & is_autosomal(model.variants))
    found, axes, calls = found[np.argsort(match.rows[found])], axes / axes.shape[1], fileset.as_calls()
    rows, multiplier = match.rows[found], Multiplier(calls, trait.known)
    values = standard_values(allele_frequency(calls.count(rows, calls.subsets(trait.known[None]))[:, 0]))
    spread = multiplier.spread(axes)
    parts = ordered_map(
        lambda part: multiplier.there_and_back(calls.read(rows[part]), values[part], spread)[0],
        calls.tasks(len(rows), 8),
    )
    covariances = np.vstack([np.empty((0, len(axes))), *parts])
    change = np.linalg.lstsq(covariances.T, -axes @ Trial.of(model, fileset).scores[trait.known], rcond=1e-6)[0]
    weights = model.weights.copy()
    weights[found] += oriented(values * change[:, None], match.swapped[found])  # centred, so W_MISSING holds
    if predicts or len(found) > len(axes):
        return replace(
            model,
            weights=weights - weights[:, :1],
            missing=None if model.missing is None else model.missing - weights[:, 0],
        )
    return replace(model, weights=np.zeros_like(weights), missing=np.zeros(len(weights)))
