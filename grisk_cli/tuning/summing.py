"""Several tables of weights as one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from grisk_cli.data.copies import oriented
from grisk_cli.data.inheritance import by_copies
from grisk_cli.data.models import Model, WeightModel
from grisk_cli.data.people import Trait
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.sums import AlignedWeights
from grisk_cli.methods.fitted import fitted_model
from grisk_cli.stats.units import unitless


def summed_model(fileset: Fileset, trait: Trait, parts: Iterable[tuple[float, AlignedWeights]]) -> WeightModel:
    """Over the variants that matched the fileset, with the frequencies and means of the people whose trait is known."""
    parts = [(factor, terms) for factor, terms in parts if factor]
    rows = np.unique(np.concatenate([terms.rows for _, terms in parts]))
    weights, additive = np.zeros((len(rows), 3)), True
    for factor, terms in parts:
        table = by_copies(terms.weights)
        first, second = np.diff(unitless(table)).T
        additive &= bool(np.allclose(first, second, rtol=1e-9, atol=0))
        weights[np.searchsorted(rows, terms.rows)] += factor * oriented(table, terms.swapped)
    counts = fileset.expected_counts(rows, fileset.subsets(trait.known[None]))[:, 0]
    return replace(fitted_model(fileset.variants[rows], weights, counts, additive), trait=trait.name)


def is_plain_sum(model: Model) -> bool:
    return isinstance(model, WeightModel) and model.ensemble is None
