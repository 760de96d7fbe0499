"""Real filesets, read as they are, against PLINK run on the spot."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from grisk_cli.data.statistics import COUNTS
from grisk_cli.kernels.count_fits import hardy_weinberg_p, log_factorials
from tests.driving import SHARED, grisk, needs_plink, needs_public_data, plink, read_table
from tests.oracles import beside_glm, plink_counts

pytestmark = [needs_public_data, needs_plink]
EXERCISE = SHARED / "snpstats-exercise"
SAIGE_TABLE = "saige/pheno_1000samples.txt_withdosages_withBothTraitTypes.txt"


def assert_agrees(ours, ending):
    both = beside_glm(ours, next(Path().glob(f"glm.*.glm.{ending}")))
    assert list(both.N) == list(both.THEIR_N)
    assert list(both.BETA.isna()) == list(both.THEIR_BETA.isna())
    assert both.GAP.max() < 0.01


@pytest.mark.parametrize(
    "name",
    [
        "snpstats-exercise/exercise",
        "genabel/ge03d2",
        "penncath/penncath_lite",
        "asthma/asthma",
        "gwggi/example",
        "snpstats-testdata/testdata",
        "bigsnpr/example",
    ],
)
def test_counts_and_fits_equal_plink(name):
    plink(f"plink1.9 --bfile {SHARED / name} --keep-allele-order --allow-no-sex --make-bed --out sorted")
    plink("plink1.9 --bfile sorted --allow-no-sex --model --cell 0 --out counts")
    plink("plink2 --bfile sorted --glm allow-no-covars hide-covar --out glm")
    ours = grisk(f"assoc --bfile {SHARED / name} --pcs 0").table.set_index("ID", drop=False)
    autosomal = ours[ours.CHROM != "X"]
    assert np.array_equal(autosomal[list(COUNTS)], plink_counts(autosomal, "counts.model"))
    assert_agrees(
        ours.loc[pd.read_csv("sorted.bim", sep="\t", header=None, dtype=str)[1]].reset_index(drop=True),
        "logistic.hybrid",
    )


@pytest.mark.parametrize(
    ("name", "table", "trait", "covariate_table", "covariates"),
    [
        ("genabel/ge03d2", "genabel/pheno.tsv", "dm2", None, "age,bmi"),
        ("genabel/ge03d2", "genabel/pheno.tsv", "height", None, "age,weight"),
        ("penncath/penncath_lite", "penncath/penncath_clinical.csv", "CAD", None, "sex,age,hdl"),
        ("asthma/asthma", "asthma/pheno.tsv", "casecontrol", None, "country,gender,age,bmi,smoke"),
        ("bolt-eur/EUR_subset", "bolt-eur/EUR_subset.pheno.covars", "PHENO", None, "QCOV1,QCOV2,CAT_COV"),
        ("regenie/example", "regenie/phenotype_bin.txt", "Y1", "regenie/covariates.txt", "V1,V2,V3"),
        ("saige/nfam_100_random1000", SAIGE_TABLE, "y_binary", None, "x1,x2"),
        ("saige/genotype_100markers", SAIGE_TABLE, "y_binary", None, "x1,x2"),
    ],
)
def test_adjusted_fits_equal_plink(name, table, trait, covariate_table, covariates):
    files = [SHARED / table, SHARED / (covariate_table or table)]
    ours = grisk(
        f"assoc --bfile {SHARED / name} --pheno {files[0]} --pheno-name {trait} "
        f"--covar {files[1]} --covar-name {covariates} --pcs 0"
    )
    for file, columns, copy in zip(files, ([trait], covariates.split(",")), ("pheno.tsv", "covar.tsv"), strict=True):
        given = pd.read_csv(
            file, sep="," if file.suffix == ".csv" else r"\s+", na_values=["-9"]
        )  # PLINK needs tidier files
        if "FamID" in given:
            given = given.assign(FID='"' + given.FamID.astype(str) + '"', IID=1)
        given.assign(FID=given.get("FID", given.IID))[["FID", "IID", *columns]].dropna().to_csv(
            copy, sep="\t", index=False, quoting=3
        )
    options = "--no-psam-pheno --1 --pheno pheno.tsv --covar covar.tsv --covar-variance-standardize"
    plink(f"plink2 --bfile {SHARED / name} --glm hide-covar {options} --out glm")
    assert_agrees(ours.table, "linear" if trait in ("PHENO", "height") else "logistic.hybrid")


def test_ancestry_lowers_inflation_as_in_plink():
    factors = []
    for option in ("", f"--covar {EXERCISE}/covariates.tsv"):
        ours = grisk(f"assoc --bfile {EXERCISE}/exercise {option}")
        plink(f"plink2 --bfile {EXERCISE}/exercise --glm allow-no-covars hide-covar {option} --out glm")
        assert_agrees(ours.table, "logistic.hybrid")
        factors.append(float(re.search(r"inflation factor ([\d.]+);", ours.err)[1]))
        theirs = read_table(Path("glm.PHENO1.glm.logistic.hybrid"))
        assert factors[-1] == pytest.approx((theirs.Z_STAT**2).median() / stats.chi2.median(1), abs=0.002)
    assert factors[1] < 1.1 < 1.5 < factors[0]


def test_exact_hardy_weinberg_p_equals_plink():
    plink(f"plink1.9 --bfile {EXERCISE}/exercise --allow-no-sex --hardy --out hardy")
    theirs = read_table(Path("hardy.hwe"), sep=r"\s+")
    counts = np.array([cell.split("/") for cell in theirs.GENO], int)
    assert np.allclose(hardy_weinberg_p(counts, log_factorials(1002)), theirs.P, rtol=6e-4, atol=0)


def test_clump_leads_equal_plinks():
    statistics = grisk(f"assoc --bfile {EXERCISE}/exercise").out
    model = grisk(f"weights --max-p 0.001 --bfile {EXERCISE}/exercise", statistics).table
    assert list(model.ID) == (EXERCISE / "clump-leads.txt").read_text().split()
