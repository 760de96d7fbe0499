"""Statistics of count tables, shaped (variants, 2, 3): cases then controls, by copies of an allele."""

import math

import numpy as np

from grisk_cli.kernels import formulas
from grisk_cli.kernels.jit import inline, kernel

_normal_neg_log10_p = inline(formulas.normal_neg_log10_p)
_scaled_cells = inline(formulas.scaled_cells)
Triple = tuple[float, float, float]


@kernel
def wald_neg_log10_p(z: np.ndarray) -> np.ndarray:
    result = np.empty(len(z))
    for i in range(len(z)):
        result[i] = _normal_neg_log10_p(z[i])
    return result


@inline
def _is_separated(cases: Triple, controls: Triple) -> bool:
    """Whether no case has more copies than any control, or none has fewer."""
    case_above = cases[2] * (controls[0] + controls[1]) + cases[1] * controls[0]
    case_below = cases[0] * (controls[1] + controls[2]) + cases[1] * controls[2]
    return case_above == 0 or case_below == 0


@kernel
def separated(counts: np.ndarray) -> np.ndarray:
    result = np.empty(len(counts), np.bool_)
    for i in range(len(counts)):
        result[i] = _is_separated(_cells(counts, i, 0), _cells(counts, i, 1))
    return result


@inline
def _cells(counts: np.ndarray, i: int, group: int) -> Triple:
    return float(counts[i, group, 0]), float(counts[i, group, 1]), float(counts[i, group, 2])


@inline
def _newton(cases: Triple, controls: Triple, firth: bool) -> Triple:
    """Intercept at one copy, slope and its standard error.

    Firth's fit adds half of each cell's leverage to both classes. The information's determinant and the
    leverages are written as sums of positive terms, so nothing cancels for rare variants.
    """
    n0, n1, n2 = cases[0] + controls[0], cases[1] + controls[1], cases[2] + controls[2]
    intercept, slope = math.log((cases[0] + cases[1] + cases[2]) / (controls[0] + controls[1] + controls[2])), 0.0
    for _ in range(500):
        odds, ratio = math.exp(intercept), math.exp(slope)
        p0, p1, p2 = odds / (ratio + odds), odds / (1 + odds), odds * ratio / (1 + odds * ratio)
        v0, v1, v2 = p0 * (1 - p0), p1 * (1 - p1), p2 * (1 - p2)
        w0, w1, w2 = n0 * v0, n1 * v1, n2 * v2
        determinant = w0 * w1 + w1 * w2 + 4 * w0 * w2
        variance = (w0 + w1 + w2) / determinant
        r0, r1, r2 = cases[0] - n0 * p0, cases[1] - n1 * p1, cases[2] - n2 * p2
        if firth:
            h0, h1, h2 = (
                w0 * (w1 + 4 * w2) / determinant,
                w1 * (w0 + w2) / determinant,
                w2 * (w1 + 4 * w0) / determinant,
            )
            r0, r1, r2 = r0 + h0 * (0.5 - p0), r1 + h1 * (0.5 - p1), r2 + h2 * (0.5 - p2)
            w0, w1, w2 = w0 + h0 * v0, w1 + h1 * v1, w2 + h2 * v2
            determinant = w0 * w1 + w1 * w2 + 4 * w0 * w2
        step_intercept = (r1 * (w0 + w2) + 2 * (r0 * w2 + r2 * w0)) / determinant
        step_slope = (r2 * (2 * w0 + w1) - r0 * (2 * w2 + w1) + r1 * (w0 - w2)) / determinant
        size = abs(step_intercept) + abs(step_slope)
        damping = 1.0 if size < 1.5 else 1.5 / size
        intercept, slope = intercept + damping * step_intercept, slope + damping * step_slope
        if size < 1e-8:
            return intercept, slope, math.sqrt(variance)
    return np.nan, np.nan, np.nan


@kernel
def fit_additive(counts: np.ndarray) -> np.ndarray:
    """Logistic regression on copies: rows of intercept (at one copy), slope and standard error.

    Separated tables get Firth's fit. A table with one genotype or one class gets NaN.
    """
    fits = np.full((3, len(counts)), np.nan)
    for i in range(len(counts)):
        cases, controls = _cells(counts, i, 0), _cells(counts, i, 1)
        seen = int(cases[0] + controls[0] > 0) + int(cases[1] + controls[1] > 0) + int(cases[2] + controls[2] > 0)
        if seen > 1 and max(cases) > 0 and max(controls) > 0:
            fits[0, i], fits[1, i], fits[2, i] = _newton(cases, controls, _is_separated(cases, controls))
    return fits


