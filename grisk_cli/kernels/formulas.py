"""Scalar formulas that both kernels and plain Python use. Importing this does not load Numba."""

import math

MEDIAN_CHI_SQUARE = 0.454936423119572


def normal_neg_log10_p(z: float) -> float:
    """-log10 of the two-sided normal P, also where P itself would underflow."""
    z = abs(z)
    if z < 37:
        return 0.0 - math.log10(math.erfc(z / math.sqrt(2)))
    series = 1 - 1 / z**2 + 3 / z**4
    return (z * z / 2 + math.log(z * math.sqrt(math.pi / 2) / series)) / math.log(10)


def scaled_cells(cases: float, controls: float, all_cases: float, all_controls: float) -> tuple[float, float]:
    """A genotype's or group's two cells after the empty-cell rule, times twice the smaller class.

    Where either cell is empty, each gains 0.5 x its class size / the smaller class size. The factor
    keeps whole counts whole, so that equal ratios compare equal.
    """
    scale = 2 * min(all_cases, all_controls)
    empty = 1.0 if cases * controls == 0 else 0.0
    return scale * cases + empty * all_cases, scale * controls + empty * all_controls
