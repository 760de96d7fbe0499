"""Columns that grow in place as their chunks arrive. Joining the chunks at the end would double the memory."""

import numpy as np
import pyarrow as pa

from grisk_cli.data.texts import text_buffers
from grisk_cli.errors import GriskError


class GrowingArray:
    """Rows of the type and shape of the first."""

    def __init__(self) -> None:
        self._bytes, self._first = bytearray(), np.empty(0)

    def add(self, rows: np.ndarray) -> None:
        if not self._bytes:
            self._first = rows[:0].copy()
        self._bytes += np.ascontiguousarray(rows, self._first.dtype).reshape(-1).view(np.uint8).data

    def whole(self) -> np.ndarray:
        return np.frombuffer(self._bytes, self._first.dtype).reshape(-1, *self._first.shape[1:])


class GrowingText:
    def __init__(self) -> None:
        self._offsets, self._bytes = bytearray(4), bytearray()

    def add(self, strings: pa.Array) -> None:
        offsets, data = text_buffers(strings)
        if len(self._bytes) + int(offsets[-1] - offsets[0]) >= 2**31:
            raise GriskError("the IDs or alleles take more than the limit of 2 GB; split the job by chromosome")
        self._offsets += (offsets[1:] + np.int32(len(self._bytes) - int(offsets[0]))).data
        self._bytes += data[offsets[0] : offsets[-1]].data

    def whole(self) -> pa.Array:
        rows = len(self._offsets) // 4 - 1
        return pa.StringArray.from_buffers(rows, pa.py_buffer(self._offsets), pa.py_buffer(self._bytes))
