"""Reading .pgen and .bgen: their lists, several alleles, damage, and the public examples."""

import os
import shlex
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bgen import BgenWriter
from pgenlib import PgenWriter

from grisk_cli import api
from tests.driving import SHARED, STUDY, grisk, needs_plink, needs_public_data, plink, read_table, refused
from tests.oracles import BIM, imputed, load, make, save, save_bgen, save_pgen

EXAMPLES = SHARED / "dosage"


def copies_in(path, **options):
    fileset = api.open_fileset(path, **options)
    dosages = fileset.dosages(np.arange(len(fileset.variants))).T
    return np.where(dosages < 0, np.nan, dosages), fileset


@pytest.fixture
def dosages():
    """Also written as s.pgen and s.bgen."""
    calls, bim, fam = load(STUDY)
    values = imputed(np.random.default_rng(1), calls)
    save_pgen("s", values, bim, fam)
    save_bgen("s", values, bim, fam)
    return values


def test_both_formats_with_and_without_an_index_in_a_folder_that_gains_no_file(dosages):
    for path in ("s.pgen", "s.bgen", "unindexed"):
        if path == "unindexed":
            os.remove(f"{(path := 's.bgen')}.bgi")
        before = set(os.listdir())
        found, fileset = copies_in(path)
        assert np.allclose(found, dosages, atol=7e-5, equal_nan=True) and set(os.listdir()) == before
        assert fileset.variants.a1.to_pylist() == list(load(STUDY)[1].FIRST)
        assert np.array_equal(api.fam_trait(fileset).values, api.fam_trait(api.open_fileset(STUDY)).values, True)


def test_a_packed_pvar_with_a_vcf_header_and_a_psam_without_fids(dosages):
    header, *rows = Path("s.pvar").read_text().splitlines()
    lines = ["##fileformat=VCFv4.3", '##INFO=<ID=R2,Number=1,Type=Float,Description="r2, as ALT has it">']
    lines += [f"##contig=<ID={number}>" for number in range(3000)]
    with pa.CompressedOutputStream("s.pvar.zst", "zstd") as file:
        file.write("\n".join([*lines, f"{header}\tQUAL\tINFO", *(f"{row}\t.\tR2=0.9" for row in rows), ""]).encode())
    os.remove("s.pvar")
    people = read_table(Path("s.psam"))
    people["height"] = np.random.default_rng(2).normal(170, 9, len(people))
    people[["IID", "SEX", "PHENO1", "height"]].rename(columns={"IID": "#IID"}).to_csv("s.psam", sep="\t", index=False)
    found, fileset = copies_in("s")
    assert np.array_equal(found, dosages, True) and set(fileset.people.fid.to_pylist()) == {"0"}
    assert "several traits; choose one with --pheno-name: PHENO1, height" in refused("assoc --pfile s")
    assert set(grisk("assoc --pfile s --pheno-name height").table.TRAIT) == {"height"}
    Path("two.txt").write_text("p0 p0\np5 p5\n")
    assert api.open_fileset("s", keep=api.read_people_list("two.txt")).people.iid.to_pylist() == ["p0", "p5"]


def test_a_sample_file_serves_as_a_table_and_may_be_elsewhere(dosages):
    os.rename("s.sample", "people.sample")
    assert set(copies_in("s.bgen")[1].people.fid.to_pylist()) == {"0"}  # the file's own IDs
    named = grisk("assoc --bgen s.bgen --sample people.sample --pheno-name status --keep people.sample").table
    assert np.allclose(named.BETA, grisk("assoc --pfile s").table.BETA, atol=2e-3, equal_nan=True)


