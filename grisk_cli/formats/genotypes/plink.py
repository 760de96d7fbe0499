"""PLINK 1's .fam and .bim, beside their .bed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from grisk_cli.data.chromosomes import chromosome_names, distinct_labels
from grisk_cli.data.people import FEMALE, MALE, People, Trait
from grisk_cli.data.texts import first_repeat, is_among, repeated
from grisk_cli.data.variants import GrowingVariants, Variants
from grisk_cli.errors import option
from grisk_cli.formats.genotypes.bed import Bed
from grisk_cli.formats.text.cells import Rows
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.writing import format_rows
from grisk_cli.genotypes.fileset import Phenotypes
from grisk_cli.genotypes.source import Source
from grisk_cli.runtime.files import Path
from grisk_cli.runtime.resources import require_within_limit

EXTENSIONS = (".bed", ".bim", ".fam")


@dataclass(frozen=True, eq=False)
class Part:
    """What one file of a fileset gives, whatever its format."""

    source: Source
    people: People
    phenotypes: Phenotypes
    on_24: list[int]  # the numbers of a few variants whose chromosome is written as 24


def open_part(prefix: str, autosomes: int, variants: GrowingVariants) -> Part:
    """Its variants are added to `variants`."""
    (people, phenotypes), before = read_fam(f"{prefix}.fam"), variants.count
    on_24 = read_bim(f"{prefix}.bim", autosomes, variants)
    bed = Bed.open(f"{prefix}.bed", len(people), variants.count - before)
    return Part(bed, people, Phenotypes(f"{prefix}.fam", phenotypes), on_24)


def species_hint() -> str:
    return f"if the species is not human, give its number of autosomes with {option('autosomes', 'N')}"


def read_fam(path: Path) -> tuple[People, pa.Array]:
    """The people and their phenotypes, as text."""
    rows = TextTable(path, fixed=["FID", "IID", "father", "mother", "sex", "phenotype"]).read([0, 1, 4, 5])
    require_within_limit(len(rows), "people")
    male, female = (is_among(rows.text(4), codes) for codes in (["1", "M", "m"], ["2", "F", "f"]))
    people = People(rows.text(0), rows.text(1), (male * MALE + female * FEMALE).astype(np.int8))
    if (row := first_repeat(people.keys())) is not None:
        rows.fail(row, f"FID {people.fid[row]} and IID {people.iid[row]} come twice; give each person their own IDs")
    return people, rows.text(5)


def read_bim(path: str, autosomes: int | None, variants: GrowingVariants) -> list[int]:
    """Add a .bim's variants, and return the numbers of a few whose chromosome is written as 24."""

    def convert(rows: Rows) -> tuple[Variants, np.ndarray]:
        labels = chromosome_names(rows.text(0))
        distinct = distinct_labels(labels).to_pylist()
        if autosomes and (beyond := [label for label in distinct if label.isdecimal() and int(label) > autosomes + 4]):
            rows.refuse(is_among(labels, beyond), 0, f"above {autosomes + 4}; {species_hint()}")
        chunk = Variants(
            chromosome_names(labels, autosomes) if autosomes else labels,
            rows.positions(3),
            rows.text(1),
            rows.text(4),
            rows.text(5),
        )
        return chunk, np.flatnonzero(is_among(labels, ["24"]) if "24" in distinct else [])

    table = TextTable(path, fixed=["chromosome", "ID", "centimorgans", "position", "allele 1", "allele 2"])
    on_24: list[int] = []
    for chunk, rows in table.map(convert, [0, 1, 3, 4, 5]):
        on_24 += (variants.count + rows[: 200 - len(on_24)]).tolist()
        variants.add(chunk)
    return on_24


def format_bim(variants: Variants) -> bytes:
    return format_rows(
        [variants.chrom, variants.id, repeated("0", len(variants)), variants.pos, variants.a1, variants.a2]
    )


def format_fam(people: People, trait: Trait) -> bytes:
    unknown = repeated("0", len(people))
    return format_rows([people.fid, people.iid, unknown, unknown, people.sex, trait.codes()])
