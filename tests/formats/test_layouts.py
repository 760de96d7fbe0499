"""Each format's columns. Every example says that each A at 1:1000, against G, adds 0.2."""

# ruff: noqa: E501

import bz2
import gzip
import math
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from grisk_cli import api
from tests.driving import grisk, refused, shell
from tests.oracles import make, random_calls

Z, OR, P = 0.2 / 0.05, math.exp(0.2), math.erfc(4 / 2**0.5)
LP, FREQUENCY = -math.log10(P), 0.7
STATISTICS = {
    "FinnGen": (f"#chrom pos ref alt rsids nearest_genes pval mlogp beta sebeta af_alt|1 1000 G A rs1,rs9 X {P} {LP} 0.2 0.05 0.7", None),
    "FinnGen R3": (f"#chrom pos ref alt rsids nearest_genes pval beta sebeta maf maf_cases|1 1000 G A rs1 X {P} 0.2 0.05 0.7 0.1", None),
    "Pan-UKBB": (f"chr pos ref alt af_AFR beta_AFR se_AFR af_controls_meta beta_meta se_meta neglog10_pval_meta|1 1000 G A 0.1 9 9 0.7 0.2 0.05 {LP}", None),
    "Pan-UKBB, ln P": (f"chr pos ref alt af_EUR beta_EUR se_EUR pval_EUR low_confidence_EUR|1 1000 G A 0.7 0.2 0.05 {math.log(P)} false", None),
    "Neale": (f"variant minor_allele minor_AF low_confidence_variant n_complete_samples AC ytx beta se tstat pval|1:1000:G:A G 0.3 false 500 700 1 0.2 0.05 4 {P}", 500),
    "GWAS-VCF": (f"##fileformat=VCFv4.2|#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT s|1 1000 . G A . PASS . AF:SE:ES:LP:SS:SI 0.7:0.05:0.2:{LP}:500", 500),
    "old harmonised": (f"hm_rsid hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta hm_odds_ratio hm_effect_allele_frequency effect_allele other_allele base_pair_location beta p_value standard_error|rs1 1 1000 G A NA {OR} 0.7 C T 77 -0.2 {P} 0.05", None),
    "GWAS-SSF, Z": (f"chromosome base_pair_location effect_allele other_allele z_score standard_error effect_allele_frequency p_value n|1 1000 A G 4 0.05 0.7 {P} 500", 500),
    "GIANT 2014": (f"MarkerName Allele1 Allele2 Freq.Allele1.HapMapCEU b SE p N|rs1 a g 0.7 0.2 0.05 {P} 500", 500),
    "GIANT 2015": (f"SNP A1 A2 Freq1.Hapmap b se p N|rs1 A G 0.7 0.2 0.05 {P} 500", 500),
    "GIANT 2018": (f"CHR POS SNP Tested_Allele Other_Allele Freq_Tested_Allele_in_HRS BETA SE P N|1 1000 rs1 A G 0.7 0.2 0.05 {P} 500", 500),
    "GIANT 2022": (f"SNPID RSID CHR POS EFFECT_ALLELE OTHER_ALLELE EFFECT_ALLELE_FREQ BETA SE P N|1:1000:G:A rs1 1 1000 A G 0.7 0.2 0.05 {P} 500", 500),
    "Biobank Japan": (f"SNP CHR POS REF ALT Frq Rsq BETA SE P LOG10P N|rs1 1 1000 G A 0.7 1 0.2 0.05 {P} {LP} 500", 500),
    "SAIGE": (f"CHR POS MarkerID Allele1 Allele2 AF_Allele2 BETA SE Tstat p.value N_case N_ctrl|1 1000 rs1 G A 0.7 0.2 0.05 80 {P} 100 400", 500),
    "GEMMA": (f"chr rs ps n_miss allele1 allele0 af beta se logl_H1 l_remle p_wald|1 rs1 1000 0 A G 0.7 0.2 0.05 -9 1 {P}", None),
    "fastGWA": (f"CHR SNP POS A1 A2 N AF1 T SE_T P_noSPA BETA SE P CONVERGE|1 rs1 1000 A G 500 0.7 80 20 0.5 0.2 0.05 {P} 1", 500),
    "COJO": (f"SNP A1 A2 freq b se p N|rs1 A G 0.7 0.2 0.05 {P} 500", 500),
    "COJO, joint": (f"Chr SNP bp refA freq b se p n freq_geno bJ bJ_se pJ LD_r|1 1:1000:G:A 1000 A 0.7 9 9 0.3 500 0.6 0.2 0.05 {P} 0", 500),
    "daner": (f"CHR SNP BP A1 A2 FRQ_A_100 FRQ_U_400 INFO OR SE P|1 rs1 1000 A G 0.8 0.7 1 {OR} 0.05 {P}", 500),
    "PLINK 2": (f"#CHROM POS ID REF ALT A1 A1_FREQ TEST OBS_CT BETA SE T_STAT P|1 1000 rs1 A G A 0.7 ADD 500 0.2 0.05 4 {P}", 500),
    "position in the ID": (f"SNP A1 freq BETA SE P|chr1_1000_G_A_b38 A 0.7 0.2 0.05 {P}", None),
}  # fmt: skip
WEIGHTS = {
    "PRS-CS": "1 x 1000 A G 2.000000e-01",
    "SBayesR": "Id Name Chrom Position A1 A2 A1Frq A1Effect SE PIP|7 v0 1 5 A G 0.7 0.2 0.03 0.9",
    "SBayesRC": "SNP A1 BETA PIP BETAlast|v0 A 0.2 0.9 0",
    "LDpred2": "chr pos a0 a1 beta beta_se n_eff beta_auto|1 1000 G A 5 1 900 0.2",
    "LDAK": "Predictor A1 A2 Centre Effect_Best|1:1000 A G 1.4 0.2",
    "ratios only where filled": f"rsID effect_allele effect_weight OR|v0 A NA {OR}",
    "a ratio beside itself": f"rsID effect_allele effect_weight OR|v0 A {OR} {OR}",
    "logged already": f"#weight_type=OR|rsID effect_allele effect_weight OR|v0 A 0.2 {OR:.2f}",
    "a ratio in words": f"#weight_type=Per-allele_hazard_ratio|rsID effect_allele effect_weight|v0 A {OR}",
    "a title and trailing tabs": "Weights|v0 A 0.2  ",
}


