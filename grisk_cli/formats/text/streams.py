"""Bytes in and out. A table written to a stream ends in mid-row until it is whole."""

import contextlib
import gzip
import os
import select
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from grisk_cli.errors import GriskError
from grisk_cli.runtime.files import STANDARD, Path, create, display_name, file_errors, is_stream


@contextlib.contextmanager
def reading_errors(name: str) -> Iterator[None]:
    with file_errors(name):
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise GriskError(
                f"{name}: the gzip data are cut off or damaged ({error}); copy or download it again"
            ) from None
        except UnicodeDecodeError:
            raise GriskError(f"{name} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as CSV UTF-8)") from None


def open_input(path: Path) -> Any:
    """A binary stream, unzipped if need be. The caller closes it."""
    with file_errors(display_name(path)):
        source = sys.stdin.fileno() if path == STANDARD else path
        stream = open(source, "rb", closefd=path != STANDARD)  # noqa: SIM115
        return gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream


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