@kernel
def fill_empty_cells(counts: np.ndarray) -> np.ndarray:
    """Tables of any width after the empty-cell rule."""
    filled = np.empty(counts.shape)
    for i in range(len(counts)):
        cases = controls = 0.0
        for level in range(counts.shape[2]):
            cases += counts[i, 0, level]
            controls += counts[i, 1, level]
        scale = 2 * min(cases, controls)
        for level in range(counts.shape[2]):
            case, control = _scaled_cells(counts[i, 0, level], counts[i, 1, level], cases, controls)
            filled[i, 0, level], filled[i, 1, level] = case / scale, control / scale
    return filled


@kernel
def log_factorials(most: int) -> np.ndarray:
    table = np.empty(most + 1)
    for n in range(most + 1):
        table[n] = math.lgamma(n + 1.0)
    return table


@inline
def _x_log_x(count: int) -> float:
    return count * math.log(count) if count else 0.0


@kernel
def genotypic_tests(counts: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    """Rows of -log10 P of the likelihood-ratio test, and the Dirichlet(1, 1, 1) log10 Bayes factor."""
    tests = np.empty((2, len(counts)))
    for i in range(len(counts)):
        cases = controls = seen = 0
        half_deviance, log_factor = 0.0, math.log(2)
        for copies in range(3):
            case, control = counts[i, 0, copies], counts[i, 1, copies]
            cases, controls, seen = cases + case, controls + control, seen + (case + control > 0)
            half_deviance += _x_log_x(case) + _x_log_x(control) - _x_log_x(case + control)
            log_factor += log_factorial[case] + log_factorial[control] - log_factorial[case + control]
        half_deviance = max(half_deviance + _x_log_x(cases + controls) - _x_log_x(cases) - _x_log_x(controls), 0.0)
        log_factor += log_factorial[cases + controls + 2] - log_factorial[cases + 2] - log_factorial[controls + 2]
        tests[0, i] = half_deviance / math.log(10) if seen == 3 else _normal_neg_log10_p(math.sqrt(2 * half_deviance))
        tests[1, i] = log_factor / math.log(10)
    return tests


@inline
def _hardy_weinberg_term(hets: int, rare: int, people: int, log_factorial: np.ndarray) -> float:
    homozygous = (rare - hets) // 2
    others = people - hets - homozygous
    return hets * math.log(2) - log_factorial[hets] - log_factorial[homozygous] - log_factorial[others]


@kernel
def hardy_weinberg_p(counts: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    """The exact test of (variants, 3) counts: the chance of a heterozygote count no likelier than the one seen.

    Terms fall away from the mode, so each side's sum ends once they cannot matter.
    """
    result = np.ones(len(counts))
    for i in range(len(counts)):
        people = counts[i, 0] + counts[i, 1] + counts[i, 2]
        rare = counts[i, 1] + 2 * min(counts[i, 0], counts[i, 2])
        if rare == 0:
            continue
        middle = rare * (2 * people - rare) // (2 * people)
        middle += (rare - middle) & 1
        peak = _hardy_weinberg_term(middle, rare, people, log_factorial)
        seen = math.exp(_hardy_weinberg_term(counts[i, 1], rare, people, log_factorial) - peak) * (1 + 1e-8)
        total, tail = 1.0, 1.0 if seen >= 1 else 0.0
        for step in (-2, 2):
            hets, term = middle, 1.0
            while 0 <= hets + step <= rare and term > max(1e-12 * min(seen, 1.0), 1e-305):
                homozygous = (rare - hets) // 2
                others = people - hets - homozygous
                if step > 0:
                    term *= 4.0 * homozygous * others / ((hets + 2.0) * (hets + 1.0))
                else:
                    term *= hets * (hets - 1.0) / (4.0 * (homozygous + 1.0) * (others + 1.0))
                hets += step
                total += term
                tail += term if term <= seen else 0.0
        result[i] = tail / total
    return result
