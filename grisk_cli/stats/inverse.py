"""Inverting positive definite matrices in single precision, on any number of threads."""

import numpy as np

from grisk_cli.kernels.cholesky import inverse_factor


def _whitener(matrix: np.ndarray, result: np.ndarray) -> None:
    """Fill the lower triangle with the inverse of Cholesky's factor."""
    if len(matrix) <= 128:
        result[:] = inverse_factor(np.ascontiguousarray(matrix))
        return
    half = (len(matrix) + 16) // 32 * 16
    first, second = result[:half, :half], result[half:, half:]
    _whitener(matrix[:half, :half], first)
    corner = matrix[half:, :half] @ first.T
    _whitener(matrix[half:, half:] - corner @ corner.T, second)
    np.matmul(second, -(corner @ first), out=result[half:, :half])


def inverse(matrix: np.ndarray) -> np.ndarray:
    """By halves, so that the work is in matrix products. numpy's own would use doubles, and SciPy's holds the GIL."""
    _whitener(matrix, whitener := np.zeros_like(matrix))
    return whitener.T @ whitener
