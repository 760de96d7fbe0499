"""The decorators that compile kernels, and their cache on disk."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change only in a kernel's own file. These are the files that kernels share.
_SHARED_STAMP = tuple(Path(__file__).with_name(name).stat().st_mtime for name in ("jit.py", "bits.py", "formulas.py"))


class _KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own version first imports its whole compiler and scipy.linalg, which takes a
        # quarter of a fast run. Compiled code needs only the runtime.
        rtsys.initialize(target_context)
        with contextlib.suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full quota must not fail the job
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _SHARED_STAMP)


def _use_temporary_cache() -> None:
    """Numba's cache holds pickles, so the folder must belong to this user alone."""
    folder = Path(tempfile.gettempdir(), f"grisk-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
        numba.config.CACHE_DIR = str(folder)


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        with contextlib.suppress(OSError, RuntimeError):
            _use_temporary_cache()
            dispatcher._cache = _KernelCache(function)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered, so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def bare_kernel(function: Function) -> Function:
    """A kernel that makes no array. It needs no reference counts, which are atomic and slow among threads."""
    return _compile(function, _nrt=False)


def inline(function: Function) -> Function:
    """A piece of a kernel, compiled into each caller. Like a bare kernel, it makes no array."""
    return numba.njit(nogil=True, error_model="numpy", forceinline=True, _nrt=False)(function)
