"""One or more PLINK filesets seen as one table of chosen people by chosen variants.

Kernels are imported where they are used, so that commands which read no genotypes never load Numba.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from grisk_cli.genotypes.bed import MISSING, Bed, row_bytes
from grisk_cli.genotypes.parallel import run_all, settings, spans
from grisk_cli.genotypes.people import People
from grisk_cli.genotypes.variants import Variants


@dataclass(frozen=True)
class Groups:
    """Sets of people, in the form that the counting kernel takes."""

    masks: np.ndarray
    sizes: np.ndarray

    def count(self, block: np.ndarray) -> np.ndarray:
        """(variants, groups, 3) counts by copies of the first allele."""
        from grisk_cli.kernels.counting import count_genotypes

        counts = np.empty((len(block), len(self.sizes), 3), np.int64)
        count_genotypes(block, self.masks, self.sizes, counts)
        return counts


def oriented(counts: np.ndarray, swapped: np.ndarray) -> np.ndarray:
    """Counts or weights by copies, on the last axis, turned round for the swapped variants."""
    return np.where(swapped.reshape(-1, *[1] * (counts.ndim - 1)), counts[..., ::-1], counts)


def allele_frequency(counts: np.ndarray) -> np.ndarray:
    """From counts by copies on the last axis; NaN without calls."""
    with np.errstate(invalid="ignore"):
        return (counts[..., 1] / 2 + counts[..., 2]) / (counts[..., 0] + counts[..., 1] + counts[..., 2])


@dataclass(frozen=True)
class Fileset:
    """Variants are numbered as in `variants`, whose alleles are in .bim order.

    People who were left out usually stay in the packed rows, where masks skip them for free; `columns`
    says where the chosen ones are. Rows are repacked only where the files order their people differently.
    """

    name: str
    beds: tuple[Bed, ...]
    places: tuple[np.ndarray, ...]  # for each .bed, where the chosen people are in its rows
    people: People
    variants: Variants
    phenotypes: pa.Array  # the first .fam's last column, for everyone in it
    everyone: People  # the first .fam, before any choice
    autosomes: int
    rows: np.ndarray | None = None  # the chosen variants' rows through all the files, unless all are chosen
    repacked: bool = False

    @property
    def columns(self) -> np.ndarray:
        return np.arange(len(self.people)) if self.repacked else self.places[0]

    @property
    def width(self) -> int:
        """People in a row of `read`."""
        return len(self.people) if self.repacked else self.beds[0].people

    @property
    def block_rows(self) -> int:
        return max(1, settings.block_bytes // row_bytes(self.width))

    def with_variants(self, chosen: np.ndarray) -> "Fileset":
        """Only the variants at these ascending numbers."""
        return replace(self, variants=self.variants[chosen], rows=chosen if self.rows is None else self.rows[chosen])

    def with_everyone(self) -> "Fileset":
        """All the people of files of one size, in each file's own order: good for counts only."""
        return replace(
            self, people=self.everyone, places=(np.arange(len(self.everyone)),) * len(self.beds), repacked=False
        )

    def read(self, variants: np.ndarray) -> np.ndarray:
        """Packed rows of the variants at these strictly ascending numbers."""
        from grisk_cli.kernels.packing import pack, unpack

        rows = variants if self.rows is None else self.rows[variants]
        blocks, first = [], 0
        for bed, place in zip(self.beds, self.places, strict=True):
            own = (
                rows
                if len(self.beds) == 1
                else rows[slice(*np.searchsorted(rows, [first, first + bed.variants]))] - first
            )
            first += bed.variants
            if self.repacked:
                parts = spans(len(own), settings.block_bytes // row_bytes(bed.people))
                blocks += [pack(unpack(bed.read(own[part]), place)) for part in parts]
            elif len(own):
                blocks.append(bed.read(own))
        return (
            blocks[0] if len(blocks) == 1 else np.concatenate([np.empty((0, row_bytes(self.width)), np.uint8), *blocks])
        )

    def blocks(self, variants: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for span in spans(len(variants), self.block_rows):
            yield span, self.read(variants[span])

    def tasks(self, count: int, blocks: int = 32) -> list[slice]:
        """Runs of variants long enough that Python's share of the work is small."""
        return spans(count, min(blocks * self.block_rows, 8192))

    def groups(self, members: np.ndarray) -> Groups:
        """From a (groups, people) table of booleans."""
        bits = np.zeros((len(members), -(-self.width // 32) * 64), bool)
        bits[:, 2 * self.columns] = members
        return Groups(np.packbits(bits, axis=1, bitorder="little").view(np.uint64), members.sum(axis=1))

    def count(self, variants: np.ndarray, groups: Groups) -> np.ndarray:
        """(variants, groups, 3) counts by copies of the first allele, for variants in any order."""
        distinct, back = _ascending(variants)
        counts = np.empty((len(distinct), len(groups.sizes), 3), np.int64)

        def fill(task: slice) -> None:
            for span, block in self.blocks(distinct[task]):
                counts[task][span] = groups.count(block)

        run_all(fill, self.tasks(len(distinct)))
        return counts[back]

    def calls(self, variants: np.ndarray, swapped: np.ndarray) -> np.ndarray:
        """(variants, people) copies of the first allele, or the second where `swapped`. Any order."""
        from grisk_cli.kernels.packing import unpack

        distinct, back = _ascending(variants)
        calls = np.empty((len(distinct), len(self.people)), np.uint8)
        for span, block in self.blocks(distinct):
            calls[span] = unpack(block, self.columns)
        calls = calls[back]
        calls[swapped] = np.array([2, 1, 0, MISSING], np.uint8)[calls[swapped]]
        return calls

    def planes(self, variants: np.ndarray, members: np.ndarray) -> np.ndarray:
        """(variants, 2, words) low and high bits of the codes, zero for people outside `members`."""
        from grisk_cli.kernels.packing import split_planes

        mask = self.groups(members[None]).masks[0]
        planes = np.zeros((len(variants), 2, -(-self.width // 64)), np.uint64)

        def fill(task: slice) -> None:
            for span, block in self.blocks(variants[task]):
                split_planes(block, mask, planes[task][span].view(np.uint32))

        run_all(fill, self.tasks(len(variants)))
        return planes


def _ascending(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray | slice]:
    """The distinct numbers in order, and the index that restores the given order."""
    if (numbers[1:] > numbers[:-1]).all():
        return numbers, slice(None)
    distinct, back = np.unique(numbers, return_inverse=True)
    return distinct, back
