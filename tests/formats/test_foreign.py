"""Other programs' weights and statistics. Values pinned here were read from the files."""

import gzip
import math
from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import SHARED, STUDY, grisk, needs_plink, needs_public_data, plink, read_table, refused, shell
from tests.oracles import load, plain_scores, save


def first_row(variants):
    return tuple(column.tolist()[0] for column in variants.columns().values())


def only_model(text, **options):
    Path("model.txt").write_text(text)
    ((_, model),) = api.read_models("model.txt", **options)
    return model


@needs_public_data
@pytest.mark.parametrize(
    ("name", "count", "variant", "weights"),
    [
        ("PGS000001.txt.gz", 77, ("11", 0, "rs78540526", "T", "C"), 0.16220387987485377),
        ("PGS000001_hmPOS_GRCh37.txt.gz", 77, ("11", 69331418, "rs78540526", "T", "C"), 0.16220387987485377),
        ("PGS000001_hmPOS_GRCh38.txt.gz", 77, ("11", 69516650, "rs78540526", "T", "C"), 0.16220387987485377),
        ("PGS000002.txt.gz", 77, ("11", 0, "rs78540526", "T", "C"), 0.2104229869048294),
        ("PGS000002_hmPOS_GRCh37.txt.gz", 77, ("11", 69331418, "rs78540526", "T", "C"), 0.2104229869048294),
        ("PGS000002_hmPOS_GRCh38.txt.gz", 77, ("11", 69516650, "rs78540526", "T", "C"), 0.2104229869048294),
        ("PGS000662_hmPOS_GRCh38.txt.gz", 269, ("1", 5683136, "rs7542260", "T", "C"), 0.102298257),
        ("PGS000781.txt.gz", 5, ("5", 1339516, "rs2736100", "C", "A"), 0.25464221837358075),
        ("PGS000802_hmPOS_GRCh37.txt", 19, ("3", 169492101, "rs10936599", "T", "C"), [0, 0.123, 0.123]),
        ("PGS000899.txt.gz", 176, ("1", 2252205, "rs36096196", "T", "C"), 0.049),
        ("PGS000957.txt.gz", 11276, ("1", 891059, "rs13303065", "T", "C"), 3.891419e-04),
        ("PGS003378_hmPOS_GRCh38.txt.gz", None, ("1", 87734095, "rs12131120", "T", "A"), 0.0333),
        ("PGS003766_hmPOS_GRCh38.txt.gz", None, ("1", 10506215, ".", "C", "T"), 0.039),
        ("PGS004255_hmPOS_GRCh38.txt.gz", None, ("6", 32609603, ".", "G", "A"), [-0.0983381, 0.0893416, 0.4437184]),
    ],
)
def test_catalog_files(name, count, variant, weights):
    ((label, model),) = api.read_models(SHARED / "pgs" / name)
    assert label == name.split(".")[0] and first_row(model.variants) == variant
    assert model.table()[0] == pytest.approx(
        weights if isinstance(weights, list) else [0, weights, 2 * weights], rel=1e-12
    )
    with (gzip.open if name.endswith(".gz") else open)(SHARED / "pgs" / name, "rt") as file:
        assert (
            len(model.variants) == sum(not line.startswith("#") for line in file) - 1 == (count or len(model.variants))
        )


@needs_public_data
@pytest.mark.parametrize(
    ("name", "variant", "effect_allele", "effect", "p"),
    [
        ("sumstats/bolt-lmm.stats", ("17", 2748, "rs143500173", "T", "A"), "T", 0.485396, 0.23),
        ("sumstats/daner.txt", ("22", 48622864, "rs190793833", "G", "A"), "A", math.log(0.9548), 0.9353),
        ("sumstats/metal-edited.txt", ("1", 71002191, "rs2780747", "G", "A"), "A", 0.0201, 0.6119),
        ("sumstats/plink19-ci.assoc.logistic", ("1", 78730865, "rs35978825", "T", "."), "T", math.log(1.03), 0.6118),
        ("sumstats/plink19.assoc", ("10", 101955, "rs7909677", "G", "A"), "G", math.log(0.9074), 0.6222),
        ("sumstats/plink19.assoc.logistic", ("10", 101955, "rs7909677", "G", "."), "G", math.log(0.9039), 0.6154),
        (
            "sumstats/plink2.PHENO1.glm.logistic.hybrid",
            ("10", 101955, "rs7909677", "G", "A"),
            "G",
            math.log(0.903861),
            0.615426,
        ),
        ("sumstats/regenie.regenie", ("1", 1, "1", "2", "1"), "1", 0.0775674, 10**-0.133163),
        ("sumstats/saige.txt", ("1", 4, "rs4", "C", "A"), "C", -0.0665671, 0.933054),
        ("lassosum/summarystats.txt", ("21", 24809320, "rs200704", "T", "A"), "A", math.log(1.01), 0.66),
    ],
)
def test_summary_statistics(name, variant, effect_allele, effect, p):
    statistics = api.read_statistics(SHARED / name)
    assert first_row(statistics.variants) == variant
    assert statistics.columns["BETA"][0] == pytest.approx(effect if effect_allele == variant[3] else -effect)
    assert 10 ** -statistics.columns["NEG_LOG10_P"][0] == pytest.approx(p)
    assert len(api.make_weights(statistics, api.Choice(), "bayes").variants) > 0


