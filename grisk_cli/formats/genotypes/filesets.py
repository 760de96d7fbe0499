"""Opening filesets: finding their files, and checking that they fit together."""

import glob
import logging
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grisk_cli.data.chromosomes import HUMAN_AUTOSOMES
from grisk_cli.data.people import FEMALE, People
from grisk_cli.data.texts import index_in
from grisk_cli.data.variants import GrowingVariants
from grisk_cli.errors import GriskError, UsageError, counted, listing, option
from grisk_cli.formats.genotypes.plink import EXTENSIONS, open_part, species_hint
from grisk_cli.formats.people.tables import PeopleList, chosen_people
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.filters import VariantFilter, apply_tests
from grisk_cli.rules import checked_if_given
from grisk_cli.runtime.files import Path

log = logging.getLogger(__name__)
_OTHER_FORMATS = {
    ".pgen": "--pfile {stem}",
    ".vcf": "--vcf {file}",
    ".vcf.gz": "--vcf {file}",
    ".bcf": "--bcf {file}",
    ".bgen": "--bgen {file} ref-first --sample {stem}.sample",
    ".ped": "--pedmap {stem}",
}


def find_prefixes(patterns: Sequence[Path]) -> list[str]:
    """The filesets that prefixes, paths and globs name. A glob's are in natural order: chr2 before chr10."""
    if not patterns:
        raise UsageError("name at least one fileset")
    prefixes = []
    for pattern in map(str, patterns):
        prefix = pattern[:-4] if pattern.endswith(EXTENSIONS) and not os.path.exists(f"{pattern}.bed") else pattern
        beds = [f"{prefix}.bed"] if os.path.exists(f"{prefix}.bed") else glob.glob(f"{prefix}.bed")
        if not beds:
            raise GriskError(_conversion(pattern) or f"there is no fileset {pattern}: {prefix}.bed does not exist")
        prefixes += sorted(
            (bed[:-4] for bed in beds), key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name)
        )
    if len({os.path.realpath(f"{prefix}.bed") for prefix in prefixes}) < len(prefixes):
        raise GriskError(f"a fileset is named twice among {listing(prefixes)}")
    return prefixes


def _conversion(pattern: str) -> str | None:
    for extension, options in _OTHER_FORMATS.items():
        for file in sorted(glob.glob(pattern.removesuffix(extension) + extension)):
            stem = shlex.quote(file.removesuffix(extension))
            command = (
                f"plink2 {options.format(file=shlex.quote(file), stem=stem)} --max-alleles 2 --make-bed --out {stem}"
            )
            return f"{file} is not a PLINK .bed fileset; convert it with: {command}"
    return None


def open_fileset(
    *patterns: Path,
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    variants: VariantFilter | None = None,
    autosomes: int | None = None,
) -> Fileset:
    """One fileset, or several that hold the same people, as one."""
    prefixes, autosomes = find_prefixes(patterns), checked_if_given("autosomes", autosomes)
    for name, listed in (("keep", keep), ("remove", remove)):
        if not isinstance(listed, PeopleList | None):
            raise UsageError(f"{option(name)} takes the result of read_people_list")
    growing = GrowingVariants()
    parts = [open_part(prefix, autosomes or HUMAN_AUTOSOMES, growing) for prefix in prefixes]
    places, everyone = _common_people(prefixes, [part.people for part in parts], keep, remove), parts[0].people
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
    return fileset.with_variants(apply_tests(tests, len(fileset.variants))) if tests else fileset


def _common_people(
    prefixes: list[str], fams: list[People], keep: PeopleList | None, remove: PeopleList | None
) -> tuple[np.ndarray, ...]:
    """For each fileset, the places of the chosen people, in the first one's order."""
    chosen: list[np.ndarray] = []
    for prefix, people in zip(prefixes, fams, strict=True):
        chosen.append(chosen_people(people, f"{prefix}.fam", keep, remove, not chosen, len(fams) > 1))
    first = fams[0][chosen[0]].keys()
    for i in range(1, len(fams)):
        keys = fams[i][chosen[i]].keys()
        order = index_in(first, keys)
        if len(keys) != len(first) or (order < 0).any():
            odd = sorted(key.replace("\t", " ") for key in {*first.to_pylist()} ^ {*keys.to_pylist()})
            raise GriskError(
                f"{prefixes[0]}.fam and {prefixes[i]}.fam hold different people ({listing(odd, 3)}); "
                f"choose those they share with {option('keep')} or {option('remove')}"
            )
        chosen[i] = chosen[i][order]
    return tuple(chosen)


def _require_y_on_24(fileset: Fileset, rows: np.ndarray) -> None:
    females = fileset.people.sex == FEMALE
    if len(rows) and fileset.count(rows, fileset.subsets(females[None])).sum() > len(rows) * females.sum() / 2:
        raise GriskError(
            f"{fileset.name}: females have calls on chromosome 24, so it cannot be Y; {species_hint()} (22 if it is)"
        )
