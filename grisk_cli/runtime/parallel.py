"""The one threaded map. Kernels, Arrow and file reads release the GIL, so threads are enough."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from grisk_cli.rules import checked
from grisk_cli.runtime.resources import available_cpus

Item = TypeVar("Item")
Result = TypeVar("Result")
_WORKER = "grisk-worker"


@dataclass
class Settings:
    """How work is run. None of it changes a result."""

    threads: int = field(default_factory=lambda: min(available_cpus(), 1024))
    block_bytes: int = 1 << 19  # genotypes read at a time: they stay in the CPU's cache
    text_bytes: int = 1 << 21  # text parsed at a time
    track: Callable[[Iterator[Any], str, int], Iterator[Any]] | None = None  # wraps results in a progress bar

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, checked(name, value) if name == "threads" else value)


settings = Settings()


def spans(length: int, size: int) -> list[slice]:
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], label: str = "") -> Iterator[Result]:
    """Results in the order of `items`, computed a few ahead. A map inside another runs in the caller's thread."""
    if in_worker():
        return map(function, items)
    alone = settings.threads == 1 or (isinstance(items, Sized) and len(items) == 1)
    results = map(function, items) if alone else _threaded(function, items)
    return tracked(results, label, len(items)) if isinstance(items, Sized) else results


def tracked(results: Iterable[Result], label: str, total: int) -> Iterator[Result]:
    """With a progress bar, where one is wanted and this is not part of a larger task."""
    wanted = label and not in_worker()
    return settings.track(iter(results), label, total) if wanted and settings.track else iter(results)


def in_worker() -> bool:
    return threading.current_thread().name.startswith(_WORKER)


def run_all(function: Callable[[Item], object], items: Iterable[Item], label: str = "") -> None:
    deque(ordered_map(function, items, label), maxlen=0)


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight ours and change the rounding. Only a Python program still has them."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        yield
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


def _threaded(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    pool = ThreadPoolExecutor(settings.threads, _WORKER)
    pending: deque[Future[Result]] = deque()
    try:
        with one_blas_thread():
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > settings.threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