def test_helper_processes_give_the_same_scores_and_the_same_errors(dosages, model, monkeypatch, run_with):
    ((_, weights),) = api.read_models(model)
    alone = api.score(weights, api.open_fileset("s.bgen")).columns["SCORE"]
    monkeypatch.setattr("grisk_cli.formats.genotypes.bgen.WORTH_HELPERS", 0)
    run_with(threads=2, block_bytes=700)
    fileset, damaged = api.open_fileset("s.bgen"), api.open_fileset("s.bgen")
    fileset.sources[0]._records = None  # so that only a helper can read it
    rows, everyone = np.arange(160), fileset.subsets(np.ones((1, len(dosages)), bool))
    assert np.allclose(fileset.tally(rows, everyone)[:, 0, 3], np.nansum(dosages**2, axis=0), atol=0.05)
    assert np.array_equal(api.score(weights, damaged).columns["SCORE"], alone)
    damaged.sources[0]._positions[100] += 1
    with pytest.raises(api.GriskError, match="stands where"):
        damaged.tally(rows, everyone)


def test_per_chromosome_files_of_any_format_and_order_of_people(dosages):
    _, bim, fam = load(STUDY)
    values, first = dosages.copy(), (bim.CHROM == "1").to_numpy()
    values[:, first] = values[:, first].round()
    save_pgen("whole", values, bim, fam)
    save_pgen("chr1", values[:, first], bim[first], fam)
    save_pgen("chr2", values[::-1, ~first], bim[~first], fam[::-1])
    assert grisk("assoc --pfile 'chr*'").out == grisk("assoc --pfile whole").out


SITES = [["A", "C"], ["A", "C", "G"], ["T", "TA"], ["G", "A", "GT", "T"], ["C", "T"]]