def test_gwas_ssf_keeps_the_rank_of_tiny_p_values():
    header = (
        "chromosome base_pair_location effect_allele other_allele odds_ratio "
        "standard_error effect_allele_frequency p_value info"
    )
    rows = [
        "1 100 A G 2 #NA 0.2 1e-320 0.9",
        "25 100 T C 0.5 0.1 #NA 6.7e-536 1",
        "2 100 G A 1.1 0.1 0.001 0.2 1",
        "3 9 G A 9 1 0.3 0.03 0.2",
    ]
    Path("gwas.tsv").write_text("\n".join([header, *rows]).replace(" ", "\t"))
    model = grisk("weights gwas.tsv --top 3 --min-info 0.8").table
    assert list(model.CHROM) == ["MT", "1", "2"]
    assert list(model.W2) == pytest.approx([math.log(0.5), -2 * math.log(2), 2 * math.log(1.1)])
    assert list(grisk("weights gwas.tsv --all --maf 0.01").table.CHROM) == ["1", "3"]


def test_other_columns_can_be_named_and_only_additive_tests_are_kept():
    Path("gwas.txt").write_text("name risk size chance TEST\nv1 T 0.5 0.01 ADD\nv1 T 9 1e-9 age\n")
    assert "--columns" in refused("weights gwas.txt --all")
    assert list(grisk("weights gwas.txt --all --columns ID=name,A1=risk,BETA=size,P=chance").table.W1) == [0.5]
    Path("unclear.txt").write_text("SNP Allele1 Allele2 BETA P\nv1 A G 0.5 0.01\n")
    assert "which column is the effect allele" in refused("weights unclear.txt --all")
    assert "choose variants with grisk weights" in refused(f"score unclear.txt --bfile {STUDY}")


def test_catalog_flags_and_weight_types():
    header = "rsID\teffect_allele\teffect_weight\tweight_type\tis_dominant\tis_recessive\tis_haplotype\n"
    rows = "a\tA\t2\t\tTrue\tFalse\t\nb\tA\t3\tbeta\tFalse\tTrue\t\nc\tA\t4\tHR\t\t\t\nd\tA\t\t\t\t\tTrue\n"
    model = only_model("#weight_type=OR\n" + header + rows)
    assert model.table()[:3] == pytest.approx(
        np.array([[0, math.log(2), math.log(2)], [0, 0, 3], [0, math.log(4), math.log(16)]])
    )
    assert list(model.unusable) == [False, False, False, True]


@pytest.mark.parametrize(
    ("header", "names"),
    [("", ["s_1", "s_2"]), ("SNP A1 old new\n", ["s_old", "s_new"]), ("x yy first second\n", ["s_first", "s_second"])],
)
def test_each_column_of_a_plink_score_file_is_a_model(header, names):
    Path("s.txt").write_text(header + "v1 A 0.5 1\nv2 C -2 0\n")
    models = dict(api.read_models("s.txt"))
    assert list(models) == names
    assert [model.weights.ravel().tolist() for model in models.values()] == [[0.5, -2], [1, 0]]


def test_damaged_weights_stop_with_one_message(model):
    grisk(f"weights {model.with_name('statistics.tsv')} --all --format plink -o whole.txt.gz")
    Path("cut.txt.gz").write_bytes(Path("whole.txt.gz").read_bytes()[:-30])
    assert "cut off" in refused(f"score cut.txt.gz --bfile {STUDY}")
    for weight in ("0.1.2", "NA", "inf"):
        Path("bad.txt").write_text(f"rsID\teffect_allele\teffect_weight\nv1\tA\t0.3\nv2\tA\t{weight}\n")
        assert "bad.txt, line 3: effect_weight is" in refused(f"score bad.txt --bfile {STUDY}")
    Path("future.tsv").write_text(model.read_text().replace("grisk_model=2", "grisk_model=3"))
    assert "upgrade grisk" in refused(f"score future.tsv --bfile {STUDY}")


