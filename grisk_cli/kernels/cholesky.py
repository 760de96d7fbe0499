"""The small pieces of a Cholesky factorisation, which through numpy would spend most of their time holding the GIL."""

import numpy as np

from grisk_cli.kernels.jit import summing_kernel


@summing_kernel
def inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """Lower triangular W with W'W the inverse. Each row is one variable, less what the earlier ones explain, scaled."""
    result = np.zeros_like(matrix)
    for row in range(len(matrix)):
        variance, own = matrix[row, row], result[row]
        for earlier in range(row):
            shared, theirs, covariances = np.float32(0), result[earlier], matrix[row]
            for i in range(earlier + 1):
                shared += theirs[i] * covariances[i]
            for i in range(earlier + 1):
                own[i] -= shared * theirs[i]
            variance -= shared * shared
        own[row], scale = 1, np.float32(1) / np.sqrt(variance)
        for i in range(row + 1):
            own[i] *= scale
    return result