@pytest.mark.parametrize("kind", ["pgen", "bgen", "phased bgen"])
def test_each_of_several_alleles_is_counted_against_the_rest(kind):
    rng, people = np.random.default_rng(3), [f"p{i}" for i in range(201)]
    haplotypes = [rng.integers(len(alleles), size=(201, 2)).astype(np.int32) for alleles in SITES]
    if kind == "pgen":
        with PgenWriter(b"m.pgen", 201, len(SITES), False, allele_ct_limit=4) as writer:
            for alleles, pairs in zip(SITES, haplotypes, strict=True):
                writer.append_alleles(np.sort(pairs).ravel(), False, len(alleles))
        lines = [f"1\t{at + 1}\trs{at}\t{alleles[0]}\t{','.join(alleles[1:])}\n" for at, alleles in enumerate(SITES)]
        Path("m.pvar").write_text("".join(["#CHROM\tPOS\tID\tREF\tALT\n", *lines]))
        Path("m.psam").write_text("\n".join(["#IID", *people, ""]))
    else:
        with BgenWriter("m.bgen", 201, samples=people) as writer:
            for at, (alleles, pairs) in enumerate(zip(SITES, haplotypes, strict=True)):
                high, count = pairs.max(axis=1), len(alleles)
                unphased = np.eye(count * (count + 1) // 2)[high * (high + 1) // 2 + pairs.min(axis=1)]
                chances = np.eye(count)[pairs].reshape(201, -1) if "phased" in kind else unphased
                writer.add_variant(f"rs{at}", f"rs{at}", "1", at + 1, alleles, chances, phased="phased" in kind)
    rows = [
        (0, "C", "A", 1),
        (1, "A", "G", 10),
        (1, "G", "A", 100),
        (3, "T", "G", 1000),
        (3, "GT", "G", 1e4),
        (4, "C", "T", 1e5),
    ]
    weights = pd.DataFrame([(1, at + 1, *rest) for at, *rest in rows])
    weights.to_csv(
        "pgs.txt",
        sep="\t",
        index=False,
        header=["chr_name", "chr_position", "effect_allele", "other_allele", "effect_weight"],
    )
    expected = sum(weight * (haplotypes[at] == SITES[at].index(allele)).sum(axis=1) for at, allele, _, weight in rows)
    fileset = api.open_fileset("m")
    assert np.array_equal(api.score(api.read_models("pgs.txt"), fileset).columns["pgs"], expected)
    statistics = api.associate(fileset, api.Trait("y", expected + rng.normal(size=201), False))
    own = statistics.to_pandas().query("ID == 'rs1'")
    assert [*zip(own.A1, own.A2, strict=True)] == [("C", "G,A"), ("G", "C,A"), ("A", "C,G")]
    assert np.allclose(own.A1_FREQ, [(haplotypes[1] == allele).mean() for allele in (1, 2, 0)])
    api.write_model("all.tsv", api.make_weights(statistics, api.Choice(everything=True), "count"))
    assert sorted(read_table(Path("all.tsv")).query("ID == 'rs1'").A1) == ["C", "G"]  # they imply the reference
    split = [(at, allele, alleles[0]) for at, alleles in enumerate(SITES) for allele in range(1, len(alleles))]
    bim = pd.DataFrame([("1", ".", 0, at + 1, SITES[at][allele], first) for at, allele, first in split], columns=BIM)
    calls = np.transpose([(haplotypes[at] == allele).sum(axis=1) for at, allele, _ in split])
    filesets = fileset, api.open_fileset(save("split", calls, bim, load(make("plain", calls))[2]))
    scores = (api.score(api.read_models("all.tsv"), one, api.Scoring(min_match=1)).columns["all"] for one in filesets)
    assert np.array_equal(*scores)


def shorten(path, by):
    os.truncate(path, os.path.getsize(path) - by)


def drop_last_line(path):
    Path(path).write_text("".join(Path(path).read_text().splitlines(True)[:-1]))


def swap_people(path):
    header, types, first, second, *rest = Path(path).read_text().splitlines(True)
    Path(path).write_text("".join([header, types, second, first, *rest]))


def move_variant(path):
    with sqlite3.connect(path) as index:
        index.execute("UPDATE Variant SET position = position + 1 WHERE rsid = 'v7'")
    index.close()


@pytest.mark.parametrize(
    ("path", "damage", "cause"),
    [
        ("s.pgen", lambda: shorten("s.pgen", 9), "s.pgen is cut off or damaged"),
        ("s.pgen", lambda: os.truncate("s.pgen", 40), "s.pgen is cut off or damaged"),
        ("s.pgen", lambda: shutil.copy("s.bgen", "s.pgen"), "not a PLINK .pgen"),
        ("s.pgen", lambda: drop_last_line("s.pvar"), r"160 variants and its .pvar lists 159"),
        ("s.pgen", lambda: drop_last_line("s.psam"), "people and its .psam lists"),
        ("s.pgen", lambda: os.remove("s.psam"), "s.psam: No such file"),
        ("s.bgen", lambda: shorten("s.bgen", 9), "stale or cut off"),
        ("s.bgen", lambda: (shorten("s.bgen", 9), os.remove("s.bgen.bgi")), "s.bgen is cut off or damaged"),
        ("s.bgen", lambda: (shorten("s.bgen", 9000), os.remove("s.bgen.bgi")), "s.bgen is cut off or damaged"),
        ("s.bgen", lambda: shutil.copy("s.pvar", "s.bgen"), "not a .bgen"),
        ("s.bgen", lambda: drop_last_line("s.sample"), "s.sample lists"),
        ("s.bgen", lambda: swap_people("s.sample"), "in another order: person 1"),
        ("s.bgen", lambda: shutil.copy("s.psam", "s.sample"), "not a .sample file"),
        ("s.bgen", lambda: shutil.copy("s.pvar", "s.bgen.bgi"), "s.bgen.bgi is damaged"),
        ("s.bgen", lambda: move_variant("s.bgen.bgi"), "its .bgi is another file's"),
    ],
)
def test_damage_gets_one_clear_error(dosages, path, damage, cause):
    damage()
    with pytest.raises(api.GriskError, match=cause):
        copies_in(path)


@pytest.mark.parametrize("path", ["s.pgen", "s.bgen"])
def test_changed_bytes_never_crash_the_library(dosages, path):
    os.remove("s.bgen.bgi")
    whole, rng, refusals = Path(path).read_bytes(), np.random.default_rng(4), 0
    for attempt in range(60):
        data = bytearray(whole)
        for at in rng.integers(len(data) if attempt % 2 else 700, size=1 + attempt % 4):
            data[at] = rng.integers(256)
        Path(path).write_bytes(data)
        try:
            assert not (copies_in(path)[0] > 2).any()
        except api.GriskError:
            refusals += 1
    assert refusals > 10


@needs_plink
@pytest.mark.parametrize("field", ["DS", "GP"])
def test_the_line_that_converts_a_vcf_keeps_its_dosages(field):
    values = {"DS": ["0.25", "1.5", "2"], "GP": ["0.75,0.25,0", "0,0.5,0.5", "0,0,1"]}[field]
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    lines += [f'##FORMAT=<ID={field},Number=.,Type=Float,Description="Imputed">']
    lines += ["\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", "a", "b", "c"])]
    calls = [f"{call}:{value}" for call, value in zip(["0/0", "0/1", "1/1"], values, strict=True)]
    Path("my set.vcf").write_text(
        "\n".join([*lines, "\t".join(["1", "5", "rs1", "A", "G", ".", ".", ".", f"GT:{field}", *calls]), ""])
    )
    plink(refused(f"assoc --pfile {shlex.quote('my set.vcf')}").partition("convert it with: ")[2])
    assert copies_in("my set")[0].ravel().tolist() == [0.25, 1.5, 2]