@pytest.fixture
def complete():
    calls, bim, fam = load(STUDY)
    female_y = (fam.SEX != "1").to_numpy()[:, None] & (bim.CHROM == "Y").to_numpy()
    return save("complete", np.where(female_y, np.nan, np.nan_to_num(calls)), bim, fam)


@pytest.mark.parametrize(
    ("scheme", "style"),
    [
        ("additive", "plink"),
        ("count", "plink"),
        ("additive", "pgs"),
        ("count", "pgs"),
        ("genotypic", "pgs"),
        ("best", "pgs"),
        ("dominant", "pgs"),
    ],
)
def test_an_exported_model_reads_back_to_the_same_scores(statistics, complete, scheme, style):
    command = f"weights {statistics} --all --scheme {scheme}"
    scores = grisk(f"score --bfile {complete}", grisk(f"{command} --format {style}").out).table.SCORE
    assert np.allclose(scores, plain_scores(grisk(command).table, complete), rtol=0, atol=1e-11)


@needs_plink
@pytest.mark.parametrize("scheme", ["additive", "count"])
def test_plink_gives_an_exported_model_the_same_scores(statistics, complete, scheme):
    command = f"weights {statistics} --all --scheme {scheme}"
    grisk(f"{command} --format plink -o exported.txt")
    plink(f"plink2 --bfile {complete} --score exported.txt header no-mean-imputation cols=+scoresums --out theirs")
    assert np.allclose(
        read_table(Path("theirs.sscore")).SCORE1_SUM,
        grisk(f"score --bfile {complete}", grisk(command).out).table.SCORE,
        atol=1e-4,
    )


def test_a_format_that_cannot_hold_the_model_is_refused(statistics):
    assert "not additive" in refused(f"weights {statistics} --top 5 --scheme genotypic --format plink -o out.txt")
    assert "cannot hold a calibration" in refused(
        f"weights {statistics} --top 5 --calibrate --bfile {STUDY} --format pgs", status=2
    )


@needs_public_data
def test_sums_equal_the_catalog_calculators():
    folder = SHARED / "cineca"
    ours = grisk(f"score {folder}/PGS001229_22.txt --bfile {folder}/cineca_synthetic_subset --ambiguous drop")
    theirs = read_table(folder / "expected_PGS001229_22.sscore")
    assert "matched 782 of" in ours.err
    assert np.allclose(ours.table.PGS001229_22, theirs.PGS001229_22_SUM, rtol=0, atol=1e-4)


def test_a_panel_gives_missing_weights_that_the_statistics_cannot():
    calls, bim, _ = load(STUDY)
    Path("gwas.txt").write_text(f"SNP A1 BETA P\nv0 {bim.FIRST[0]} 0.5 0.01\n")
    assert grisk(f"weights gwas.txt --all --bfile {STUDY}").table.W_MISSING[0] == pytest.approx(
        0.5 * np.nanmean(calls[:, 0])
    )


def test_a_position_with_a_thousands_point_is_refused():
    Path("gwas.csv").write_text("CHR;BP;A1;BETA\n1;160.000;A;0,5\n")
    assert "may mark thousands" in refused("weights gwas.csv --all")


@pytest.mark.parametrize(
    "scheme, kinds",
    [("count", {"additive"}), ("best", {"additive", "dominant", "recessive"}), ("genotypic", {"nonadditive"})],
)
def test_the_catalogs_own_reader_takes_an_export(scheme, kinds):
    from pgscatalog.core import ScoringFile

    calls, bim, fam = load(STUDY)
    save(
        "set",
        calls,
        bim.assign(POS=bim.POS.where(bim.index % 3 > 0, "0"), ID=bim.ID.where(bim.index % 3 < 2, ".")),
        fam,
    )
    shell(f"grisk assoc --bfile set | grisk weights --all --scheme {scheme} --format pgs -o mine.txt.gz")
    exported = ScoringFile("mine.txt.gz")
    variants = list(exported.variants)
    assert exported.pgs_id == "mine" and len(variants) > 150
    assert {str(variant.effect_type) for variant in variants} == kinds


def test_an_additive_joint_fit_can_go_to_plink_and_any_other_is_refused_before_the_fit():
    command = f"weights --scheme joint --bfile {STUDY} --chr 1"
    exported, model = (
        grisk(f"{command} --inheritance additive --format {style}").table for style in ("plink", "grisk")
    )
    assert list(exported.WEIGHT) == list(model.W1)
    assert "people" not in grisk(f"{command} --format plink", status=1).err
