"""One file of genotypes with its lists, whatever the format."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from grisk_cli.data.chromosomes import chromosome_name, chromosome_names, distinct_labels
from grisk_cli.data.people import People
from grisk_cli.data.texts import as_mask, first_repeat, is_among, matches, repeated
from grisk_cli.data.variants import GrowingVariants, Variants
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.formats.genotypes.alleles import SiteIndex
from grisk_cli.formats.genotypes.bed import Bed
from grisk_cli.formats.genotypes.bgen import Bgen
from grisk_cli.formats.genotypes.pgen import open_pgen
from grisk_cli.formats.genotypes.plink import NO_TRAIT, read_fam, read_psam, read_sample, read_sites
from grisk_cli.genotypes.fileset import Phenotypes
from grisk_cli.genotypes.source import Source
from grisk_cli.runtime.resources import recycle_blocks

_ANONYMOUS = r"^\(?anonymous_sample_\d+\)?$"


@dataclass(frozen=True, eq=False)
class Part:
    """What one file of a fileset gives, whatever its format."""

    source: Source
    people: People
    phenotypes: Phenotypes
    on_24: list[int]  # the numbers of a few variants whose chromosome is written as 24


def species_hint() -> str:
    return f"if the species is not human, give its number of autosomes with {option('autosomes', 'N')}"


def files_of(path: str, sample: str | None = None) -> list[str]:
    """The file of genotypes, its people's and its variants'. A .bgen may lack the last two."""
    stem, extension = os.path.splitext(path)
    if extension == ".bgen":
        return [path, sample or f"{stem}.sample", f"{path}.bgi"]
    if extension == ".bed":
        return [path, f"{stem}.fam", f"{stem}.bim"]
    packed = not os.path.exists(f"{stem}.pvar") and os.path.exists(f"{stem}.pvar.zst")
    return [path, f"{stem}.psam", f"{stem}.pvar{'.zst' * packed}"]


def _add(source: str, chunks: Iterable[Variants], autosomes: int, add: Callable[[Variants], np.ndarray]) -> list[int]:
    """Add the sites with their chromosomes named, and return the rows of a few whose chromosome is written as 24."""
    on_24: list[int] = []
    for chunk in chunks:
        distinct = [chromosome_name(label) for label in distinct_labels(chunk.chrom).to_pylist()]
        if beyond := [label for label in distinct if label.isdecimal() and int(label) > autosomes + 4]:
            name = chunk.name(int(is_among(chromosome_names(chunk.chrom), beyond[:1]).argmax()))
            raise GriskError(f"{source} has chromosome {beyond[0]}, above {autosomes + 4}, at {name}; {species_hint()}")
        rows = add(chunk.with_autosomes(autosomes))
        if "24" in distinct:
            on_24 += rows[is_among(chromosome_names(chunk.chrom), ["24"])][: 200 - len(on_24)].tolist()
    return on_24


def _bgen_people(bgen: Bgen, sample: str, named: bool) -> tuple[People, Phenotypes]:
    """From the .sample, which must agree with any IDs in the file; or else those."""
    if not named and not os.path.exists(sample):
        if bgen.names is None:
            raise GriskError(
                f"{bgen.path} holds no IDs and there is no {sample}; put its people's file there "
                f"({option('sample')} names another for the main genotypes, but not for a reference)"
            )
        people = People(repeated("0", bgen.people), pa.array(bgen.names, pa.string()), np.zeros(bgen.people, np.int8))
        if (row := first_repeat(people.iid)) is not None:
            raise GriskError(
                f"{bgen.path}: the ID {people.iid[row]} comes twice; give each person their own in a .sample"
            )
        return people, Phenotypes(bgen.path, repeated(NO_TRAIT, bgen.people))
    people, phenotypes = read_sample(sample)
    if len(people) != bgen.people:
        raise GriskError(
            f"{sample} lists {counted(len(people), 'person')} and {bgen.path} has {bgen.people:,}, "
            "so it is cut off or another file's"
        )
    if bgen.names:
        names = pa.array(bgen.names, pa.string())
        spellings = [
            people.iid,
            people.fid,
            *(pc.binary_join_element_wise(people.fid, people.iid, sign) for sign in "_ "),
        ]
        agree = np.logical_or.reduce([as_mask(pc.equal(names, one)) for one in spellings])
        anonymous = matches(names, _ANONYMOUS).all()
        if not agree.all() and not anonymous:
            row = int(agree.argmin())
            raise GriskError(
                f"{sample} is another file's, or in another order: person {row + 1:,} is {people.iid[row]} there and "
                f"{names[row]} in {bgen.path}"
            )
    return people, phenotypes


def open_part(path: str, sample: str | None, autosomes: int, variants: GrowingVariants) -> Part:
    """Its variants are added to `variants`."""
    (_, of_people, of_variants), sites = files_of(path, sample), SiteIndex(variants)
    if not (is_bed := path.endswith(".bed")):
        recycle_blocks()
    if path.endswith(".bgen"):
        people, phenotypes = _bgen_people(bgen := Bgen(path), of_people, sample is not None)
        return Part(bgen, people, phenotypes, _add(path, bgen.list_sites(sites), autosomes, sites.add))
    people, phenotypes = read_fam(of_people) if is_bed else read_psam(of_people)
    on_24 = _add(of_variants, read_sites(of_variants), autosomes, sites.add_whole if is_bed else sites.add)
    if not sites.count:
        raise GriskError(f"{of_variants} lists no variants")
    source = Bed.open(path, len(people), sites.rows) if is_bed else open_pgen(path, len(people), sites)
    return Part(source, people, phenotypes, on_24)
