"""Dosages of one .bgen file. Its first allele is taken as the reference, as in the UK Biobank's."""

import contextlib
import logging
import os
import shlex
import sqlite3
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, option
from grisk_cli.formats.genotypes.alleles import Sites
from grisk_cli.genotypes.source import DosageSource
from grisk_cli.runtime.files import file_errors

_CHUNK = 1 << 16  # variants listed at a time
_LISTED = "SELECT chromosome, position, rsid, allele2, allele1, file_start_position, number_of_alleles FROM Variant"
Site = tuple[str, int, str, str, str, int]  # as a row of `Variants`, with the alternatives first, and its offset


@contextlib.contextmanager
def _logging_left_alone() -> Iterator[None]:
    """The library logs to the root logger, which would then set itself up and repeat all our notes."""
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


class Bgen(DosageSource):
    """The library holds the GIL throughout each call, so threads can share one reader."""

    def __init__(self, path: str) -> None:
        from bgen import BgenReader

        self.path, self._index = path, f"{path}.bgi" if os.path.exists(f"{path}.bgi") else None
        with file_errors(path), open(path, "rb") as file:
            self._start, self._size = file.read(1000), os.fstat(file.fileno()).st_size
        if self._start[16:20] not in (b"bgen", bytes(4)):
            raise GriskError(f"{path} is not a .bgen file: its header lacks the word bgen")
        with self._errors(), warnings.catch_warnings(action="ignore"), _logging_left_alone():
            self._reader = reader = BgenReader(path, delay_parsing=True)
            self.people, self._count = reader.header.nsamples, reader.header.nvariants
            self.names: list[str] | None = reader.samples if reader.header.has_sample_ids else None
            if not self._count or not self.people:
                raise GriskError(f"{path} holds no {'variants' if self.people else 'people'}")
            # A variant's recipe for pickling is the one way to reach an offset without the library's own list of all.
            self._kind, self._recipe = next(reader).__reduce__()

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, IndexError, RuntimeError, OverflowError, MemoryError, StopIteration) as error:
            stale = ", or its .bgi is another file's" * bool(self._index)
            raise GriskError(f"{self.path} is cut off or damaged{stale} ({error}); copy it again") from None

    def _at(self, offset: int) -> Any:
        return self._kind(self._recipe[0], offset, *self._recipe[2:])

    def _site(self, offset: int) -> tuple[Site, int]:
        """With the next one's offset."""
        variant = self._at(offset)
        reference, *others = variant.alleles
        site = variant.chrom, variant.pos, variant.rsid or ".", ",".join(others) or ".", reference, offset
        return site, variant.next_variant_offset

    def _scanned(self) -> Iterator[Site]:
        offset = self._recipe[1]
        for _ in range(self._count):
            site, offset = self._site(offset)
            yield site
        if offset > self._size:
            raise ValueError("the last variant is not whole")

    def _indexed(self) -> Iterator[Site]:
        remedy = f"delete it, or make it again with: bgenix -index -clobber -g {shlex.quote(self.path)}"
        try:
            address = f"file:{quote(os.fsencode(os.path.abspath(str(self._index))))}?immutable=1"  # no lock, no journal
            with contextlib.closing(sqlite3.connect(address, uri=True)) as index:
                found = [
                    index.execute("SELECT count(*), max(file_start_position + size_in_bytes) FROM Variant").fetchone()
                ]
                if index.execute("SELECT 1 FROM sqlite_master WHERE name = 'Metadata'").fetchone():
                    found += index.execute("SELECT file_size, CAST(first_1000_bytes AS BLOB) FROM Metadata").fetchall()
                if found[0] != (self._count, self._size) or any(one != (self._size, self._start) for one in found[1:]):
                    raise GriskError(
                        f"{self._index} is not the index of this {self.path}: one is stale or cut off; {remedy}"
                    )
                for row in index.execute(f"{_LISTED} ORDER BY file_start_position"):
                    yield row[:6] if row[6] == 2 and row[2] else self._site(row[5])[0]
        except sqlite3.Error as error:
            raise GriskError(f"{self._index} is damaged ({error}); {remedy}") from None

    def list_sites(self, sites: Sites) -> Iterator[Variants]:
        """The file's sites, a chunk at a time, for the caller to add to `sites`."""
        offsets, positions, listed = [], [], self._indexed() if self._index else self._scanned()
        with self._errors():
            while chunk := list(islice(listed, _CHUNK)):
                chrom, pos, ids, a1, a2, starts = zip(*chunk, strict=True)
                offsets.append(np.array(starts, np.int64))
                positions.append(np.array(pos, np.int32))
                texts = [pa.array(column, pa.string()) for column in (chrom, ids, a1, a2)]
                yield Variants(texts[0], positions[-1], *texts[1:])
        self._offsets, self._positions = np.concatenate(offsets), np.concatenate(positions)
        self._sites, self.variants = sites, sites.rows

    def dosages(self, rows: np.ndarray) -> np.ndarray:
        from grisk_cli.kernels.dosages import snap

        dosages, (sites, alleles) = np.empty((len(rows), self.people), np.float32), self._sites.locate(rows)
        with self._errors():
            for own, site, allele in zip(dosages, sites.tolist(), alleles.tolist(), strict=True):
                variant = self._at(self._offsets[site])
                if variant.pos != self._positions[site]:
                    raise ValueError(f"position {variant.pos} stands where {self._positions[site]} was listed")
                if (ploidy := variant.ploidy).max() > 2:
                    raise GriskError(
                        f"{self.path}: {variant.rsid} has people with {ploidy.max()} copies of its chromosome, "
                        "and only "
                        f"one or two can be counted; leave it out with {option('exclude')}"
                    )
                own[:] = variant.alt_dosage if len(variant.alleles) == 2 else _among_several(variant, allele, ploidy)
                if ploidy.min() < 2:  # one copy counts as two, as in a .bed
                    own *= np.array([np.nan, 2, 1], np.float32)[ploidy]
        snap(dosages)
        return dosages


def _among_several(variant: Any, allele: int, ploidy: np.ndarray) -> np.ndarray:
    """Phased chances are by haplotype and allele. Unphased pairs of alleles come as 00, 01, 11, 02, 12, 22..."""
    chances, count = variant.probabilities, len(variant.alleles)
    if variant.is_phased:
        copies = chances[:, allele::count]
        return np.where(ploidy == 2, copies.sum(axis=1), copies[:, 0])
    in_pair = np.array([(low == allele) + (high == allele) for high in range(count) for low in range(high + 1)])
    return np.where(ploidy == 2, chances @ in_pair[: chances.shape[1]], chances[:, allele])