def saved(text, name="table.txt"):
    Path(name).write_text(text.replace(" ", "\t").replace("|", "\n") + "\n")
    return name


@pytest.fixture
def three():
    return api.open_fileset(make("three", [[0], [1], [2]], alleles=("A", "G"), spacing=1000))


@pytest.mark.parametrize("text, size", STATISTICS.values(), ids=STATISTICS)
def test_statistics(text, size):
    (row,) = api.read_statistics(saved(text)).to_pandas().to_dict("records")
    assert (row["A1"], row["A2"], row["FIT"]) == ("G", "A", "ok") and (row["POS"] == 1000 or row["ID"] == "rs1")
    assert [row[name] for name in ("BETA", "SE", "P", "A1_FREQ")] == pytest.approx([-0.2, 0.05, P, 0.3])
    assert row.get("N") == size and "," not in row["ID"]


@pytest.mark.parametrize("text", WEIGHTS.values(), ids=WEIGHTS)
def test_weights(text, three):
    (scores,) = api.score(api.read_models(saved(text)), three).columns.values()
    assert scores == pytest.approx([0, 0.2, 0.4])


def test_each_of_ldaks_models_is_a_score(three):
    scores = api.score(api.read_models(saved("Predictor A1 A2 Centre Model1 Model2|v0 A G NA 1 -3")), three).columns
    assert {name: list(column) for name, column in scores.items()} == {
        "table_Model1": [0, 1, 2],
        "table_Model2": [0, -3, -6],
    }


def test_rows_that_the_authors_distrust_or_could_not_harmonise_have_no_fit():
    for name, other in (
        ("Neale", "1:9:G:A G 0.3 true 500 700 1 9 1 9 0"),
        ("old harmonised", "NA " * 8 + "C T 9 1 0.1 1"),
    ):
        assert list(api.read_statistics(saved(f"{STATISTICS[name][0]}|{other}")).fitted) == [True, False]


def test_effects_from_z_are_those_of_the_regression_that_gave_it():
    rng = np.random.default_rng(1)
    calls = random_calls(rng, 5000, 8)
    fileset = api.open_fileset(make("set", calls))
    fitted = api.associate(
        fileset, api.Trait("y", calls @ rng.normal(0, 0.1, 8) + rng.normal(size=5000), False)
    ).to_pandas()
    spread = fitted.SE * np.sqrt((5000 + (fitted.BETA / fitted.SE) ** 2) * calls.var(axis=0))
    table = fitted.assign(Z=fitted.BETA / fitted.SE, Weight=5000)
    for columns, options in ((["Weight"], "--bfile set"), (["Weight", "A1_FREQ"], ""), ([], "--bfile set --n 5000")):
        table[["ID", "A1", "A2", "Z", *columns]].to_csv("z.tsv", sep="\t", index=False)
        weights = grisk(f"weights z.tsv --all {options}").table.set_index("ID").W1[fitted.ID]
        assert weights.to_numpy() == pytest.approx(fitted.BETA / spread, rel=0.03)
    assert "--n N" in refused("weights z.tsv --all --bfile set") and "--bfile" in refused("weights z.tsv --all --n 9")
    log_odds = grisk("weights z.tsv --top 1 --bfile set --n-cases 1000 --n-controls 4000").table.iloc[0]
    row = table.set_index("ID").loc[log_odds.ID]
    assert pytest.approx(row.Z / np.sqrt(2 * row.A1_FREQ * (1 - row.A1_FREQ) * 5000 * 0.2 * 0.8)) == log_odds.W1


