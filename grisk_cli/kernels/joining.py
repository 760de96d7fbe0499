"""Finding a model's variants among a fileset's, by ID or position and then by alleles.

Text is in Arrow's layout, (offsets, bytes), and a list of variants is (chromosomes, positions, IDs,
first alleles, second alleles). The index is an open-addressed table of row numbers that holds no keys:
Arrow's hash join would copy every ID, and take several times the memory of the .bim.
"""

import numpy as np

from grisk_cli.kernels.bits import mix
from grisk_cli.kernels.jit import bare_kernel, inline

Text = tuple[np.ndarray, np.ndarray]
Listing = tuple[Text, np.ndarray, Text, Text, Text]

# The outcome for a variant, as flags.
SWAPPED, FLIPPED, PALINDROME, BY_POSITION, OTHER_ALLELES, SEVERAL, NO_ALLELES = 1, 2, 4, 8, 16, 32, 64

_UNKNOWN = 0
_BASES = np.zeros(256, np.int64)  # complements sum to 5
_BASES[list(b"ACGTacgt")] = [1, 2, 3, 4] * 2
_DOT, _ZERO, _MINUS, _NINE = b".0-9"


@inline
def _hash(text: Text, row: int) -> int:
    offsets, data = text
    value = 0
    for at in range(offsets[row], offsets[row + 1]):
        value = (value ^ data[np.uint64(at)]) * 0x100000001B3
    return value


@inline
def _same(left: Text, i: int, right: Text, j: int) -> bool:
    start, other, length = left[0][i], right[0][j], left[0][i + 1] - left[0][i]
    if length != right[0][j + 1] - other:
        return False
    difference = 0
    for at in range(length):
        difference |= left[1][np.uint64(start + at)] ^ right[1][np.uint64(other + at)]
    return difference == 0


@inline
def _is_blank(text: Text, row: int) -> bool:
    length = text[0][row + 1] - text[0][row]
    return length == 0 or (length == 1 and text[1][text[0][row]] == _DOT)


@inline
def _is_zero(text: Text, row: int) -> bool:
    return text[0][row + 1] - text[0][row] == 1 and text[1][text[0][row]] == _ZERO


@inline
def _allele(text: Text, row: int) -> tuple[int, int]:
    """Keys of an allele and of its reverse complement. Bases are read in either case; a single one is 1 to 4."""
    offsets, data = text
    start, end = offsets[row], offsets[row + 1]
    if (
        _is_blank(text, row)
        or _is_zero(text, row)
        or (end - start == 2 and data[start] == _MINUS and data[start + 1] == _NINE)
    ):
        return _UNKNOWN, _UNKNOWN
    forward = backward = 0
    for at in range(end - start):
        if not _BASES[data[start + at]]:
            return _hash(text, row), _hash(text, row)
        forward = forward * 0x100000001B3 + _BASES[data[start + at]]
        backward = backward * 0x100000001B3 + 5 - _BASES[data[end - 1 - at]]
    return forward, backward


@inline
def _pair(variants: Listing, row: int) -> tuple[int, int, int, int]:
    first, first_flipped = _allele(variants[3], row)
    second, second_flipped = _allele(variants[4], row)
    if first == second != _UNKNOWN:  # A and a are two alleles where one variant has both
        first, second = _hash(variants[3], row), _hash(variants[4], row)
        return first, second, first, second
    return first, second, first_flipped, second_flipped


@inline
def _agreement(effect: int, other: int, first: int, second: int) -> int:
    """How many alleles are known to be equal, in this order; -1 if any differ."""
    if (effect and first and effect != first) or (other and second and other != second):
        return -1
    return int(effect == first != _UNKNOWN) + int(other == second != _UNKNOWN)


@inline
def _compare(wanted: tuple[int, int, int, int], found: tuple[int, int, int, int]) -> tuple[int, int]:
    """The quality of the best reading of two pairs of alleles (0 if none fits), and its flags."""
    quality = flags = 0
    for reading in range(4):
        effect, other = (wanted[2], wanted[3]) if reading & FLIPPED else (wanted[0], wanted[1])
        first, second = (found[1], found[0]) if reading & SWAPPED else (found[0], found[1])
        equal = _agreement(effect, other, first, second)
        candidate = 0 if equal < 0 else 1 if equal == 0 else 2 * equal + (0 if reading & FLIPPED else 1)
        guessed = reading & FLIPPED and not other and not (first and second)  # one allele of each cannot show a flip
        if candidate > quality and not guessed:
            quality, flags = candidate, reading
    if (wanted[1] and wanted[2] == wanted[1] != wanted[0]) or (found[1] and found[2] == found[1] != found[0]):
        flags |= PALINDROME
    return quality, flags | (NO_ALLELES if quality == 1 else 0)


