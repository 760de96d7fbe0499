"""Files and standard streams. A file appears only when whole; a stream ends in mid-row until it is."""

import contextlib
import gzip
import os
import select
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from grisk_cli.errors import GriskError

STANDARD = "-"
Path = str | os.PathLike[str]


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD else os.fspath(path)


@contextlib.contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise GriskError(f"{name}: the gzip data are cut off or damaged ({error}); copy or download it again") from None
    except UnicodeDecodeError:
        raise GriskError(f"{name} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as CSV UTF-8)") from None


def open_input(path: Path) -> Any:
    """A binary stream, unzipped if need be. The caller closes it."""
    source = sys.stdin.fileno() if path == STANDARD else path
    stream = open(source, "rb", closefd=path != STANDARD)  # noqa: SIM115
    return gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream


def is_stream(path: Path) -> bool:
    """Whether a path is a device, pipe or open descriptor, which cannot be replaced by renaming."""
    name = os.fspath(path)
    if name in (STANDARD, "/dev/stdout", "/dev/stderr") or name.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(name) and not os.path.isfile(name)


@contextlib.contextmanager
def create(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes its name only if the block ends without an error."""
    final = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(final), f".{os.path.basename(final)[:100]}.{os.urandom(4).hex()}.partial")
    try:
        if is_stream(path):
            with open(sys.stdout.fileno() if path == STANDARD else path, "ab", closefd=path != STANDARD) as stream:
                yield stream
            return
        with open(partial, "xb") as file:
            if os.path.exists(final):  # private results stay private
                os.chmod(partial, stat.S_IMODE(os.stat(final).st_mode))
            yield file
        os.replace(partial, final)
    except OSError as error:
        if error.filename in (None, partial):
            error.filename = "standard output" if path == STANDARD else os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            os.unlink(partial)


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
