"""The lasso, with unpenalised covariates and its penalty chosen by cross-validation.

scikit-learn's logistic lasso penalises every column. So each Newton step is solved as a weighted linear lasso,
by its coordinate descent, after the covariates have been projected out.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from grisk_cli.association.regression import deviance, fit_trait, sigmoid
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.parallel import ordered_map

_RATIO, _PENALTIES, _PATIENCE = 0.87, 50, 3


class LassoPath:
    """One sample's solution, moved from penalty to penalty. `design` is (columns, people), standardised."""

    def __init__(
        self, design: np.ndarray, basis: np.ndarray, outcome: np.ndarray, binary: bool, training: np.ndarray
    ) -> None:
        self._design, self._basis, self._outcome, self._binary, self._training = (
            design,
            basis,
            outcome,
            binary,
            training,
        )
        self._share = training / training.sum()
        self.coefficients = np.zeros(len(design))
        self._linear = np.full(len(outcome), fit_trait(basis[:1, training], outcome[training], binary).coefficients[0])
        self._solve(np.empty(0, int), 0)

    def _fitted(self) -> np.ndarray:
        return sigmoid(self._linear) if self._binary else self._linear

    def gradient(self) -> np.ndarray:
        return np.abs(self._design @ ((self._outcome - self._fitted()) * self._share).astype(self._design.dtype))

    def _solve(self, columns: np.ndarray, penalty: float) -> None:
        design = self._design[columns].astype(float)
        for _ in range(25 if self._binary else 1):
            fitted = self._fitted()
            weight = np.maximum(fitted * (1 - fitted), 1e-4) if self._binary else np.ones(len(fitted))
            root, target = np.sqrt(weight * self._share * len(fitted)), self._linear + (self._outcome - fitted) / weight
            inverse = np.linalg.pinv(self._basis * root)
            if len(columns):
                x, y = (rows * root - (rows * root) @ inverse @ (self._basis * root) for rows in (design, target))
                start = self.coefficients[columns]
                self.coefficients[columns] = lasso_path(
                    x.T, y, alphas=[penalty], coef_init=start, precompute=False, tol=1e-6
                )[1][:, 0]
            genetic = self.coefficients[columns] @ design
            before, self._linear = self._linear, genetic + ((target - genetic) * root) @ inverse @ self._basis
            if (weight * self._share) @ (self._linear - before) ** 2 < 1e-6:
                return

    def move_to(self, penalty: float) -> float:
        """Solve on the columns that break the optimality condition, until none does. Returns the held-out loss."""
        working = self.coefficients != 0
        while True:
            working |= self.gradient() > penalty
            self._solve(np.flatnonzero(working), penalty)
            if not (~working & (self.gradient() > penalty * 1.001)).any():
                break
        linear, outcome = self._linear[~self._training], self._outcome[~self._training]
        return deviance(linear, outcome) if self._binary else float(((outcome - linear) ** 2).sum())


def fit_lasso(
    design: np.ndarray, basis: np.ndarray, outcome: np.ndarray, binary: bool, held_sets: np.ndarray
) -> tuple[np.ndarray, float]:
    """The coefficients, and the penalty with the least held-out loss."""
    paths = [LassoPath(design, basis, outcome, binary, ~held) for held in (np.zeros(len(outcome), bool), *held_sets)]
    penalties = float(paths[0].gradient().max()) * _RATIO ** np.arange(1, _PENALTIES)
    losses, solutions = [], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the Newton steps go on from where it stopped
        for penalty in penalties:
            losses.append(sum(ordered_map(lambda path, penalty=penalty: path.move_to(penalty), paths)))  # type: ignore[misc]
            solutions.append(paths[0].coefficients.copy())
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
    best = int(np.argmin(losses))
    if not solutions[best].any():
        raise GriskError("the lasso keeps no variant: none adds to the covariates")
    return solutions[best], float(penalties[best])
