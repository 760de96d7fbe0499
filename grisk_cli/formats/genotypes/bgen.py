"""Dosages of one .bgen file. Its first allele is taken as the reference, as in the UK Biobank's."""

import contextlib
import os
import shlex
import sqlite3
from collections.abc import Iterator
from itertools import count, islice
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError, option
from grisk_cli.formats.genotypes.alleles import SiteIndex
from grisk_cli.formats.genotypes.bgen_records import FAILURES, Decoder, Helper, PloidyError
from grisk_cli.genotypes.source import DosageSource
from grisk_cli.runtime.files import file_errors
from grisk_cli.runtime.lending import borrowed
from grisk_cli.runtime.parallel import in_worker

WORTH_HELPERS = 20_000_000  # genotypes, which take as long to decode as a process does to start
_CHUNK = 1 << 16  # variants listed at a time
_LISTED = "SELECT chromosome, position, rsid, allele2, allele1, file_start_position, number_of_alleles FROM Variant"
Site = tuple[str, int, str, str, str, int]  # as a row of `Variants`, with the alternatives first, and its offset


_openings = count()


class Bgen(DosageSource):
    decoded = 0  # genotypes, from all files

    def __init__(self, path: str) -> None:
        self.path, self._index = path, f"{path}.bgi" if os.path.exists(f"{path}.bgi") else None
        with file_errors(path), open(path, "rb") as file:
            self._start, self._size = file.read(1000), os.fstat(file.fileno()).st_size
        if self._start[16:20] not in (b"bgen", bytes(4)):
            raise GriskError(f"{path} is not a .bgen file: its header lacks the word bgen")
        if bytes(4) in (self._start[8:12], self._start[12:16]):
            raise GriskError(f"{path} holds no variants, or no people")
        with self._errors():
            self._records, self._file = Decoder(path), (os.path.abspath(path), next(_openings))
            header = self._records.reader.header
            self.people, self._count = header.nsamples, header.nvariants
            self.names: list[str] | None = self._records.reader.samples if header.has_sample_ids else None

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except PloidyError as error:
            raise GriskError(
                f"{self.path}: {error.args[0]} has people with {error.args[1]} copies of its chromosome, and only one "
                f"or two can be counted; leave it out with {option('exclude')}"
            ) from None
        except FAILURES as error:
            stale = ", or its .bgi is another file's" * bool(self._index)
            raise GriskError(f"{self.path} is cut off or damaged{stale} ({error}); copy it again") from None

    def _site(self, offset: int) -> tuple[Site, int]:
        """With the next one's offset."""
        variant = self._records.at(offset)
        reference, *others = variant.alleles
        site = variant.chrom, variant.pos, variant.rsid or ".", ",".join(others) or ".", reference, offset
        return site, variant.next_variant_offset

    def _scanned(self) -> Iterator[Site]:
        offset = self._records.first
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

    def list_sites(self, sites: SiteIndex) -> Iterator[Variants]:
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
        wanted = list(
            zip(self._offsets[sites].tolist(), self._positions[sites].tolist(), alleles.tolist(), strict=True)
        )
        Bgen.decoded += dosages.size
        with self._errors():
            if Helper.possible and in_worker() and Bgen.decoded > WORTH_HELPERS:
                with borrowed(Helper, Helper) as helper:
                    snap(helper.read(self._file, self.people, wanted), dosages)
            else:
                self._records.fill(dosages, wanted)
                snap(dosages, dosages)
        return dosages
