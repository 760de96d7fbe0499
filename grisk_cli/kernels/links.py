"""Marginal likelihoods of links in a network, with a uniform Dirichlet prior on every distribution."""

import numpy as np

from grisk_cli.kernels.jit import inline, kernel

ALONE, GIVEN_TRAIT, GIVEN_OTHER, GIVEN_BOTH = range(4)


@inline
def _normaliser(total: int, levels: int, log_factorial: np.ndarray) -> float:
    return log_factorial[levels - 1] - log_factorial[total + levels - 1]


@kernel
def log_marginals(tables: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    """A node under each set of parents, (pairs, 4), from (pairs, class, its levels, another's levels) counts."""
    pairs, _, levels, others = tables.shape
    result = np.zeros((pairs, 4))
    for i in range(pairs):
        alone = given_trait = given_other = given_both = 0.0
        all_cases = all_controls = 0
        for other in range(others):
            cases = controls = 0
            for level in range(levels):
                case, control = tables[i, 0, level, other], tables[i, 1, level, other]
                cases, controls = cases + case, controls + control
                given_both += log_factorial[case] + log_factorial[control]
                given_other += log_factorial[case + control]
            given_both += _normaliser(cases, levels, log_factorial) + _normaliser(controls, levels, log_factorial)
            given_other += _normaliser(cases + controls, levels, log_factorial)
            all_cases, all_controls = all_cases + cases, all_controls + controls
        for level in range(levels):
            cases = controls = 0
            for other in range(others):
                cases, controls = cases + tables[i, 0, level, other], controls + tables[i, 1, level, other]
            given_trait += log_factorial[cases] + log_factorial[controls]
            alone += log_factorial[cases + controls]
        result[i, ALONE] = alone + _normaliser(all_cases + all_controls, levels, log_factorial)
        result[i, GIVEN_TRAIT] = (
            given_trait
            + _normaliser(all_cases, levels, log_factorial)
            + _normaliser(all_controls, levels, log_factorial)
        )
        result[i, GIVEN_OTHER], result[i, GIVEN_BOTH] = given_other, given_both
    return result
