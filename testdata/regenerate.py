"""Rebuild this folder: a small simulated study, and what PLINK and pROC say of it.

Needs plink1.9, plink2 and R's pROC. It uses nothing from grisk, so the results are an outside check.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

HERE = Path(__file__).parent
PEOPLE = 603  # not a multiple of four
CHROMOSOMES = ["1"] * 80 + ["2"] * 60 + ["X"] * 8 + ["Y"] * 4 + ["XY"] * 4 + ["MT"] * 4
PAIRS = ["AC", "AG", "CA", "CT", "GA", "GT", "TC", "TG"]
PROC = """
suppressMessages(library(pROC)); d <- read.delim("scores.tsv")
curves <- lapply(d[-(1:3)], function(s) roc(d$PHENO, s, levels = 1:2, direction = "<", quiet = TRUE))
row <- function(r) c(ci.auc(r), roc.test(r, curves$tied)$p.value, unlist(coords(r, "best")[1, ]))
out <- data.frame(names(curves), t(sapply(curves, row)))
names(out) <- c("MODEL", "AUC_LO", "AUC", "AUC_HI", "DELTA_P", "THRESHOLD", "SPECIFICITY", "SENSITIVITY")
write.table(out, "expected/proc.tsv", sep = "\\t", quote = FALSE, row.names = FALSE)
"""


def write_study(rng):
    count, chrom = len(CHROMOSOMES), np.array(CHROMOSOMES)
    sex = rng.integers(1, 3, PEOPLE)
    frequency = rng.uniform(0.1, 0.9, count)
    frequency[100:112] = rng.uniform(0.002, 0.02, 12)
    haplotypes = rng.random((2, PEOPLE, count)) < frequency
    for j in range(1, 80):  # linkage: a haplotype often repeats its neighbour
        copied = rng.random((2, PEOPLE)) < (0.8 if j % 8 else 0)
        haplotypes[..., j] = np.where(copied, haplotypes[..., j - 1], haplotypes[..., j])
    haploid = np.isin(chrom, ["Y", "MT"]) | ((chrom == "X") & (sex == 1)[:, None])
    calls = np.where(haploid, 2.0 * haplotypes[0], haplotypes.sum(axis=0))
    age, pc1, site = rng.normal(55, 9, PEOPLE), rng.normal(size=PEOPLE), rng.choice(["north", "south", "west"], PEOPLE)
    liability = calls[:, [3, 20, 45, 90, 141]] @ [1.1, -0.7, 0.6, 0.8, 0.4] + 0.04 * age + 0.5 * pc1
    liability += rng.logistic(size=PEOPLE)
    case = liability > np.quantile(liability, 0.6)
    calls[:, 112], calls[:, 113] = 0, 0  # monomorphic; carried by cases only
    calls[np.flatnonzero(case)[:4], 113] = 1
    calls[:, 114] = np.where(rng.random(PEOPLE) < 0.6, 1, calls[:, 114])  # out of Hardy-Weinberg
    calls[rng.random(calls.shape) < 0.02] = np.nan
    calls[(chrom == "Y") & (sex == 2)[:, None]] = np.nan
    ids, alleles = [f"p{i}" for i in range(PEOPLE)], rng.choice(PAIRS, count)
    pheno = np.where(rng.random(PEOPLE) < 0.02, -9, case + 1)
    properties = {"fid": [f"f{i // 2}" for i in range(PEOPLE)], "iid": ids, "sex": sex, "pheno": pheno.astype(str)}
    properties |= {
        "chromosome": chrom,
        "sid": [f"v{j}" for j in range(count)],
        "bp_position": 40_000 * np.arange(1, count + 1),
    }
    properties |= {"allele_1": [pair[0] for pair in alleles], "allele_2": [pair[1] for pair in alleles]}
    to_bed(HERE / "study.bed", calls, properties)
    keys = {"FID": properties["fid"], "IID": ids}
    clinic = pd.DataFrame(
        keys | {"status": case + 1, "level": liability.round(3), "age": age.round(1), "PC1": pc1.round(4), "site": site}
    )
    clinic.loc[rng.choice(PEOPLE, 6, replace=False), "age"] = np.nan
    clinic.to_csv(HERE / "clinic.tsv", sep="\t", index=False, na_rep="NA")
    noise = rng.normal(size=(3, PEOPLE))
    scores = {
        "smooth": (0.8 * case + noise[0]).round(6),
        "tied": (0.6 * case + noise[0] + noise[1]).round(),
        "weak": noise[2].round(1),
    }
    pd.DataFrame(keys | {"PHENO": case + 1} | scores).to_csv(HERE / "scores.tsv", sep="\t", index=False)


def freeze(name, ending, command):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [*command.split(), "--bfile", "study", "--out", f"{scratch}/out"], cwd=HERE, check=True, capture_output=True
        )
        shutil.copyfile(f"{scratch}/out.{ending}", HERE / "expected" / name)


def main():
    write_study(np.random.default_rng(2012))
    (HERE / "expected").mkdir(exist_ok=True)
    adjusted = "--covar clinic.tsv --covar-name age PC1 site --covar-variance-standardize"
    freeze("model.txt", "model", "plink1.9 --model --cell 0 --autosome")
    freeze("hardy.txt", "hwe", "plink1.9 --hardy --autosome")
    freeze("glm.tsv", "PHENO1.glm.logistic.hybrid", "plink2 --glm allow-no-covars hide-covar")
    freeze("glm-adjusted.tsv", "PHENO1.glm.logistic.hybrid", f"plink2 --glm hide-covar {adjusted}")
    freeze(
        "glm-linear.tsv",
        "level.glm.linear",
        f"plink2 --glm hide-covar --pheno clinic.tsv --pheno-name level {adjusted}",
    )
    subprocess.run(["Rscript", "-e", PROC], cwd=HERE, check=True)


if __name__ == "__main__":
    main()
