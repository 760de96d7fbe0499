"""Arrow string columns: masks, look-ups and repeats."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def is_among(texts: pa.Array, values: Any) -> np.ndarray:
    return as_mask(pc.is_in(texts, pa.array(values, pa.string())))


def repeated(text: str, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.string()), count)


def text_buffers(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """An Arrow string array's offsets, one more than its rows, and the bytes that they point into."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32)[strings.offset : strings.offset + len(strings) + 1]
    return bounds, np.frombuffer(data or b"", np.uint8)


def index_in(keys: pa.Array, among: pa.Array) -> np.ndarray:
    """Each key's first row in `among`, or -1."""
    return pc.index_in(keys, among).fill_null(-1).to_numpy()


def repeats(keys: pa.Array) -> np.ndarray:
    """The rows whose key an earlier row has."""
    codes = keys.dictionary_encode().indices.to_numpy()  # numbered in order of first appearance
    return 1 + np.flatnonzero(codes[1:] <= np.maximum.accumulate(codes)[:-1])


def first_repeat(keys: pa.Array) -> int | None:
    rows = repeats(keys)
    return int(rows[0]) if len(rows) else None


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(texts, pattern))


def read_only(array: np.ndarray) -> np.ndarray:
    """Read-only, like Arrow's own buffers, so that the kernel is compiled once."""
    view = array.view()
    view.flags.writeable = False
    return view


def kernel_text(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    offsets, data = text_buffers(strings)
    return read_only(offsets), read_only(data)


def has_sign(texts: pa.Array, sign: str) -> bool:
    """Whether any of them holds this character; far quicker than asking which."""
    offsets, data = text_buffers(texts)
    return bool((data[offsets[0] : offsets[-1]] == ord(sign)).any())
