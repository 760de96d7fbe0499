import shutil
from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import SHARED, STUDY, grisk, needs_public_data, refused
from tests.oracles import load, make, random_calls, save


@pytest.fixture
def copy():
    for extension in ("bed", "bim", "fam"):
        shutil.copyfile(f"{STUDY}.{extension}", f"copy.{extension}")


def edit(path, change):
    Path(path).write_bytes(change(Path(path).read_bytes()))


def decoded(fileset):
    calls = fileset.calls(np.arange(len(fileset.variants)), np.zeros(len(fileset.variants), bool)).T
    return np.where(calls == 3, np.nan, calls)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(),
        lambda text: b"\n" + text.replace(b"\n", b"\n\n", 50) + b"\n \n",
        lambda text: b"  " + text.replace(b" ", b"\t").replace(b"\t", b" \t ").replace(b"\n", b" \n "),
        lambda text: text.replace(b"\n", b"\textra\n", 70),
        lambda text: b"\xef\xbb\xbf" + text,
    ],
)
def test_layout_of_fam_and_bim_changes_nothing(copy, statistics, change):
    edit("copy.fam", change)
    edit("copy.bim", change)
    assert grisk("assoc --bfile copy.bed").out == statistics.read_text()


def test_ids_stay_as_typed_and_chromosomes_get_one_spelling():
    calls, bim, fam = load(make("set", random_calls(np.random.default_rng(1), 5, 9)))
    ids, labels = (
        ["007", "NA", "1e5", "a#b", '"x'],
        ["01", "chr1", "23", "chrX", "24", "25", "26", "chrM", "scaffold_7"],
    )
    fileset = api.open_fileset(
        save("odd", calls, bim.assign(CHROM=labels, POS=["1e+05", "0", *"7654321"]), fam.assign(IID=ids))
    )
    assert fileset.people.iid.to_pylist() == ids
    assert fileset.variants.chrom.to_pylist() == ["1", "1", "X", "X", "Y", "XY", "MT", "MT", "scaffold_7"]
    assert fileset.variants.pos.tolist()[:3] == [100_000, 0, 7]
    assert api.open_fileset("odd", autosomes=25).variants.chrom.to_pylist()[2:7] == ["23", "X", "24", "25", "X"]


@pytest.mark.parametrize(
    ("extension", "change", "cause"),
    [
        ("bed", lambda data: data[:-1], "truncated"),
        ("bed", lambda data: data + b"\0", "another fileset"),
        ("bed", lambda data: b"abc" + data[3:], "not a PLINK .bed"),
        ("fam", lambda text: text.replace(b"p1 ", b"p0 ", 1), "copy.fam, line 2: FID f0 and IID p0 come twice"),
        ("fam", lambda text: b"", "copy.fam is empty"),
        ("bim", lambda text: text.replace(b"\t120000\t", b"\tabc\t"), "copy.bim, line 3: position is 'abc'"),
        ("bim", lambda text: text.replace(b"\t120000\t", b"\t"), "line 3: 5 fields where 6"),
        ("bim", lambda text: text.replace(b"MT\t", b"27\t"), "--autosomes"),
        (
            "bim",
            lambda text: text.replace(b"XY\t", b"24\t").replace(b"Y\t", b"2\t"),
            "females have calls on chromosome 24",
        ),
    ],
)
def test_a_broken_fileset_is_refused_with_its_cause(copy, extension, change, cause):
    edit(f"copy.{extension}", change)
    assert cause in refused("assoc --bfile copy -o out.tsv")


def test_other_genotype_formats_get_the_line_that_converts_them():
    for name in ("a.ped", "b c.vcf.gz"):
        Path(name).touch()
    assert "plink2 --pedmap a --make-pgen --out a" in refused("assoc --bfile a")
    assert "plink2 --vcf 'b c.vcf.gz'" in refused("assoc --bfile 'b c.vcf.gz'")


def test_sample_major_files_are_read():
    calls = random_calls(np.random.default_rng(2), 7, 10, 0.2)
    make("set", calls)
    Path("set.bed").write_bytes(b"\x6c\x1b\x00" + Path(f"{make('turned', calls.T)}.bed").read_bytes()[3:])
    assert np.array_equal(decoded(api.open_fileset("set")), calls, equal_nan=True)


def test_per_chromosome_filesets_may_order_their_people_differently(statistics):
    calls, bim, fam = load(STUDY)
    rng = np.random.default_rng(3)
    for number, part in enumerate(np.array_split(np.arange(len(bim)), 11), 1):
        order = rng.permutation(len(fam)) if number > 1 else np.arange(len(fam))
        save(f"chr{number}", calls[order][:, part], bim.iloc[part], fam.iloc[order])
    assert grisk("assoc --bfile 'chr*'").out == statistics.read_text()
    save("short", calls[1:, :3], bim[:3], fam[1:])
    assert "hold different people (f0 p0)" in refused("assoc --bfile chr2 --bfile short")
    Path("gone.txt").write_text("f0 p0\n")
    assert len(grisk("assoc --bfile chr2 --bfile short --remove gone.txt").table) == 18


@pytest.mark.parametrize("kept", [400, 11])
def test_choosing_people_and_variants_equals_cutting_the_fileset(kept):
    calls, bim, fam = load(STUDY)
    fam[:kept].to_csv("keep.fam", sep=" ", header=False, index=False)
    Path("remove.csv").write_text("note,IID\nmoved,p3\n")
    Path("extract.txt").write_text(" ".join(bim.ID[:100]))
    Path("exclude.txt").write_text("SNP\tWHY\nv5\tbad\n")
    people = (fam.index < kept) & (fam.IID != "p3")
    variants = (bim.CHROM == "1") & (bim.ID != "v5") & ~bim.POS.astype(int).between(1e6, 2e6)
    options = (
        "--keep keep.fam --remove remove.csv --extract extract.txt --exclude "
        "exclude.txt --chr chr1,X --exclude-range 1:1e6-2e6"
    )
    cut = save("cut", calls[people][:, variants], bim[variants], fam[people])
    chosen, alone = (grisk(f"assoc --bfile {given}").table for given in (f"{STUDY} {options}", cut))
    assert chosen.drop(columns="PEOPLE").equals(alone.drop(columns="PEOPLE"))


def test_a_bed_that_shrinks_while_in_use_is_an_error(copy):
    fileset = api.open_fileset("copy")
    edit("copy.bed", lambda data: data[:5000])
    with pytest.raises(api.GriskError, match="became shorter"):
        api.associate(fileset, api.fam_trait(fileset))


@needs_public_data
@pytest.mark.parametrize("bed", sorted(SHARED.glob("*/*.bed")), ids=lambda path: path.stem)
def test_every_public_fileset_equals_bed_reader_or_is_refused(bed):
    autosomes = {"sheep_chr24": 26, "glow_chr23to26": 22}.get(bed.stem)
    if autosomes:
        with pytest.raises(api.GriskError, match="autosomes"):
            api.open_fileset(bed)
    fileset = api.open_fileset(bed, autosomes=autosomes)
    calls, bim, fam = load(bed.with_suffix(""))
    assert np.array_equal(decoded(fileset), calls, equal_nan=True)
    assert (fileset.variants.id.to_pylist(), fileset.people.iid.to_pylist()) == (list(bim.ID), list(fam.IID))
