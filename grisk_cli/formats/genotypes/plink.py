"""PLINK's lists of people and variants: .fam and .bim, .psam and .pvar; and Oxford's .sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.chromosomes import chromosome_names
from grisk_cli.data.people import FEMALE, MALE, People, Trait
from grisk_cli.data.texts import first_repeat, is_among, repeated
from grisk_cli.data.variants import Variants
from grisk_cli.errors import GriskError
from grisk_cli.formats.people.tables import FAMILY_COLUMNS
from grisk_cli.formats.text.cells import MISSING_WORDS, Rows
from grisk_cli.formats.text.delimited import TextTable
from grisk_cli.formats.text.dialect import column_key
from grisk_cli.formats.text.writing import format_rows
from grisk_cli.genotypes.fileset import Phenotypes
from grisk_cli.runtime.files import Path
from grisk_cli.runtime.resources import require_within_limit

_FAM = ["FID", "IID", "father", "mother", "sex", "phenotype"]
_BIM = ["chromosome", "ID", "centimorgans", "position", "allele 1", "allele 2"]
NO_TRAIT = "-9"


def _parents(rows: Rows, places: Sequence[int]) -> tuple[pa.Array, ...]:
    """Whatever stands for both a father and a mother, such as UNK, means unknown."""
    named = [rows.text(place) for place in places if not pc.all(pc.equal(rows.text(place), "0")).as_py()]
    both = named[0].filter(pc.equal(*named)).unique().to_pylist() if len(named) == 2 else []
    return tuple(pc.if_else(is_among(ids, ["0", NO_TRAIT, *MISSING_WORDS, *both]), None, ids) for ids in named)


def _people(rows: Rows, fid: int | None, iid: int, sex: int | None, parents: Sequence[int] = ()) -> People:
    """Without a FID everyone's is 0, as in PLINK 2."""
    require_within_limit(len(rows), "people")
    if not len(rows):
        raise GriskError(f"{rows.source} lists no one")
    families, sexes = (repeated("0", len(rows)) if place is None else rows.text(place) for place in (fid, sex))
    male, female = (is_among(sexes, codes) for codes in (["1", "M", "m", "male"], ["2", "F", "f", "female"]))
    people = People(families, rows.text(iid), (male * MALE + female * FEMALE).astype(np.int8), _parents(rows, parents))
    if (row := first_repeat(people.keys())) is not None:
        rows.fail(row, f"FID {people.fid[row]} and IID {people.iid[row]} come twice; give each person their own IDs")
    return people


def _phenotypes(rows: Rows, places: list[int]) -> Phenotypes:
    """Spelt as a .fam would, so that the same people are known again in any format."""
    cells = rows.text(places[0]) if len(places) == 1 else repeated(NO_TRAIT, len(rows))
    cells = pc.if_else(is_among(cells, MISSING_WORDS), NO_TRAIT, cells)
    return Phenotypes(rows.source, cells, tuple(rows.names[place] for place in places))


def read_fam(path: Path) -> tuple[People, Phenotypes]:
    rows = TextTable(path, fixed=_FAM).read(range(6))
    return _people(rows, 0, 1, 4, (2, 3)), Phenotypes(rows.source, rows.text(5))


def read_psam(path: Path) -> tuple[People, Phenotypes]:
    """Without a header it is a .fam."""
    table = TextTable(path, lambda keys: keys[0] in ("fid", "iid") and "iid" in keys[:2])
    if not table.has_header:
        return read_fam(path)
    known = fid, iid, sex = table.find("FID"), table.place("IID"), table.find("SEX")
    traits = [
        place for place, name in enumerate(table.names) if name and column_key(name) not in (*FAMILY_COLUMNS, "sex")
    ]
    parents = [place for name in ("PAT", "MAT") if (place := table.find(name)) is not None]
    rows = table.read([*(place for place in known if place is not None), *parents, *traits[:1]])
    return _people(rows, fid, iid, sex, parents), _phenotypes(rows, traits)


def read_sample(path: Path) -> tuple[People, Phenotypes]:
    """Its second line gives each column's type: 0 for IDs, B for 0 and 1, P for a quantity, D and C for covariates."""
    table = TextTable(path, lambda keys: keys[0] in ("id_1", "id", "fid", "iid", "sample", "sample_id"))
    if (types := table.take_types()) is None:
        raise GriskError(
            f"{table.source} is not a .sample file: it must start with a line of names, such as ID_1 ID_2, "
            "and one of types, such as 0 0"
        )
    paired = len(types) > 1 and types[1] == "0" and column_key(table.names[1]) != "missing"
    sex, traits = table.find("sex"), [place for place, kind in enumerate(types) if kind in ("B", "P")]
    rows = table.read({0, int(paired), sex or 0, *traits[:1]})
    phenotypes = _phenotypes(rows, traits)
    if len(traits) == 1 and types[traits[0]] == "B" and is_among(phenotypes.cells, ["0", "1", NO_TRAIT]).all():
        codes = pa.array(["1", "2", NO_TRAIT]).take(pc.index_in(phenotypes.cells, pa.array(["0", "1", NO_TRAIT])))
        phenotypes = replace(phenotypes, cells=codes)
    return _people(rows, 0 if paired else None, int(paired), sex), phenotypes


def read_sites(path: str) -> Iterator[Variants]:
    """A .bim's or a .pvar's, a chunk at a time. A .pvar without a header is a .bim."""
    table = None if path.endswith(".bim") else TextTable(path, lambda keys: keys[0] == "chrom" and "alt" in keys)
    if table and table.has_header:
        places = [table.place(name) for name in ("CHROM", "POS", "ID", "ALT", "REF")]
    else:
        table, places = TextTable(path, fixed=_BIM), [0, 3, 1, 4, 5]

    def convert(rows: Rows) -> Variants:
        return Variants(chromosome_names(rows.text(places[0])), rows.positions(places[1]), *map(rows.text, places[2:]))

    return table.map(convert, places)


def format_bim(variants: Variants) -> bytes:
    return format_rows(
        [variants.chrom, variants.id, repeated("0", len(variants)), variants.pos, variants.a1, variants.a2]
    )


def format_fam(people: People, trait: Trait) -> bytes:
    unknown = repeated("0", len(people))
    return format_rows([people.fid, people.iid, unknown, unknown, people.sex, trait.codes()])