@inline
def _same_alleles(one: tuple[int, int, int, int], other: tuple[int, int, int, int]) -> bool:
    """Two bases may come in either order. Longer alleles in the other order turn an insertion into a deletion."""
    return one == other or (one[0] == other[1] and one[1] == other[0] and 0 < one[0] <= 4 and 0 < one[1] <= 4)


@inline
def _slot(variants: Listing, row: int, by_position: bool, size: int) -> int:
    """Where a row's search starts; -1 if it has no such key."""
    if by_position:
        if variants[1][row] < 1 or _is_zero(variants[0], row):
            return -1
        key = _hash(variants[0], row) + variants[1][row]
    else:
        if _is_blank(variants[2], row):
            return -1
        key = _hash(variants[2], row)
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64((mixed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32))


@bare_kernel
def build_index(variants: Listing, by_position: bool, index: np.ndarray, scratch: np.ndarray) -> None:
    """Fill a zeroed uint32 `index`, longer than the list, with row numbers plus one.

    The top four bits repeat a part of the starting slot, which spares most comparisons of keys.
    Slots are fetched into `scratch`, (3, batch), a batch at a time, so that the cache misses overlap.
    """
    slots, entries = scratch[0], scratch[1]
    for first in range(0, len(variants[1]), len(slots)):
        size = min(len(slots), len(variants[1]) - first)
        for i in range(size):
            slots[i] = _slot(variants, first + i, by_position, len(index))
        for i in range(size):
            entries[i] = index[max(slots[i], 0)]
        for i in range(size):
            slot = slots[i]
            if slot >= 0:
                while index[slot]:
                    slot = slot + 1 if slot + 1 < len(index) else 0
                index[slot] = (slots[i] & 15) << 28 | first + i + 1


@bare_kernel
def find_variants(
    wanted: Listing,
    among: Listing,
    by_position: bool,
    index: np.ndarray,
    todo: np.ndarray,
    rows: np.ndarray,
    flags: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """For each of `wanted` in `todo`, set `rows` to its one best match (if there is one), and `flags`.

    Equally good candidates are SEVERAL, unless they are repeats of one variant: then the first is taken.
    """
    slots, entries = scratch[0], scratch[1]
    for first in range(0, len(todo), len(slots)):
        size = min(len(slots), len(todo) - first)
        for b in range(size):
            slots[b] = _slot(wanted, np.int64(todo[first + b]), by_position, len(index))
        for b in range(size):
            entries[b] = index[max(slots[b], 0)]
        for text in (among[2], among[3], among[4]):  # bring the likely candidates into the cache
            for b in range(size):
                scratch[2, b] = text[0][max((entries[b] & 0xFFFFFFF) - 1, 0)]
            for b in range(size):
                scratch[2, b] = text[1][scratch[2, b]] if scratch[2, b] < len(text[1]) else 0
        for b in range(size):
            i, slot, entry = np.int64(todo[first + b]), slots[b], entries[b]
            best, best_quality, best_flags, tied, chosen = -1, 0, 0, False, (0, 0, 0, 0)
            while slot >= 0 and entry:
                row = (entry & 0xFFFFFFF) - 1
                if entry >> 28 == slots[b] & 15 and (
                    wanted[1][i] == among[1][row] and _same(wanted[0], i, among[0], row)
                    if by_position
                    else _same(wanted[2], i, among[2], row)
                ):
                    flags[i] |= OTHER_ALLELES
                    alleles = _pair(among, row)
                    quality, reading = _compare(_pair(wanted, i), alleles)
                    if quality > best_quality:
                        best, best_quality, best_flags, tied, chosen = row, quality, reading, False, alleles
                    elif quality and quality == best_quality:
                        same_site = among[1][row] == among[1][best] and _same(among[0], row, among[0], best)
                        tied |= not (same_site and _same_alleles(alleles, chosen))
                slot = slot + 1 if slot + 1 < len(index) else 0
                entry = index[slot]
            if tied:
                flags[i] |= SEVERAL
            elif best >= 0:
                rows[i], flags[i] = best, best_flags | (BY_POSITION if by_position else 0)


@bare_kernel
def hash_people(family: Text, person: Text, phenotype: Text, sex: np.ndarray, hashes: np.ndarray) -> None:
    """Fill `hashes` with a well-mixed number for each row of a .fam."""
    for row in range(len(hashes)):
        value = np.uint64(sex[row])
        for text in (family, person, phenotype):
            value = mix(value + np.uint64(_hash(text, row)))
        hashes[row] = value
