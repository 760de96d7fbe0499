"""The decorators that compile kernels. The only use of Numba's private parts is here, and may fail without harm."""

import contextlib
import logging
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numba
import numpy as np
from numba.extending import register_jitable

from grisk_cli.errors import GriskError
from grisk_cli.runtime.kernel_cache import Entry, lasting_folder, source_digest

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_VERSIONS = (sys.version_info[:3], numba.__version__, llvmlite.__version__, np.__version__)


@cache
def _digest_at_import(file: Path) -> str:
    """Taken as each module loads, so that an upgrade during a run cannot file old code under the new name."""
    return source_digest(file.parent)


@cache
def _warn_of_no_cache() -> None:
    log.warning(f"kernels cannot be cached with Numba {numba.__version__}, so each run compiles them; upgrade grisk")


def cache_folder() -> Path:
    if _warn_of_no_cache.cache_info().currsize:
        raise GriskError(f"kernels cannot be cached with Numba {numba.__version__}; upgrade grisk")
    return lasting_folder(Path(__file__).parent)


class _Store:
    """What a Numba dispatcher asks before it compiles, and tells afterwards. A failure means compiling again."""

    def __init__(self, function: Callable[..., Any], numbas_own: Any) -> None:
        self._file, self._numbas_own = Path(function.__code__.co_filename), numbas_own
        self._label, self._source = f"{self._file.stem}.{function.__name__}", _digest_at_import(self._file)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbas_own, name)

    def _entry(self, signature: Any, codegen: Any) -> Entry:
        settings = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = (self._source, str(signature), _VERSIONS, codegen.magic_tuple(), settings)
        return Entry(self._file.parent, self._label, key)

    def load_overload(self, *arguments: Any, **named: Any) -> Any:
        with contextlib.suppress(Exception):
            from numba.core.compiler import CompileResult
            from numba.core.runtime import rtsys

            signature, context = arguments
            if code := self._entry(signature, context.codegen()).load():
                # Numba's own cache first imports its whole compiler and scipy.linalg, which takes a quarter of a
                # fast run. Compiled code needs only the runtime.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, *arguments: Any, **named: Any) -> None:
        try:
            from numba.core.serialize import dumps

            signature, compiled = arguments
            if not compiled.library.has_dynamic_globals:  # addresses mean nothing in another process
                self._entry(signature, compiled.codegen).save(dumps(compiled._reduce()))
        except Exception:
            _warn_of_no_cache()


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    try:
        dispatcher._cache = _Store(function, dispatcher._cache)
    except (AttributeError, OSError):
        _warn_of_no_cache()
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
    """A piece of a kernel, compiled into each caller. Like a bare kernel, it makes no array.

    Unlike `njit`, this does not compile it again for each constant that it is called with.
    """
    return register_jitable(**_OPTIONS, forceinline=True, _nrt=False)(function)