@needs_plink
@needs_public_data
@pytest.mark.parametrize(
    "name",
    ["cineca.pgen", "haplotypes.bgen", "regenie_3chr.bgen", "regenie_3chr_zstd.bgen"]
    + [f"example.{kind}.bgen" for kind in ("3bits", "8bits", "16bits.zstd")],
)
def test_the_public_examples_are_read_as_plink_reads_them(name):
    sample = [EXAMPLES / "regenie_3chr.sample"] * name.startswith("regenie")
    source = f"--pfile {EXAMPLES}/cineca" if "pgen" in name else f"--bgen {EXAMPLES / name} ref-first"
    plink(f"plink2 {source} {''.join(f'--sample {one}' for one in sample)} --make-pgen --sort-vars --out p")
    plink("plink2 --pfile p --export Av --out p")
    theirs, (found, fileset) = read_table(Path("p.traw")).set_index("SNP"), copies_in(EXAMPLES / name, sample=sample)
    theirs = theirs.loc[fileset.variants.id.to_pylist()]
    assert list(theirs.COUNTED) == fileset.variants.a2.to_pylist()
    assert np.allclose(2 - found, theirs.iloc[:, 5:].to_numpy(float).T, atol=6e-4, equal_nan=True)


@needs_public_data
def test_the_example_of_several_ploidies():
    with pytest.raises(api.GriskError, match="M5 has people with 3 copies"):
        copies_in(EXAMPLES / "complex.bgen")
    found, fileset = copies_in(EXAMPLES / "complex.bgen", variants=api.VariantFilter(exclude=["M5", "M10"]))
    by_site = pd.DataFrame(found.T).groupby(np.array(fileset.variants.id.to_pylist()))
    assert (by_site.sum().loc[["M4", "M6", "M7", "M8", "M9"]] == 2).all(axis=None)  # every allele, once
    assert by_site.get_group("M4").to_numpy().tolist() == [[0, 0, 1, 0], [0, 0, 0, 1], [2, 2, 1, 1]]
    assert by_site.get_group("V2").to_numpy().tolist() == [[0, 0, 0, 2]]  # one copy counts as two
    assert "holds no IDs" in refused(f"assoc --bgen {EXAMPLES}/regenie_3chr_zstd.bgen")
