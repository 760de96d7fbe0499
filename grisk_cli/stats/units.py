"""Arithmetic that holds whatever the unit. Squares overflow above 1e154, and vanish below 1e-162."""

import math

import numpy as np


def unit_of(values: np.ndarray) -> float:
    """A power of two near the largest size, so that dividing by it rounds nothing."""
    largest = max(np.fmax.reduce(values, axis=None, initial=0), -np.fmin.reduce(values, axis=None, initial=0))
    return 2.0 ** math.frexp(largest)[1]


def unitless(values: np.ndarray) -> np.ndarray:
    return values / unit_of(values)


def standard_deviation(values: np.ndarray, ddof: int = 0) -> float:
    unit = unit_of(values)
    return float((values / unit).std(ddof=ddof)) * unit
