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


@inline
def _four_codes(word: np.uint32) -> np.uint8:
    """Four bytes whose low two bits are copies, or 3 for missing, as a byte of a packed row."""
    word &= np.uint32(0x03030303)
    word = np.uint32(word | word >> np.uint32(6))
    copies = np.uint8(word & np.uint32(15) | word >> np.uint32(12) & np.uint32(0xF0))
    return np.uint8(~(copies ^ copies >> np.uint8(1) & np.uint8(0x55)))


@kernel
def _pack(calls: np.ndarray, block: np.ndarray) -> None:
    whole = calls.shape[1] // 4
    for row in range(len(calls)):
        words, packed = calls[row, : 4 * whole].view(np.uint32), block[row]
        for i in range(whole):
            packed[i] = _four_codes(words[i])
        packed[whole:] = 0
        for i in range(4 * whole, calls.shape[1]):
            packed[whole] |= (_four_codes(np.uint32(calls[row, i])) & 3) << (2 * (i & 3))


def pack(calls: np.ndarray, into: np.ndarray | None = None) -> np.ndarray:
    """The inverse of `unpack`, with zeros as padding. Only each call's low two bits count, so -9 too is missing."""
    block = np.empty((len(calls), (calls.shape[1] + 3) // 4), np.uint8) if into is None else into
    _pack(np.ascontiguousarray(calls, np.uint8), block)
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
