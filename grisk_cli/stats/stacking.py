"""The weighted sum of several scores that best predicts a trait.

The fit is by penalised least squares on what the covariates leave. For cases and controls that gives nearly the
logistic fit's proportions, and the scale is set afterwards by a calibration.
"""

from collections.abc import Sequence

import numpy as np

from grisk_cli.data.people import Trait, Variable
from grisk_cli.stats.covariates import covariate_basis, unexplained
from grisk_cli.stats.units import standard_deviation

_RIDGE = 0.05  # of a standardised score's variance: scores that nearly repeat each other then share their weight


class Stacking:
    """(scores, people) values and a trait, less the covariates and standardised. Fits take a mask of people."""

    def __init__(self, scores: np.ndarray, trait: Trait, covariates: Sequence[Variable]) -> None:
        basis = covariate_basis(covariates, trait.known, report=False)
        self.scores, self._spreads = np.zeros(scores.shape), np.full(len(scores), np.inf)
        for number, own in enumerate(scores[:, trait.known]):
            rest, share = unexplained(own, basis)
            if share > 1e-8:
                self.scores[number, trait.known], self._spreads[number] = rest, standard_deviation(own) * share**0.5
        self.outcome = np.zeros(len(trait.values))
        self.outcome[trait.known] = unexplained(trait.values[trait.known], basis)[0]

    def correlations(self, people: np.ndarray) -> np.ndarray:
        scores = self.scores[:, people]
        return scores @ self.outcome[people] / np.sqrt(np.maximum((scores**2).sum(axis=1), 1e-30) * people.sum())

    def fit(
        self, people: np.ndarray, offered: Sequence[int], signs: np.ndarray | float = 1.0, lasso: float = 0.0
    ) -> np.ndarray:
        """Coefficients of the standardised scores, each 0 or of its given sign. `lasso` is in correlations."""
        from scipy.linalg import solve_triangular
        from scipy.optimize import nnls

        turns = np.broadcast_to(signs, len(self.scores))[offered]
        scores, count = self.scores[offered][:, people] * turns[:, None], people.sum()
        root = np.linalg.cholesky(scores @ scores.T / count + _RIDGE * np.eye(len(scores)))
        coefficients = np.zeros(len(self.scores))
        target = solve_triangular(root, scores @ self.outcome[people] / count - lasso, lower=True)
        coefficients[offered] = turns * nnls(root.T, target, maxiter=100 * len(scores))[0]
        return coefficients

    def per_unit(self, coefficients: np.ndarray) -> np.ndarray:
        """For the scores as they were given."""
        return coefficients / self._spreads
