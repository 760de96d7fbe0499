"""The lasso, with unpenalised covariates and its penalty chosen by cross-validation.

scikit-learn's logistic lasso penalises every column. So the covariates are eliminated from each Newton step,
and its coordinate descent solves what is left, with the curvature's Cholesky factor as the design.
"""

import itertools
import logging
import warnings
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from grisk_cli.errors import GriskError
from grisk_cli.runtime.parallel import ordered_map, spans
from grisk_cli.stats.regression import deviance, fit_trait, sigmoid

log = logging.getLogger(__name__)

_CLEAR_GAIN = 6  # in held-out deviance
_RATIO, _PENALTIES, _PATIENCE = 0.87, 50, 3


class LassoPath:
    """One sample's solution, moved from penalty to penalty. `design` is (columns, people), standardised."""

    def __init__(
        self,
        design: np.ndarray,
        basis: np.ndarray,
        outcome: np.ndarray,
        binary: bool,
        training: np.ndarray,
        offered: np.ndarray | bool = True,
    ) -> None:
        self._design, self._basis, self._outcome, self._binary, self._training = (
            design,
            basis,
            outcome,
            binary,
            training,
        )
        self._share, self._offered = training / training.sum(), offered
        self.coefficients = np.zeros(len(design))
        self._linear = np.full(len(outcome), fit_trait(basis[:1, training], outcome[training], binary).coefficients[0])
        self._solve(np.empty(0, int), 0)

    def _fitted(self) -> np.ndarray:
        return sigmoid(self._linear) if self._binary else self._linear

    def gradient(self) -> np.ndarray:
        return self._offered * np.abs(
            self._design @ ((self._outcome - self._fitted()) * self._share).astype(self._design.dtype)
        )

    def _parts(self, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """These columns a few people at a time, so that no fold holds a copy of them."""
        return ((part, self._design[columns, part]) for part in spans(len(self._outcome), 2048))

    def _curvature(self, columns: np.ndarray) -> np.ndarray:
        """Of the covariates and then these columns."""
        fitted = self._fitted()
        root = np.sqrt(self._share * (np.maximum(fitted * (1 - fitted), 1e-4) if self._binary else 1))
        total = np.zeros((len(self._basis) + len(columns),) * 2)
        for part, design in self._parts(columns):
            rows = np.vstack([self._basis[:, part], design]) * root[part]
            total += rows @ rows.T
        return total

    def _solve(self, columns: np.ndarray, penalty: float) -> None:
        """Newton steps, with the curvature renewed only after a long one."""
        free, moved = len(self._basis), np.inf
        for _ in range(50):
            if moved > 1e-2:
                curvature = self._curvature(columns)
                inverse, cross = np.linalg.pinv(curvature[:free, :free], hermitian=True), curvature[free:, :free]
                root = np.linalg.cholesky(
                    curvature[free:, free:] - cross @ inverse @ cross.T + 1e-7 * np.eye(len(columns))
                )
            residual = (self._outcome - self._fitted()) * self._share
            own, step = self._basis @ residual, np.zeros(len(columns))
            if len(columns):
                gradient = sum(design @ residual[part] for part, design in self._parts(columns)) - cross @ inverse @ own
                start = self.coefficients[columns]
                target = root.T @ start + solve_triangular(root, gradient, lower=True)
                solved = lasso_path(
                    root.T, target, alphas=[penalty / len(columns)], coef_init=start.copy(), precompute=False, tol=1e-7
                )
                step = solved[1][:, 0] - start
                self.coefficients[columns] = solved[1][:, 0]
            change = np.concatenate([step @ design for _, design in self._parts(columns)])
            change += inverse @ (own - step @ cross) @ self._basis
            self._linear = self._linear + change
            if (moved := self._share @ change**2) < 1e-7:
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
    design: np.ndarray, basis: np.ndarray, outcome: np.ndarray, binary: bool, held_sets: np.ndarray, offered: np.ndarray
) -> tuple[np.ndarray, float]:
    """The coefficients, and the penalty with the least held-out loss.

    `offered` marks the columns that everyone's fit, and then each fold's, may use. One row serves them all.
    """
    samples = zip((np.zeros(len(outcome), bool), *held_sets), itertools.cycle(offered), strict=False)
    paths = [LassoPath(design, basis, outcome, binary, ~held, columns) for held, columns in samples]
    penalties = float(paths[0].gradient().max()) * _RATIO ** np.arange(1, _PENALTIES)
    losses, solutions, without = [], [], sum(path.move_to(np.inf) for path in paths)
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
    gain = (without - losses[best]) * (1 if binary else len(outcome) / without)
    if gain < _CLEAR_GAIN:  # a model needs one variant
        log.warning("the lasso does no better on held-out people than no variant would, so it keeps only the first")
        first = next(one for one in solutions if one.any())
        return first * (np.arange(len(first)) == np.abs(first).argmax()), float(penalties[0])
    return solutions[best], float(penalties[best])
