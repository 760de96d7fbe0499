"""Opening filesets: finding their files, and checking that they fit together."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.people import FEMALE, People
from grisk_cli.data.texts import index_in
from grisk_cli.data.variants import GrowingVariants
from grisk_cli.errors import GriskError, UsageError, counted, listing, option
from grisk_cli.formats.genotypes.finding import find_files, matching
from grisk_cli.formats.genotypes.parts import open_part, species_hint
from grisk_cli.formats.people.tables import PeopleList, chosen_people
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import VariantFilter, apply_tests
from grisk_cli.rules import checked, checked_if_given
from grisk_cli.runtime.files import Path

log = logging.getLogger(__name__)


def open_fileset(
    *patterns: Path,
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    variants: VariantFilter | None = None,
    autosomes: int | None = None,
    sample: Path | Sequence[Path] = (),
    hard_calls: bool = False,
) -> Fileset:
    """One fileset, or several that hold the same people, as one. `sample` serves every .bgen, or there is one each."""
    paths, autosomes = find_files(patterns), checked_if_given("autosomes", autosomes)
    for name, listed in (("keep", keep), ("remove", remove)):
        if not isinstance(listed, PeopleList | None):
            raise UsageError(f"{option(name)} takes the result of read_people_list")
    growing = GrowingVariants()
    samples, prefixes = _samples_of(paths, sample), [os.path.splitext(path)[0] for path in paths]
    parts = [open_part(path, samples.get(path), autosomes or HUMAN_AUTOSOMES, growing) for path in paths]
    places, everyone = (
        _common_people([part.phenotypes.source for part in parts], [part.people for part in parts], keep, remove),
        parts[0].people,
    )
    aligned = all(
        len(part.people) == len(everyone) and np.array_equal(place, places[0])
        for part, place in zip(parts, places, strict=True)
    )
    name = prefixes[0] if len(prefixes) == 1 else listing(prefixes, 2)
    fileset = Fileset(
        name,
        tuple(part.source for part in parts),
        places,
        everyone[places[0]],
        growing.whole()[0],
        parts[0].phenotypes,
        everyone,
        autosomes or HUMAN_AUTOSOMES,
        repacked=not aligned or len(places[0]) * 50 < len(everyone),
        chromosomes_named=bool(variants and variants.chromosomes),
        hard_calls=checked("hard_calls", hard_calls),
    )
    if autosomes is None:
        _require_y_on_24(fileset, np.array([row for part in parts for row in part.on_24], int))
    log.info(f"{name}: {counted(len(everyone), 'person')}, {counted(len(fileset.variants), 'variant')}")
    if len(fileset.people) < len(everyone):
        log.info(
            f"dropped {counted(len(everyone) - len(fileset.people), 'person')} ({option('keep')}, {option('remove')})"
        )
    tests = replace(variants, autosomes=autosomes or variants.autosomes).tests(fileset.variants) if variants else {}
    if (left_out := fileset.variants.pos < 0).any():
        tests = {"a negative position, which is PLINK's mark for a variant to leave out": ~left_out} | tests
    if not tests:
        return fileset
    chosen = fileset.with_variants(apply_tests(tests, len(fileset.variants)))
    faults = [test for name, test in tests.items() if name not in (option("extract"), option("chromosomes"))]
    if len(faults) == len(tests):
        return replace(chosen, sound=chosen.rows)
    return replace(chosen, sound=np.flatnonzero(np.logical_and.reduce(faults)) if faults else None)


def _samples_of(paths: list[str], sample: Path | Sequence[Path]) -> dict[str, str]:
    patterns = [sample] if isinstance(sample, str | os.PathLike) else sample
    samples = [file for pattern in map(str, patterns) for file in matching(pattern) or [pattern]]
    bgens = [path for path in paths if path.endswith(".bgen")]
    if samples and (not bgens or len(samples) not in (1, len(bgens))):
        raise UsageError(
            f"{option('sample')} names {counted(len(samples), 'file')} for {len(bgens)} of .bgen; give one for all, "
            "or one each"
        )
    return dict(zip(bgens, samples * len(bgens), strict=False))


def _common_people(
    lists: list[str], fams: list[People], keep: PeopleList | None, remove: PeopleList | None
) -> tuple[np.ndarray, ...]:
    """For each fileset, the places of the chosen people, in the first one's order."""
    chosen: list[np.ndarray] = []
    for source, people in zip(lists, fams, strict=True):
        chosen.append(chosen_people(people, source, keep, remove, not chosen, len(fams) > 1))
    first = fams[0][chosen[0]].keys()
    for i in range(1, len(fams)):
        keys = fams[i][chosen[i]].keys()
        order = index_in(first, keys)
        if len(keys) != len(first) or (order < 0).any():
            odd = sorted(key.replace("\t", " ") for key in {*first.to_pylist()} ^ {*keys.to_pylist()})
            raise GriskError(
                f"{lists[0]} and {lists[i]} hold different people ({listing(odd, 3)}); "
                f"choose those they share with {option('keep')} or {option('remove')}"
            )
        chosen[i] = chosen[i][order]
    return tuple(chosen)


def _require_y_on_24(fileset: Fileset, rows: np.ndarray) -> None:
    females = fileset.people.sex == FEMALE
    if (
        len(rows)
        and fileset.expected_counts(rows, fileset.subsets(females[None])).sum() > len(rows) * females.sum() / 2
    ):
        raise GriskError(
            f"{fileset.name}: females have calls on chromosome 24, so it cannot be Y; {species_hint()} (22 if it is)"
        )
