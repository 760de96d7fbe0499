"""Opening PLINK filesets: finding the files, reading .fam and .bim, and checking that they fit together."""

import glob
import logging
import os
import re
import shlex
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from grisk_cli.errors import GriskError, counted, listing
from grisk_cli.genotypes.bed import Bed
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.people import FEMALE, MALE, People, Trait, first_repeat, positions
from grisk_cli.genotypes.resources import require_within_limit
from grisk_cli.genotypes.selection import VariantFilter, apply_tests
from grisk_cli.genotypes.variants import (
    HUMAN_AUTOSOMES,
    GrowingVariants,
    Variants,
    chromosome_names,
    distinct_labels,
    is_among,
    repeated,
)
from grisk_cli.tables.cells import Rows
from grisk_cli.tables.delimited import TextTable
from grisk_cli.tables.people import PeopleList
from grisk_cli.tables.streams import Path
from grisk_cli.tables.writing import format_rows

log = logging.getLogger(__name__)
EXTENSIONS = (".bed", ".bim", ".fam")
_OTHER_FORMATS = {
    ".pgen": "--pfile {stem}",
    ".vcf": "--vcf {file}",
    ".vcf.gz": "--vcf {file}",
    ".bcf": "--bcf {file}",
    ".bgen": "--bgen {file} ref-first --sample {stem}.sample",
    ".ped": "--pedmap {stem}",
}
_SPECIES = "if the species is not human, give its number of autosomes with --autosomes N"


def find_prefixes(patterns: Sequence[Path]) -> list[str]:
    """The filesets that prefixes, paths and globs name. A glob's are in natural order: chr2 before chr10."""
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


def read_fam(path: Path) -> tuple[People, pa.Array]:
    """The people and their phenotypes, as text."""
    rows = TextTable(path, fixed=["FID", "IID", "father", "mother", "sex", "phenotype"]).read([0, 1, 4, 5])
    require_within_limit(len(rows), "people")
    male, female = (is_among(rows.text(4), codes) for codes in (["1", "M", "m"], ["2", "F", "f"]))
    people = People(rows.text(0), rows.text(1), (male * MALE + female * FEMALE).astype(np.int8))
    if (row := first_repeat(people.keys())) is not None:
        rows.fail(row, f"FID {people.fid[row]} and IID {people.iid[row]} come twice; give each person their own IDs")
    return people, rows.text(5)


def _read_bim(path: str, autosomes: int, variants: GrowingVariants) -> list[int]:
    """Add a .bim's variants, and return the numbers of a few whose chromosome is written as 24."""

    def convert(rows: Rows) -> tuple[Variants, np.ndarray]:
        labels = chromosome_names(rows.text(0))
        distinct = distinct_labels(labels).to_pylist()
        if beyond := [label for label in distinct if label.isdecimal() and int(label) > autosomes + 4]:
            rows.refuse(is_among(labels, beyond), 0, f"above {autosomes + 4}; {_SPECIES}")
        chunk = Variants(
            chromosome_names(labels, autosomes), rows.positions(3), rows.text(1), rows.text(4), rows.text(5)
        )
        return chunk, np.flatnonzero(is_among(labels, ["24"]) if "24" in distinct else [])

    table = TextTable(path, fixed=["chromosome", "ID", "centimorgans", "position", "allele 1", "allele 2"])
    on_24: list[int] = []
    for chunk, rows in table.map(convert, [0, 1, 3, 4, 5]):
        on_24 += (variants.count + rows[: 200 - len(on_24)]).tolist()
        variants.add(chunk)
    return on_24


def open_fileset(
    *patterns: Path,
    keep: PeopleList | None = None,
    remove: PeopleList | None = None,
    variants: VariantFilter | None = None,
    autosomes: int | None = None,
) -> Fileset:
    """One fileset, or several that hold the same people, as one."""
    prefixes = find_prefixes(patterns)
    growing, beds, fams, on_24 = GrowingVariants(), [], [], []
    for prefix in prefixes:
        fams.append(read_fam(f"{prefix}.fam"))
        before = growing.count
        on_24 += _read_bim(f"{prefix}.bim", autosomes or HUMAN_AUTOSOMES, growing)
        beds.append(Bed.open(f"{prefix}.bed", len(fams[-1][0]), growing.count - before))
    places = _common_people(prefixes, [people for people, _ in fams], keep, remove)
    everyone, phenotypes = fams[0]
    aligned = all(
        bed.people == len(everyone) and np.array_equal(place, places[0])
        for bed, place in zip(beds, places, strict=True)
    )
    name = prefixes[0] if len(prefixes) == 1 else listing(prefixes, 2)
    fileset = Fileset(
        name,
        tuple(beds),
        places,
        everyone[places[0]],
        growing.whole()[0],
        phenotypes,
        everyone,
        autosomes or HUMAN_AUTOSOMES,
        repacked=not aligned or len(places[0]) * 50 < len(everyone),
    )
    if autosomes is None:
        _require_y_on_24(fileset, np.array(on_24, int))
    log.info(f"{name}: {counted(len(everyone), 'person')}, {counted(len(fileset.variants), 'variant')}")
    if len(fileset.people) < len(everyone):
        log.info(f"dropped {counted(len(everyone) - len(fileset.people), 'person')} (--keep, --remove)")
    tests = variants.tests(fileset.variants) if variants else {}
    return fileset.with_variants(apply_tests(tests, len(fileset.variants))) if tests else fileset


def _common_people(
    prefixes: list[str], fams: list[People], keep: PeopleList | None, remove: PeopleList | None
) -> tuple[np.ndarray, ...]:
    """For each fileset, the places of the chosen people, in the first one's order."""
    chosen: list[np.ndarray] = []
    for prefix, people in zip(prefixes, fams, strict=True):
        kept = keep.members(people, note=not chosen) if keep else np.ones(len(people), bool)
        kept &= ~remove.members(people, note=not chosen, may_miss=len(fams) > 1) if remove else True
        if not kept.any():
            raise GriskError(f"no one in {prefix}.fam is left after --keep and --remove")
        chosen.append(np.flatnonzero(kept))
    first = fams[0][chosen[0]].keys()
    for i in range(1, len(fams)):
        keys = fams[i][chosen[i]].keys()
        order = positions(first, keys)
        if len(keys) != len(first) or (order < 0).any():
            odd = sorted(key.replace("\t", " ") for key in {*first.to_pylist()} ^ {*keys.to_pylist()})
            raise GriskError(
                f"{prefixes[0]}.fam and {prefixes[i]}.fam hold different people ({listing(odd, 3)}); "
                "choose those they share with --keep or --remove"
            )
        chosen[i] = chosen[i][order]
    return tuple(chosen)


def _require_y_on_24(fileset: Fileset, rows: np.ndarray) -> None:
    females = fileset.people.sex == FEMALE
    if len(rows) and fileset.count(rows, fileset.groups(females[None])).sum() > len(rows) * females.sum() / 2:
        raise GriskError(
            f"{fileset.name}: females have calls on chromosome 24, so it cannot be Y; {_SPECIES} (22 if it is)"
        )


def format_bim(variants: Variants) -> bytes:
    return format_rows(
        [variants.chrom, variants.id, repeated("0", len(variants)), variants.pos, variants.a1, variants.a2]
    )


def format_fam(people: People, trait: Trait) -> bytes:
    unknown = repeated("0", len(people))
    return format_rows([people.fid, people.iid, unknown, unknown, people.sex, trait.codes()])
