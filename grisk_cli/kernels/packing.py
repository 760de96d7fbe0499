"""Between packed rows, one byte per call, and bit planes. bits.py describes the packed layout."""

import numpy as np

from grisk_cli.kernels.bits import last_word, load_word
from grisk_cli.kernels.jit import inline, kernel


@kernel
def unpack(block: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(variants, columns) copies of the first allele, 3 where missing."""
    calls = np.empty((len(block), len(columns)), np.uint8)
    for row in range(len(block)):
        for i in range(len(columns)):
            person = np.uint64(columns[i])
            code = block[row, person >> np.uint64(2)] >> (2 * (columns[i] & 3)) & 3
            calls[row, i] = 0b00_01_11_10 >> (2 * code) & 3
    return calls


@kernel
def pack(calls: np.ndarray) -> np.ndarray:
    """The inverse of `unpack`, with zeros as padding."""
    block = np.zeros((len(calls), (calls.shape[1] + 3) // 4), np.uint8)
    for row in range(len(calls)):
        for i in range(calls.shape[1]):
            block[row, i >> 2] |= (0b01_00_10_11 >> (2 * calls[row, i]) & 3) << (2 * (i & 3))
    return block


@inline
def _even_bits(word: np.uint64) -> np.uint32:
    word = (word | word >> np.uint64(1)) & np.uint64(0x3333333333333333)
    word = (word | word >> np.uint64(2)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    word = (word | word >> np.uint64(4)) & np.uint64(0x00FF00FF00FF00FF)
    word = (word | word >> np.uint64(8)) & np.uint64(0x0000FFFF0000FFFF)
    return np.uint32(word | word >> np.uint64(16))


@kernel
def split_planes(block: np.ndarray, mask: np.ndarray, planes: np.ndarray) -> None:
    """Write each code's low and high bit to `planes`, (variants, 2, words) of uint32, a bit per person.

    People outside `mask` get two zeros. Words past the row's end are left as they are.
    """
    whole = block.shape[1] // 8
    for row in range(len(block)):
        start = row * block.shape[1]
        for plane in range(2):
            shift = np.uint64(plane)
            for i in range(whole):
                planes[row, plane, i] = _even_bits(load_word(block, start + 8 * i) >> shift & mask[i])
            if whole < len(mask):
                planes[row, plane, whole] = _even_bits(last_word(block, row) >> shift & mask[whole])
