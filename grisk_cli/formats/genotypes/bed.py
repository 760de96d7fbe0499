"""Rows of one .bed file. Rows are read, not mapped: a map would count toward memory, and crash if the file shrank."""

import os
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from grisk_cli.data.copies import MISSING
from grisk_cli.errors import GriskError, counted
from grisk_cli.genotypes.source import row_bytes
from grisk_cli.runtime.files import file_errors

MAGIC = b"\x6c\x1b\x01"
_SAMPLE_MAJOR = b"\x6c\x1b\x00"
_PAGE = 4096  # a gap under this size costs less to read through than to skip
_LONGEST_READ = 1 << 22


@dataclass(frozen=True, eq=False)
class Bed:
    path: str
    people: int
    variants: int
    sample_major: bool

    @staticmethod
    def open(path: str, people: int, variants: int) -> "Bed":
        """Check the file against the counts from its .fam and .bim."""
        with file_errors(path), open(path, "rb") as file:
            magic, size = file.read(3), os.fstat(file.fileno()).st_size
        if magic not in (MAGIC, _SAMPLE_MAJOR):
            raise GriskError(
                f"{path} is not a PLINK .bed file: it starts with bytes {magic.hex(' ') or 'none'}, not 6c 1b 01"
            )
        expected = 3 + (variants * row_bytes(people) if magic == MAGIC else people * row_bytes(variants))
        if size != expected:
            cause = "it is truncated, or" if size < expected else "it seems that"
            raise GriskError(
                f"{path} has {size:,} bytes, "
                f"but {people:,} people and {counted(variants, 'variant')} need {expected:,}: "
                f"{cause} the .fam or .bim belongs to another fileset"
            )
        return Bed(path, people, variants, magic == _SAMPLE_MAJOR)

    def read(self, rows: np.ndarray) -> np.ndarray:
        """The packed rows at strictly ascending numbers."""
        with file_errors(self.path):
            return self._transposed(rows) if self.sample_major else self._rows(rows)

    def _rows(self, rows: np.ndarray) -> np.ndarray:
        width = row_bytes(self.people)
        block = np.empty((len(rows), width), np.uint8)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            if rows[-1] - rows[0] + 1 == len(rows):
                self._fill(descriptor, block, rows[0])
                return block
            breaks = (np.diff(rows) > 1 + _PAGE // width) | (np.diff(rows // (1 + _LONGEST_READ // width)) > 0)
            for start, stop in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(rows)]):
                first, length = int(rows[start]), int(rows[stop - 1] - rows[start]) + 1
                span = block[start:stop] if length == stop - start else np.empty((length, width), np.uint8)
                self._fill(descriptor, span, first)
                if length != stop - start:
                    span.take(rows[start:stop] - first, axis=0, out=block[start:stop], mode="clip")
            return block
        finally:
            os.close(descriptor)

    def _fill(self, descriptor: int, block: np.ndarray, first_row: int) -> None:
        space, offset = block.data.cast("B"), 3 + int(first_row) * block.shape[1]
        while space:
            size = os.preadv(descriptor, [space], offset)
            if not size:
                raise GriskError(f"{self.path} became shorter while it was being read; run again when it is whole")
            space, offset = space[size:], offset + size

    def _transposed(self, rows: np.ndarray) -> np.ndarray:
        from bed_reader import open_bed

        from grisk_cli.kernels.packing import pack

        with open_bed(self.path, iid_count=self.people, sid_count=self.variants, skip_format_check=True) as bed:
            calls = bed.read(np.s_[:, rows], dtype="int8", order="F", num_threads=1).T
        return pack(np.where(calls < 0, MISSING, calls).astype(np.uint8))
