"""One or more sources of genotypes, seen as one table of chosen people by chosen variants.

Kernels are imported where they are used, so that commands which read no genotypes never load Numba.
"""

import logging
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.copies import MISSING
from grisk_cli.data.people import People
from grisk_cli.data.variants import IMPLIED, Variants
from grisk_cli.errors import counted
from grisk_cli.genotypes.source import DosageSource, MemorySource, Source, row_bytes
from grisk_cli.genotypes.subsets import Subsets
from grisk_cli.runtime.parallel import run_all, settings, spans

log = logging.getLogger(__name__)
Learnt = TypeVar("Learnt")


@dataclass(frozen=True, eq=False)
class Phenotypes:
    """The trait that came with the first source, as its file spells it, for everyone in that file."""

    source: str
    cells: pa.Array
    names: tuple[str, ...] = ()  # of the file's trait columns; with several, `cells` holds none of them


@dataclass(frozen=True, eq=False)
class Fileset:
    """Variants are numbered as in `variants`, whose alleles are in their file's order.

    People who were left out usually stay in the packed rows, where masks skip them for free; `columns`
    says where the chosen ones are. Rows are repacked only where the files order their people differently.
    """

    name: str
    sources: tuple[Source, ...]
    places: tuple[np.ndarray, ...]  # for each source, where the chosen people are in its rows
    people: People
    variants: Variants
    phenotypes: Phenotypes
    everyone: People  # the first source's, before any choice
    autosomes: int = HUMAN_AUTOSOMES
    rows: np.ndarray | None = None  # the chosen variants' rows through all the files, unless all are chosen
    repacked: bool = False
    chromosomes_named: bool = False  # the user chose them, so a method that would leave some out takes them all
    hard_calls: bool = False  # the user chose to round any dosages
    listed: Variants | None = None  # all those of the files
    sound: np.ndarray | None = None  # the rows of those that the user has not excluded, unless all are
    _noted: set[str] = field(default_factory=set, repr=False)  # shared with its copies
    _learnt: dict[Hashable, Any] = field(default_factory=dict, repr=False)  # shared with copies of the same people

    @property
    def columns(self) -> np.ndarray:
        return np.arange(len(self.people)) if self.repacked else self.places[0]

    @property
    def width(self) -> int:
        """People in a row of `read`."""
        return len(self.people) if self.repacked else self.sources[0].people

    @property
    def row_bytes(self) -> int:
        return row_bytes(self.width)

    @property
    def is_imputed(self) -> bool:
        return any(isinstance(source, DosageSource) for source in self.sources)

    @property
    def has_dosages(self) -> bool:
        return self.is_imputed and not self.hard_calls

    @property
    def block_rows(self) -> int:
        return max(1, settings.block_bytes // (self.sources[0].people if self.is_imputed else self.row_bytes))

    def with_variants(self, chosen: np.ndarray) -> "Fileset":
        """Only the variants at these ascending numbers."""
        rows = chosen if self.rows is None else self.rows[chosen]
        return replace(self, variants=self.variants[chosen], rows=rows, listed=self.listed or self.variants)

    def genome(self) -> "Fileset":
        """For ancestry and kinship, which must not depend on a shard, a chromosome or a list of candidates."""
        if self.listed is None or self.rows is self.sound:
            return self
        return replace(self, variants=self.listed if self.sound is None else self.listed[self.sound], rows=self.sound)

    def as_calls(self) -> "Fileset":
        """With any dosages rounded, and no note of it."""
        return replace(self, hard_calls=True)

    def holding(self, variants: Variants, block: np.ndarray) -> "Fileset":
        """The same people, with these packed rows in memory as their only variants."""
        source = MemorySource(self.width, block)
        return Fileset(self.name, (source,), (self.columns,), self.people, variants, self.phenotypes, self.people)

    def once(self, key: Hashable, learn: Callable[[], Learnt]) -> Learnt:
        """What the `genome` shows of these people is worked out for the first step that asks."""
        if key not in self._learnt:
            self._learnt[key] = learn()
        return self._learnt[key]

    def distinct(self) -> "Fileset":
        """For fits of many variants at once: without the rows that others determine."""
        needless = {f"listed again in {self.name}": self.variants.repeats(), IMPLIED: self.variants.references()}
        for reason, rows in needless.items():
            if len(rows):
                log.info(f"dropped {counted(len(rows), 'variant')} ({reason})")
        rows = np.concatenate(list(needless.values()))
        return self.with_variants(np.delete(np.arange(len(self.variants)), rows)) if len(rows) else self

    def with_everyone(self) -> "Fileset":
        """With no one left out. Files must be of one size, and each keeps its order, so this serves only to count."""
        return replace(
            self,
            people=self.everyone,
            places=(np.arange(len(self.everyone)),) * len(self.sources),
            repacked=False,
            _learnt={},
        )

    def with_people(self, chosen: np.ndarray, saving: float = 2) -> "Fileset":
        """Only these, for work that passes over each row many times: repacked, if that is such a `saving`."""
        places, repacked = (
            tuple(place[chosen] for place in self.places),
            self.repacked or saving * len(chosen) < self.width,
        )
        return replace(self, people=self.people[chosen], places=places, repacked=repacked, _learnt={})

    def _by_source(self, variants: np.ndarray) -> Iterator[tuple[Source, np.ndarray, np.ndarray]]:
        """Each source that has some of these variants, where its chosen people are, and its own rows."""
        rows, first = variants if self.rows is None else self.rows[variants], 0
        for source, place in zip(self.sources, self.places, strict=True):
            own = (
                rows
                if len(self.sources) == 1
                else rows[slice(*np.searchsorted(rows, [first, first + source.variants]))] - first
            )
            first += source.variants
            if len(own):
                yield source, place, own

    def read(self, variants: np.ndarray) -> np.ndarray:
        """Packed rows of the variants at these strictly ascending numbers. A dosage becomes its nearest genotype."""
        from grisk_cli.kernels.packing import pack, unpack

        blocks = []
        for source, place, own in self._by_source(variants):
            if isinstance(source, DosageSource):
                self.note_rounding()
                parts = (source.dosages(own[part]) for part in spans(len(own), self.block_rows))
                blocks += [rounded(dosages.take(place, axis=1) if self.repacked else dosages) for dosages in parts]
            elif self.repacked:
                runs = spans(len(own), settings.block_bytes // row_bytes(source.people))
                blocks += [pack(unpack(source.read(own[run]), place)) for run in runs]
            else:
                blocks.append(source.read(own))
        return blocks[0] if len(blocks) == 1 else np.concatenate([np.empty((0, self.row_bytes), np.uint8), *blocks])

    def note_rounding(self) -> None:
        if self.has_dosages and log.isEnabledFor(logging.INFO) and self.name not in self._noted:
            self._noted.add(self.name)
            log.info(f"{self.name}: where genotypes are needed, each dosage is taken as the nearest one")

    def dosages(self, variants: np.ndarray) -> np.ndarray:
        """(variants, width) as the files have them, even with `hard_calls`, at these strictly ascending numbers."""
        from grisk_cli.kernels.dosages import ABSENT
        from grisk_cli.kernels.packing import unpack

        blocks = []
        for source, place, own in self._by_source(variants):
            if isinstance(source, DosageSource):
                dosages = source.dosages(own)
            else:
                dosages = np.array([0, 1, 2, ABSENT], np.float32)[unpack(source.read(own), np.arange(source.people))]
            blocks.append(dosages.take(place, axis=1) if self.repacked else dosages)
        return blocks[0] if len(blocks) == 1 else np.concatenate([np.empty((0, self.width), np.float32), *blocks])

    def blocks(self, variants: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for span in spans(len(variants), self.block_rows):
            yield span, self.read(variants[span])

    def spread(self, values: np.ndarray, fill: int = 0) -> np.ndarray:
        """Bytes for each chosen person, on the last axis, at their places in a row. The others get `fill`."""
        rows = np.full((*values.shape[:-1], self.width), fill, np.uint8)
        rows[..., self.columns] = values
        return rows

    def packed(self, calls: np.ndarray) -> np.ndarray:
        """(rows, people) calls, as `read` would give them."""
        from grisk_cli.kernels.packing import pack

        return pack(self.spread(calls, MISSING))

    def unpacked(self, block: np.ndarray, people: slice = slice(None)) -> np.ndarray:
        """(rows, people) copies of the first allele."""
        from grisk_cli.kernels.packing import unpack

        return unpack(block, np.ascontiguousarray(self.columns[people]))

    def tasks(self, count: int, blocks: int = 32) -> list[slice]:
        """Runs of variants long enough that Python's share of the work is small."""
        return spans(count, min(blocks * self.block_rows, 8192))

    def subsets(self, members: np.ndarray) -> Subsets:
        """From a (subsets, people) table of booleans."""
        bits = np.zeros((len(members), -(-self.width // 32) * 64), bool)
        bits[:, 2 * self.columns] = members
        return Subsets(np.packbits(bits, axis=1, bitorder="little").view(np.uint64), members.sum(axis=1))

    def _gather(
        self, variants: np.ndarray, into: np.ndarray, of_block: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """A row of `into` for each variant, in any order, from a function of a few ascending ones."""
        distinct, back = _ascending(variants)

        def fill(task: slice) -> None:
            for span in spans(task.stop - task.start, self.block_rows):
                into[task][span] = of_block(distinct[task][span])

        run_all(fill, self.tasks(len(distinct)))
        return into[: len(distinct)][back]

    def count(self, variants: np.ndarray, subsets: Subsets) -> np.ndarray:
        """(variants, subsets, 3) counts by copies of the first allele, for variants in any order."""
        counts = np.empty((len(variants), len(subsets.sizes), 3), np.int64)
        return self._gather(variants, counts, lambda some: subsets.count(self.read(some)))

    def count_everyone(self, variants: np.ndarray) -> np.ndarray:
        """(variants, 3)."""
        return self.count(variants, self.subsets(np.ones((1, len(self.people)), bool)))[:, 0]

    def gathered(self, variants: np.ndarray) -> np.ndarray:
        """`read`, for variants in any order."""
        return self._gather(variants, np.empty((len(variants), self.row_bytes), np.uint8), self.read)

    def tally(self, variants: np.ndarray, subsets: Subsets) -> np.ndarray:
        """`Subsets.tally` of the files' dosages, for variants in any order."""
        tallies = np.empty((len(variants), len(subsets.sizes), 4))
        return self._gather(variants, tallies, lambda some: subsets.tally(self.dosages(some)))

    def expected_counts(self, variants: np.ndarray, subsets: Subsets) -> np.ndarray:
        """`count`, but a dosage is shared between its two genotypes. Frequencies and mean weights are then exact."""
        return self.tally(variants, subsets)[..., :3] if self.has_dosages else self.count(variants, subsets)

    def values(self, variants: np.ndarray, table: np.ndarray) -> np.ndarray:
        """(variants, people), from a value for 0, 1 and 2 copies and a missing call, and the lines between."""
        if not self.has_dosages:
            return np.take_along_axis(table, self.calls(variants, np.zeros(len(variants), bool)), axis=1)
        dosages = np.empty((len(variants), len(self.people)), np.float32)
        dosages = self._gather(variants, dosages, lambda some: self.dosages(some)[:, self.columns])
        below = np.where(dosages < 0, MISSING, dosages).astype(np.uint8)
        rises = np.pad(np.diff(table[:, :MISSING]), ((0, 0), (0, 2)))
        return np.take_along_axis(table, below, axis=1) + (dosages - below) * np.take_along_axis(rises, below, axis=1)

    def calls(self, variants: np.ndarray, swapped: np.ndarray, people: slice = slice(None)) -> np.ndarray:
        """(variants, people) copies of the first allele, or the second where `swapped`. Any order."""
        distinct, back = _ascending(variants)
        calls = np.empty((len(distinct), len(self.columns[people])), np.uint8)
        for span, block in self.blocks(distinct):
            calls[span] = self.unpacked(block, people)
        calls = calls[back]
        calls[swapped] = np.array([2, 1, 0, MISSING], np.uint8)[calls[swapped]]
        return calls

    def planes(self, variants: np.ndarray, members: np.ndarray) -> np.ndarray:
        """(variants, 2, words) low and high bits of the codes, zero for people outside `members`. Any order."""
        from grisk_cli.kernels.packing import split_planes

        mask = self.subsets(members[None]).masks[0]
        variants, back = _ascending(variants)
        planes = np.zeros((len(variants), 2, -(-self.width // 64)), np.uint64)

        def fill(task: slice) -> None:
            for span, block in self.blocks(variants[task]):
                split_planes(block, mask, planes[task][span].view(np.uint32))

        run_all(fill, self.tasks(len(variants)))
        return planes[back]


def _ascending(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray | slice]:
    """The distinct numbers in order, and the index that restores the given order."""
    if (numbers[1:] > numbers[:-1]).all():
        return numbers, slice(None)
    distinct, back = np.unique(numbers, return_inverse=True)
    return distinct, back


def rounded(dosages: np.ndarray) -> np.ndarray:
    """Packed rows of the nearest genotypes."""
    from grisk_cli.kernels.dosages import nearest
    from grisk_cli.kernels.packing import pack

    return pack(nearest(dosages))