@pytest.mark.parametrize(
    "text, columns, frequency",
    [
        ("SNP Allele1 Allele2 Freq1 BETA|rs1 G A 0.3 0.2", {"A1": "Allele2"}, 0.3),
        ("SNP Allele1 Allele2 Freq1 BETA|rs1 G A 0.3 0.2", {"A2": "Allele1"}, 0.3),
        ("SNP REF ALT ALT_FREQ BETA|rs1 A G 0.3 0.2", {"A1": "REF"}, 0.3),
        ("SNP A1 A2 FRQ BETA|rs1 G A 0.7 0.2", {"A1": "A2", "A2": "A1"}, 0.3),
        ("SNP A1 A2 FRQ BETA|rs1 A G 0.3 0.2", {"A2_FREQ": "FRQ"}, 0.3),
        ("SNP A1 A2 FRQ BETA|rs1 A G 0.3 0.2", {"A1_FREQ": "none"}, np.nan),
        ("SNP A1 A2 FRQ BETA|rs1 A G 30 0.2", {}, np.nan),
        ("SNP A1 A2 MAF BETA|rs1 A G 0.3 0.2", {}, np.nan),
        ("SNP A1 A2 BETA BETA|rs1 A G 9 0.2", {"BETA": 5}, np.nan),
        ("rs1 0.2 G A", {"ID": 1, "A1": 4, "A2": 3, "BETA": 2}, np.nan),
        ("name size this that|rs1 0.2 G A", {"ID": 1, "A1": 4, "A2": 3, "BETA": 2}, np.nan),
        ("variant beta p|1:1000:G:A 0.2 0.1", {"A1": "variant"}, np.nan),
        ("variant beta p|1:1000:A:G 0.2 0.1", {"A2": "variant"}, np.nan),
        ("chr pos ref alt af_meta beta_meta se_meta af_EAS beta_EAS se_EAS|1 1 G A 0.1 9 9 0.7 0.2 1", {"BETA": "beta_EAS"}, 0.3),
        ("#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b|1 1 . G A . . . ES:AF 9:0.1 0.2:0.7", {"BETA": "b"}, 0.3),
    ],
)  # fmt: skip
def test_naming_some_columns_keeps_the_others(text, columns, frequency):
    (row,) = api.read_statistics(saved(text), columns=columns).to_pandas().to_dict("records")
    assert (row["A1"], row["A2"]) == ("G", "A")
    assert [row["BETA"], row["A1_FREQ"]] == pytest.approx([-0.2, frequency], nan_ok=True)


def bgzip_block(data):
    packer = zlib.compressobj(wbits=-15)
    body = packer.compress(data) + packer.flush()
    return (
        bytes.fromhex("1f8b08040000000000ff060042430200")
        + struct.pack("<H", len(body) + 25)
        + body
        + struct.pack("<II", zlib.crc32(data), len(data))
    )


def zipped(data):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/table.tsv", data)
        archive.writestr("__MACOSX/._table.tsv", "")
    return Path("made.zip").read_bytes()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": zipped,
    "bgz": lambda data: bgzip_block(data[:999]) + bgzip_block(data[999:]) + bgzip_block(b""),
}


@pytest.mark.parametrize("ending", PACKERS)
def test_a_compressed_table_is_read_whole_or_refused(ending, statistics):
    packed = PACKERS[ending](statistics.read_bytes())
    Path(name := f"table.tsv.{ending}").write_bytes(packed)
    assert (
        grisk(f"weights {name} --all").out
        == shell(f"grisk weights --all < {name}").out
        == grisk(f"weights {statistics} --all").out
    )
    for lost in (3, 28, len(packed) // 2):
        Path(name).write_bytes(packed[:-lost])
        with pytest.raises(api.GriskError, match="cut off"):
            api.read_statistics(name)
