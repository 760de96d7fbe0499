"""Markers: common autosomal variants from all over the genome, which show ancestry and kinship."""

from dataclasses import dataclass

import numpy as np

from grisk_cli.data.variants import Variants
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.ploidy import is_autosomal
from grisk_cli.kernels.decoding import decode
from grisk_cli.runtime.parallel import ordered_map, spans
from grisk_cli.runtime.resources import recycle_blocks

LEAST_MARKERS = 200  # fewer show nothing of one person's ancestry
_PROBE = 96  # variants that show what share of them is common
_NEIGHBOURS, _MOST_R2 = 100, 0.2
_TILE_CELLS = 1 << 20  # decoded at a time


def evenly(length: int, most: int) -> np.ndarray:
    return np.arange(min(length, most)) * length // max(min(length, most), 1)


def is_common(counts: np.ndarray, least_maf: float) -> np.ndarray:
    """And called in nearly as many people as most variants are."""
    called = counts.sum(axis=1)
    usual = np.sort(called)[len(called) // 2] if len(called) else 0
    minor = counts[:, 1] + 2 * np.minimum(counts[:, 0], counts[:, 2])
    return (minor >= 2 * least_maf * called) & (called >= 0.9 * usual) & (counts.max(axis=1, initial=0) < called)


def in_genome_order(variants: Variants, rows: np.ndarray) -> np.ndarray:
    """The autosomal ones of these rows."""
    some = variants[rows]
    order = np.argsort(some.sites(), kind="stable")
    return rows[order[is_autosomal(some)[order]]]


def spaced(fileset: Fileset, wanted: int, least_maf: float) -> np.ndarray:
    """Evenly spread autosomal rows, in genome order, of which about so many are common."""
    count, share = len(fileset.variants), 1.0
    if count > wanted:
        probe = in_genome_order(fileset.variants, evenly(count, _PROBE))
        share = max(is_common(fileset.count_everyone(probe), least_maf).sum() / min(count, _PROBE), 0.04)
    return in_genome_order(fileset.variants, evenly(count, round(wanted / share)))


@dataclass(frozen=True, eq=False)
class Markers:
    rows: np.ndarray  # in the fileset that they came from
    genotypes: Fileset  # in memory, in genome order

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: np.ndarray) -> "Markers":
        return Markers(self.rows[kept], self.genotypes.with_variants(np.flatnonzero(kept)))


def _unlinked(chunk: Fileset, rows: np.ndarray) -> np.ndarray:
    """Each is kept unless it is linked to one of those kept just before it."""
    from grisk_cli.kernels.linkage import LEAD, UNDECIDED, settle

    people, order, states = len(chunk.people), np.arange(len(rows)), np.full(len(rows), UNDECIDED, np.uint8)
    planes = chunk.planes(rows, np.ones(people, bool))
    settle(planes, people, order, order, order, order, _NEIGHBOURS, max(_MOST_R2, 10 / people), states)
    return rows[states == LEAD]


def pick_markers(fileset: Fileset, most: int, least_maf: float) -> Markers:
    """Common and pruned, from one read."""
    fileset = fileset.as_calls()
    candidates = spaced(fileset, 3 * most // 2, least_maf)

    def pick(part: slice) -> tuple[np.ndarray, np.ndarray]:
        rows = candidates[part]
        chunk = fileset.holding(fileset.variants[rows], fileset.gathered(rows))
        kept = _unlinked(chunk, np.flatnonzero(is_common(chunk.count_everyone(np.arange(len(rows))), least_maf)))
        kept = kept[evenly(len(kept), part.stop * most // len(candidates) - part.start * most // len(candidates))]
        return rows[kept], chunk.read(kept)

    picked, block = np.empty(0, int), np.empty((min(most, len(candidates)), fileset.row_bytes), np.uint8)
    for rows, packed in ordered_map(pick, spans(len(candidates), 4096), "Choosing variants"):
        block[len(picked) : len(picked) + len(rows)], picked = packed, np.append(picked, rows)
    return Markers(picked, fileset.holding(fileset.variants[picked], block[: len(picked)]))


def standard_values(frequency: np.ndarray) -> np.ndarray:
    """(variants, 3): copies less their mean, over their SD under Hardy-Weinberg; zeros if they do not vary."""
    frequency = np.nan_to_num(frequency)[:, None]
    variance = 2 * frequency * (1 - frequency)
    return (np.arange(3) - 2 * frequency) / np.sqrt(np.where(variance > 0, variance, np.inf))


class Multiplier:
    """Matrix products with a fileset's standardised genotypes. People lie in the kernel's order."""

    def __init__(self, fileset: Fileset, people: np.ndarray) -> None:
        recycle_blocks()
        columns, self._bytes = fileset.columns[people], fileset.row_bytes
        self.places = columns % 4 * self._bytes + columns // 4

    def spread(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, people), with zeros for everyone else."""
        spread = np.zeros((len(vectors), 4 * self._bytes), np.float32)
        spread[:, self.places] = vectors
        return spread

    def there_and_back(
        self, block: np.ndarray, values: np.ndarray, spread: np.ndarray, most: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each variant's products with the vectors; and everyone's sums with those, cut off at `most`, as weights."""
        size = int(np.clip(_TILE_CELLS // (4 * self._bytes), min(2 * len(spread), 16), 256))
        tile, values = np.empty((size, 4, self._bytes), np.float32), values.astype(np.float32)
        products, sums = np.empty((len(block), len(spread)), np.float32), np.zeros_like(spread)
        for part in spans(len(block), size):
            decode(block[part], values[part], tile)
            decoded = tile.reshape(size, -1)[: part.stop - part.start]
            products[part] = decoded @ spread.T
            sums += products[part].clip(-most, most).T @ decoded
        return products, sums
