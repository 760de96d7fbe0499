"""Decoding a .bgen's records with the library, in this process or in a helper.

The library holds the GIL, so each thread that reads much gets a process of its own. They share a block of memory.
"""

import contextlib
import logging
import mmap
import os
import pickle
import subprocess
import sys
import warnings
import weakref
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

FAILURES = ValueError, IndexError, RuntimeError, OverflowError, MemoryError, StopIteration
Wanted = Sequence[tuple[int, int, int]]  # each record's offset and position, and the allele to count


class PloidyError(Exception):
    """With the variant's ID and its most copies."""


@contextlib.contextmanager
def _logging_left_alone() -> Iterator[None]:
    """The library logs to the root logger, which would then set itself up and repeat all our notes."""
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


class Decoder:
    """Each call to the library holds the GIL throughout, so threads can share one."""

    def __init__(self, path: str) -> None:
        from bgen import BgenReader

        with warnings.catch_warnings(action="ignore"), _logging_left_alone():
            self.reader = BgenReader(path, delay_parsing=True)
            # A variant's recipe for pickling is the one way to reach an offset without the library's own list of all.
            self._kind, (self._stream, self.first, *self._layout) = next(self.reader).__reduce__()

    def at(self, offset: int) -> Any:
        return self._kind(self._stream, offset, *self._layout)

    def fill(self, into: np.ndarray, wanted: Wanted) -> None:
        """With copies of each allele, or NaN. One copy counts as two, as in a .bed."""
        for own, (offset, position, allele) in zip(into, wanted, strict=True):
            if (variant := self.at(offset)).pos != position:
                raise ValueError(f"position {variant.pos} stands where {position} was listed")
            if (ploidy := variant.ploidy).max() > 2:
                raise PloidyError(variant.rsid, ploidy.max())
            own[:] = variant.alt_dosage if len(variant.alleles) == 2 else _among_several(variant, allele, ploidy)
            if ploidy.min() < 2:
                own *= np.array([np.nan, 2, 1], np.float32)[ploidy]


def _among_several(variant: Any, allele: int, ploidy: np.ndarray) -> np.ndarray:
    """Phased chances are by haplotype and allele. Unphased pairs of alleles come as 00, 01, 11, 02, 12, 22..."""
    chances, count = variant.probabilities, len(variant.alleles)
    if variant.is_phased:
        copies = chances[:, allele::count]
        return np.where(ploidy == 2, copies.sum(axis=1), copies[:, 0])
    in_pair = np.array([(low == allele) + (high == allele) for high in range(count) for low in range(high + 1)])
    return np.where(ploidy == 2, chances @ in_pair[: chances.shape[1]], chances[:, allele])


class Helper:
    """A process that fills rows on request. It ends when its input does."""

    possible = hasattr(os, "memfd_create") and bool(sys.executable)

    def __init__(self) -> None:
        self._descriptor, self._memory = os.memfd_create("dosages"), mmap.mmap(-1, 1)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({self._descriptor})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[self._descriptor],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        weakref.finalize(self, _dismiss, self._process, self._descriptor)

    def read(self, file: tuple[str, int], people: int, wanted: Wanted) -> np.ndarray:
        """Good until the next call. `file` is a path, and a number that changes whenever it is opened anew."""
        if len(self._memory) < (size := 4 * len(wanted) * people):
            os.ftruncate(self._descriptor, size)
            self._memory = mmap.mmap(self._descriptor, size)
        process: Any = self._process
        try:
            pickle.dump((file, people, wanted), process.stdin)
            process.stdin.flush()
            failure = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            failure = RuntimeError(f"the process that decodes it ended with status {process.wait()}")
        if failure:
            raise failure
        return np.frombuffer(self._memory, np.float32, len(wanted) * people).reshape(-1, people)


def _dismiss(process: subprocess.Popen[bytes], descriptor: int) -> None:
    process.kill()
    process.communicate()
    os.close(descriptor)


def serve(descriptor: int) -> None:
    opened, memory = lru_cache(4)(lambda file: Decoder(file[0])), mmap.mmap(-1, 1)
    while True:  # until the input ends, with an error that no one hears
        file, people, wanted = pickle.load(sys.stdin.buffer)
        if len(memory) < 4 * len(wanted) * people:
            memory = mmap.mmap(descriptor, 0)
        failure = None
        try:
            opened(file).fill(np.frombuffer(memory, np.float32, len(wanted) * people).reshape(-1, people), wanted)
        except (*FAILURES, PloidyError) as error:
            failure = error
        pickle.dump(failure, sys.stdout.buffer)
        sys.stdout.flush()
