"""From packed rows to floats, for matrix products."""

import numpy as np

from grisk_cli.kernels.jit import bare_kernel


@bare_kernel
def decode(block: np.ndarray, values: np.ndarray, decoded: np.ndarray) -> None:
    """Set `decoded`, (variants, 4, bytes), from `values` for 0, 1 and 2 copies; 0 if missing.

    Person 4i + k is at [k, i], so that the loop vectorises.
    """
    for row in range(len(block)):
        none, one, two = values[row, 0], values[row, 1], values[row, 2]
        for k in range(4):
            low, high = np.uint8(1 << 2 * k), np.uint8(2 << 2 * k)
            for i in range(block.shape[1]):
                byte = block[row, i]
                decoded[row, k, i] = (
                    (none if byte & low else one) if byte & high else (np.float32(0) if byte & low else two)
                )
