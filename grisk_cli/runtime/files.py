"""Naming files, and creating one so that it appears only when whole."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from typing import BinaryIO

from grisk_cli.errors import GriskError, UsageError

STANDARD = "-"
Path = str | os.PathLike[str]


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD else os.fspath(path)


@contextlib.contextmanager
def file_errors(name: str) -> Iterator[None]:
    """What the system says of a file, as our error. A closed pipe is not one: it ends the program quietly."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise GriskError(f"{name}: {error.strerror or error}") from error


def is_stream(path: Path) -> bool:
    """Whether a path is a device, pipe or open descriptor, which cannot be replaced by renaming."""
    name = os.fspath(path)
    if name in (STANDARD, "/dev/stdout", "/dev/stderr") or name.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(name) and not os.path.isfile(name)


def require_file_name(path: Path) -> None:
    if os.path.basename(path) in ("", os.curdir, os.pardir):
        raise UsageError(f"{os.fspath(path)} names a folder; add the name of the file")


def _keep_access(descriptor: int, old: os.stat_result) -> None:
    """Those who could read the old file can read its replacement, and no one else."""
    mode = stat.S_IMODE(old.st_mode)
    try:
        os.fchown(descriptor, -1, old.st_gid)
    except OSError:  # not one of this user's groups, so the new group gets what everyone does
        mode = mode & ~0o070 | (mode & 0o007) << 3
    os.fchmod(descriptor, mode)


@contextlib.contextmanager
def create(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes its name only if the block ends without an error."""
    with file_errors("standard output" if path == STANDARD else os.fspath(path)):
        if is_stream(path):
            with open(sys.stdout.fileno() if path == STANDARD else path, "ab", closefd=path != STANDARD) as stream:
                yield stream
            return
        require_file_name(path)
        final = os.path.realpath(path)
        folder, name = os.path.split(final)
        partial = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.partial")
        try:
            with open(partial, "xb") as file:
                if os.path.exists(final):
                    _keep_access(file.fileno(), os.stat(final))
                yield file
            os.replace(partial, final)
        finally:
            with contextlib.suppress(OSError):
                os.unlink(partial)


def write_bytes(path: Path, data: bytes) -> None:
    with create(path) as file:
        file.write(data)
