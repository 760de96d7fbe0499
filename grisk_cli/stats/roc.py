"""ROC curves and their areas. Higher scores mean higher risk, and ties count half."""

import math
from dataclasses import dataclass

import numpy as np

from grisk_cli.kernels.formulas import normal_neg_log10_p

Z_95 = 1.959963984540054


def _placements(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of the sorted `others` that each score exceeds."""
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))


def _delong_error(of_cases: np.ndarray, of_controls: np.ndarray) -> float:
    if min(len(of_cases), len(of_controls)) < 2:
        return math.nan
    return math.sqrt(of_cases.var(ddof=1) / len(of_cases) + of_controls.var(ddof=1) / len(of_controls))


def auc(scores: np.ndarray, is_case: np.ndarray) -> float:
    return Roc.of(scores, is_case).area()


def null_z(area: float, cases: int, controls: int) -> float:
    """How many of its standard errors under the null an AUC lies above a half."""
    return (area - 0.5) * math.sqrt(12 * cases * controls / (cases + controls))


@dataclass(frozen=True, eq=False)
class Roc:
    """Cases and controls at each distinct score, ascending."""

    scores: np.ndarray
    cases: np.ndarray
    controls: np.ndarray

    @staticmethod
    def of(scores: np.ndarray, is_case: np.ndarray) -> "Roc":
        joined = np.concatenate([np.sort(scores.compress(is_case)), np.sort(scores.compress(~is_case))])
        order = np.argsort(joined, kind="stable")  # a merge of two runs
        ordered = joined[order]
        ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
        cases = np.diff(np.cumsum(order < np.count_nonzero(is_case))[ends], prepend=0)
        return Roc(ordered[ends], cases, np.diff(ends, prepend=-1) - cases)

    def area(self) -> float:
        wins = int(self.cases @ (2 * np.cumsum(self.controls) - self.controls))
        return wins / (2 * int(self.cases.sum()) * int(self.controls.sum()))

    def interval(self) -> tuple[float, float]:
        """DeLong's 95% interval, cut off at 0 and 1."""
        sides = ((self.controls, self.cases), (self.cases, self.controls))
        error = _delong_error(
            *(np.repeat((np.cumsum(others) - others / 2) / others.sum(), own) for others, own in sides)
        )
        low, high = np.clip(self.area() + Z_95 * error * np.array([-1, 1]), 0, 1)
        return float(low), float(high)

    def points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Thresholds, midway between scores and from -inf to inf, with their sensitivity and specificity."""
        thresholds = np.concatenate([[-np.inf], (self.scores[1:] + self.scores[:-1]) / 2, [np.inf]])
        missed, cleared = (np.cumsum(np.append(0, counts)) for counts in (self.cases, self.controls))
        return thresholds, (missed[-1] - missed) / missed[-1], cleared / cleared[-1]

    def best_point(self) -> tuple[float, float, float]:
        """The lowest threshold between two scores that maximises sensitivity + specificity."""
        if len(self.scores) < 2:
            return math.nan, math.nan, math.nan
        best = 1 + int(np.cumsum(self.controls * self.cases.sum() - self.cases * self.controls.sum())[:-1].argmax())
        sensitivity, specificity = (
            self.cases[best:].sum() / self.cases.sum(),
            self.controls[:best].sum() / self.controls.sum(),
        )
        return float(self.scores[best - 1] + self.scores[best]) / 2, float(sensitivity), float(specificity)


def paired_difference(scores: np.ndarray, baseline: np.ndarray, is_case: np.ndarray) -> tuple[float, float]:
    """The difference of two AUCs on the same people, and DeLong's standard error."""
    of_cases, of_controls = (
        _placements(scores[side], np.sort(scores[~side])) - _placements(baseline[side], np.sort(baseline[~side]))
        for side in (is_case, ~is_case)
    )
    return auc(scores, is_case) - auc(baseline, is_case), _delong_error(of_cases, of_controls)


def paired_test(scores: np.ndarray, baseline: np.ndarray, is_case: np.ndarray) -> tuple[float, float]:
    """That difference, and -log10 of its P."""
    difference, error = paired_difference(scores, baseline, is_case)
    return difference, normal_neg_log10_p(difference / error) if error else 0.0 if difference == 0 else math.nan
