"""Things that are costly to make and that one thread may use at a time, such as a file's reader."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from grisk_cli.runtime.parallel import settings

_idle: list[tuple[object, Any]] = []
_lock = threading.Lock()


@contextlib.contextmanager
def borrowed(kind: object, make: Callable[[], Any]) -> Iterator[Any]:
    """An idle one of this kind, or a new one. It is kept unless its use failed, and only one for each thread is."""
    with _lock:
        thing = next((_idle.pop(at)[1] for at, (own, _) in enumerate(_idle) if own is kind), None)
    yield (thing := thing or make())
    with _lock:
        _idle.append((kind, thing))
        del _idle[: -settings.threads]
