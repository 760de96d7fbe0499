"""Rows of one .pgen file, through PLINK's own library."""

import os
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np

from grisk_cli.errors import GriskError, counted
from grisk_cli.formats.genotypes.alleles import SiteIndex
from grisk_cli.formats.genotypes.bed import Bed
from grisk_cli.genotypes.source import DosageSource, Source, row_bytes
from grisk_cli.runtime.files import file_errors
from grisk_cli.runtime.lending import borrowed
from grisk_cli.runtime.parallel import settings, spans

_MAGIC = b"\x6c\x1b"
_BED, _FIXED_CALLS, _VARIABLE = 1, 2, (0x10, 0x11)  # storage modes
_SEVERAL, _DOSAGES = 0x08, 0x60  # bits of a record's type
_BLOCK = 1 << 16  # variants, in the header


class _Pgen:
    def __init__(self, path: str, people: int, sites: SiteIndex) -> None:
        self.path, self.people, self.variants, self._sites = path, people, sites.rows, sites
        self._fill(np.array([sites.rows - 1]), np.empty((1, people), np.float32), "read_dosages_list")  # is it whole?

    def _open(self) -> Any:
        from pgenlib import PgenReader

        sites, offsets = self._sites, None
        if sites.rows > sites.count:
            offsets = np.append(0, sites.allele_counts().cumsum(dtype=np.int64)).astype(np.uintp)
        return PgenReader(os.fsencode(self.path), self.people, sites.count, allele_idx_offsets=offsets)

    def _fill(self, rows: np.ndarray, into: np.ndarray, method: str) -> np.ndarray:
        sites, alleles = self._sites.locate(rows)
        cuts = [0, *(np.flatnonzero(alleles[1:] != alleles[:-1]) + 1).tolist(), len(rows)]
        try:
            with borrowed(self, self._open) as reader:
                for start, stop in pairwise(cuts):
                    getattr(reader, method)(sites[start:stop].astype(np.uint32), into[start:stop], alleles[start])
        except (RuntimeError, AssertionError) as error:
            raise GriskError(
                f"{self.path} is cut off or damaged, or its .pvar is another file's ({str(error).strip()}); "
                "copy them again"
            ) from None
        return into


class _Calls(_Pgen):
    def read(self, rows: np.ndarray) -> np.ndarray:
        from grisk_cli.kernels.packing import pack

        parts = spans(len(rows), 4 * settings.block_bytes // self.people)
        space, block = (
            np.empty((parts[0].stop, self.people), np.int8),
            np.empty((len(rows), row_bytes(self.people)), np.uint8),
        )
        for part in parts:
            pack(self._fill(rows[part], space[: part.stop - part.start], "read_list").view(np.uint8), block[part])
        return block


class _Dosages(_Pgen, DosageSource):
    def dosages(self, rows: np.ndarray) -> np.ndarray:
        return self._fill(rows, np.empty((len(rows), self.people), np.float32), "read_dosages_list")


def _record_types(file: BinaryIO, control: int, count: int) -> np.ndarray:
    """The header has the blocks' offsets, and then for each its types, lengths, allele counts and reference flags."""
    file.seek(8 * -(-count // _BLOCK), os.SEEK_CUR)
    types, halves = [], control & 4 == 0
    for block in spans(count, _BLOCK):
        size = block.stop - block.start
        packed = np.frombuffer(file.read((size + 1) // 2 if halves else size), np.uint8)
        types.append((np.column_stack([packed & 15, packed >> 4]).ravel() if halves else packed)[:size])
        file.seek(size * (1 + (control & 3) + (control >> 4 & 3)) + (size + 7) // 8 * (control >> 6 == 3), os.SEEK_CUR)
    return np.concatenate(types)


def open_pgen(path: str, people: int, sites: SiteIndex) -> Source:
    """Checked against its .psam and .pvar. Only the header says whether there are dosages; the library does not."""
    with file_errors(path), open(path, "rb") as file:
        header = file.read(12)
        if len(header) < 4 or header[:2] != _MAGIC:
            raise GriskError(
                f"{path} is not a PLINK .pgen file: it starts with bytes {header[:2].hex(' ') or 'none'}, not 6c 1b"
            )
        if header[2] == _BED:
            return Bed.open(path, people, sites.rows)
        for at, count, noun, owner in ((3, sites.count, "variant", ".pvar"), (7, people, "person", ".psam")):
            if (
                len(header) == 12
                and header[2] <= max(_VARIABLE)
                and (own := int.from_bytes(header[at : at + 4], "little")) != count
            ):
                raise GriskError(
                    f"{path} has {counted(own, noun)} and its {owner} lists {count:,}, "
                    "so that is cut off or another file's"
                )
        if header[2] not in _VARIABLE or len(header) < 12 or header[11] & 8:
            return (_Calls if header[2] == _FIXED_CALLS else _Dosages)(path, people, sites)
        types = _record_types(file, header[11], sites.count)
    if (several := types & _SEVERAL != 0).any() and (sites.allele_counts()[: len(types)][several] == 2).any():
        raise GriskError(
            f"{path} has several alleles at a site where its .pvar lists two, "
            "so it is damaged or that is another file's"
        )
    return (_Dosages if (types & _DOSAGES).any() else _Calls)(path, people, sites)
