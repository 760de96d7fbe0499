"""Compiled kernels on disk.

An entry's name is a hash of everything that its code depends on, and it appears only when whole. So there is no index
to go stale or to race for, and any number of versions, CPUs and jobs can share a folder.
"""

import contextlib
import hashlib
import os
import stat
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from grisk_cli.errors import GriskError
from grisk_cli.runtime.files import write_bytes

_CHECKSUM = hashlib.sha256().digest_size


def _private_temporary_folder() -> Iterator[Path]:
    """Entries are code, so in a place that everyone can write the folder must be this user's alone."""
    folder = Path(tempfile.gettempdir(), f"grisk-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
        yield folder


def _candidates(source_folder: Path) -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "grisk").absolute()
    yield source_folder / "__pycache__"
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.path.isabs(home):
        yield Path(home, "numba", "grisk")
    with contextlib.suppress(OSError):
        yield from _private_temporary_folder()


@cache
def _folders(source_folder: Path) -> list[Path]:
    """The places to look, up to the first that can be written."""
    folders = []
    for folder in _candidates(source_folder):
        folders.append(folder)
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.path.isdir(folder) and os.access(folder, os.W_OK):
            break
    return folders


_unsaved: list[GriskError] = []


def lasting_folder(source_folder: Path) -> Path:
    """Where entries go, if that is where later jobs will look and every one so far was saved."""
    folders, chosen = _folders(source_folder), os.environ.get("NUMBA_CACHE_DIR")
    if _unsaved:
        raise _unsaved[0]
    if (
        not os.access(folders[-1], os.W_OK)
        or (chosen and len(folders) > 1)
        or folders[-1].name.startswith("grisk-kernels-")
    ):
        raise GriskError(f"the kernel cache {folders[0]} cannot be written; set NUMBA_CACHE_DIR to a folder that can")
    return folders[-1]


def source_digest(source_folder: Path) -> str:
    """Of every module in the folder, since a kernel holds the code of whatever it calls."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(source_folder.glob("*.py")))).hexdigest()


class Entry:
    def __init__(self, source_folder: Path, label: str, key: tuple[object, ...]) -> None:
        self._folders = _folders(source_folder)
        self._name = f"{label}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc"

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._name.encode() + code).digest()

    def load(self) -> bytes | None:
        """None if there is no whole entry."""
        for folder in self._folders:
            with contextlib.suppress(OSError):
                data = (folder / self._name).read_bytes()
                if data[:_CHECKSUM] == self._checksum(data[_CHECKSUM:]):
                    return data[_CHECKSUM:]
        return None

    def save(self, code: bytes) -> None:
        try:
            write_bytes(self._folders[-1] / self._name, self._checksum(code) + code)
        except GriskError as error:  # a full quota must not fail the job
            _unsaved.append(error)
