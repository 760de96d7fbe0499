"""Bytes in and out. A table written to a stream ends in mid-row until it is whole."""

import contextlib
import io
import os
import re
import select
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from grisk_cli.errors import GriskError
from grisk_cli.runtime.files import STANDARD, Path, create, display_name, file_errors, is_stream

# By a file's first three bytes.
_CODECS = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f": "zstd"}
_ZIP = b"PK\x03"
_BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


@contextlib.contextmanager
def reading_errors(name: str) -> Iterator[None]:
    with file_errors(name):
        try:
            yield
        except (OSError, EOFError, zlib.error) as error:
            if getattr(error, "errno", None):
                raise
            raise GriskError(
                f"{name}: the compressed data are cut off or damaged ({error}); copy or download it again"
            ) from None
        except UnicodeDecodeError:
            raise GriskError(f"{name} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as CSV UTF-8)") from None


class _WholeBgzf(io.RawIOBase):
    """bgzip's blocks are each a whole gzip file, so only its empty last block shows that none was lost."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._tail = stream, b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._tail = (self._tail + data[-len(_BGZF_END) :])[-len(_BGZF_END) :]
        if size and not data and self._tail != _BGZF_END:
            raise EOFError("bgzip's last block is missing")
        return data

    def close(self) -> None:
        self._stream.close()


def open_input(path: Path) -> Any:
    """A binary stream, decompressed if need be. The caller closes it."""
    with reading_errors(name := display_name(path)):
        stream: Any = open(sys.stdin.fileno() if path == STANDARD else path, "rb", closefd=path != STANDARD)  # noqa: SIM115
        start = stream.peek(16)
        if start.startswith(_ZIP):
            from grisk_cli.formats.text.archives import only_member

            return only_member(stream, name)
        if codec := _CODECS.get(start[:3]):
            source = pa.PythonFile(_WholeBgzf(stream) if _BGZF_START.match(start) else stream, "r")
            return io.BufferedReader(pa.CompressedInputStream(source, codec))
        return stream


def write_text(path: Path, blocks: Iterable[bytes]) -> None:
    """Write the blocks of a tab-separated table."""
    with create(path) as file:
        if os.fspath(path).endswith(".gz"):
            packer = zlib.compressobj(2, wbits=31)  # gzip, with no name or time in the header
            file.writelines(map(packer.compress, blocks))
            file.write(packer.flush())
        elif is_stream(path) and not file.isatty():
            file.write(_send_short_rows(file.fileno(), blocks))
        else:
            for block in blocks:
                file.write(block)
                file.flush()


def _send_short_rows(descriptor: int, blocks: Iterable[bytes]) -> bytes:
    """Send all but the last field, which is returned. Every write stops just before a tab.

    A pipe takes a write of up to PIPE_BUF bytes whole or not at all, so even a kill leaves a short row.
    """
    most = select.PIPE_BUF if stat.S_ISFIFO(os.fstat(descriptor).st_mode) else sys.maxsize >> 1
    held = b""
    for block in blocks:
        data, sent = held + block, 0
        view = memoryview(data)
        while (cut := max(data.rfind(b"\t", sent + 1, sent + most + 1), data.find(b"\t", sent + 1))) > 0:
            sent += os.write(descriptor, view[sent:cut])
        held = data[sent:]
    return held
