"""Test data and expected values, made without grisk."""

from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed

from tests.driving import read_table

BIM = ["CHROM", "ID", "CM", "POS", "FIRST", "SECOND"]
FAM = ["FID", "IID", "FATHER", "MOTHER", "SEX", "PHENO"]


def load(prefix):
    """(people, variants) copies of the .bim's first allele, the .bim and the .fam."""
    options = {"sep": r"\s+", "header": None, "dtype": str, "keep_default_na": False, "quoting": 3}
    bim, fam = pd.read_csv(f"{prefix}.bim", names=BIM, **options), pd.read_csv(f"{prefix}.fam", names=FAM, **options)
    with open_bed(f"{prefix}.bed", iid_count=len(fam), sid_count=len(bim)) as bed:
        return bed.read(dtype="float64", num_threads=1), bim, fam


def save(prefix, calls, bim, fam):
    to_bed(f"{prefix}.bed", np.array(calls, float), num_threads=1)
    bim[BIM].to_csv(f"{prefix}.bim", sep="\t", header=False, index=False, quoting=3)
    fam[FAM].to_csv(f"{prefix}.fam", sep=" ", header=False, index=False, quoting=3)
    return prefix


def make(prefix, calls, is_case=None, alleles=("G", "A"), spacing=1_000_000):
    """A fileset of variants v0, v1, ... whose first allele is also A1."""
    people, count = np.shape(calls)
    bim = pd.DataFrame(
        {
            "CHROM": "1",
            "ID": [f"v{j}" for j in range(count)],
            "CM": 0,
            "POS": min(spacing, 2 * 10**9 // count) * np.arange(1, count + 1),
        }
    )
    bim["FIRST"], bim["SECOND"] = alleles
    ids = [f"p{i}" for i in range(people)]
    pheno = -9 if is_case is None else np.asarray(is_case, int) + 1
    return save(
        prefix, calls, bim, pd.DataFrame({"FID": ids, "IID": ids, "FATHER": 0, "MOTHER": 0, "SEX": 0, "PHENO": pheno})
    )


def random_calls(rng, people, count, missing=0.0, frequency=None):
    calls = rng.binomial(2, rng.uniform(0.1, 0.9, count) if frequency is None else frequency, (people, count)).astype(
        float
    )
    calls[rng.random(calls.shape) < missing] = np.nan
    return calls


def write_people(path, **columns):
    """A table for the people of `make`."""
    ids = [f"p{i}" for i in range(len(next(iter(columns.values()))))]
    pd.DataFrame({"FID": ids, "IID": ids, **columns}).to_csv(path, sep="\t", index=False, na_rep="NA")
    return path


def copies_of_a1(table, prefix):
    """(people, rows) copies of each row's A1, by ID."""
    calls, bim, _ = load(prefix)
    at = pd.Index(bim.ID).get_indexer(table.ID)
    return np.where(bim.FIRST.to_numpy()[at] == table.A1.to_numpy(), calls[:, at], 2 - calls[:, at])


def plain_scores(model, prefix):
    """A weight table's sum, person by person."""
    copies = copies_of_a1(model, prefix)
    weights = model[["W0", "W1", "W2", "W_MISSING"]].to_numpy(float)
    values = weights[np.arange(len(model)), np.nan_to_num(copies, nan=3).astype(int)]
    values[(load(prefix)[2].SEX != "1").to_numpy()[:, None] & (model.CHROM == "Y").to_numpy()] = 0
    return values.sum(axis=1)


def beside_glm(ours, path):
    """Our rows beside plink2 --glm's, with the differences in its standard errors."""
    theirs = read_table(Path(path)).rename(columns={"LOG(OR)_SE": "SE"})
    assert list(ours.ID) == list(theirs.ID)
    effect = np.log(theirs.OR) if "OR" in theirs else theirs.BETA
    both = ours.assign(THEIR_BETA=np.where(ours.A1 == theirs.A1, effect, -effect), THEIR_SE=theirs.SE, THEIR_P=theirs.P)
    both = both.assign(THEIR_N=theirs.OBS_CT, THEIR_FIRTH=theirs.get("FIRTH?", "N"), CODE=theirs.ERRCODE)
    both["GAP"] = np.maximum((both.BETA - both.THEIR_BETA).abs(), (both.SE - both.THEIR_SE).abs()) / both.THEIR_SE
    return both


def plink_counts(ours, path):
    """plink1.9 --model's counts for our rows, as CASE0 to CONTROL2."""
    theirs = read_table(Path(path), sep=r"\s+").query("TEST == 'GENO'").set_index("SNP").loc[ours.ID]
    counts = np.array([[cell.split("/") for cell in theirs[column]] for column in ("AFF", "UNAFF")], int).transpose(
        1, 0, 2
    )
    same = (theirs.A1.to_numpy() == ours.A1.to_numpy()) | (theirs.A2.to_numpy() == ours.A2.to_numpy())
    return np.where(same[:, None, None], counts[..., ::-1], counts).reshape(-1, 6)


def firth_fit(design, outcome):
    """The maximum of the penalised likelihood, by a general optimiser; and inverse-Fisher errors."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    def information(beta):
        chance = expit(design @ beta)
        return design.T @ (design * (chance * (1 - chance))[:, None])

    def loss(beta):
        return -log_expit((2 * outcome - 1) * (design @ beta)).sum() - np.linalg.slogdet(information(beta))[1] / 2

    beta = minimize(loss, np.zeros(design.shape[1]), method="BFGS", jac="3-point", options={"gtol": 1e-7}).x
    return beta, np.sqrt(np.diag(np.linalg.inv(information(beta))))


def linked_calls(rng, people, frequency, decay):
    """Genotypes from two haplotypes, each a thresholded normal series whose neighbours correlate by `decay`."""
    from scipy.stats import norm

    latent, calls = rng.standard_normal((2, people)), np.empty((len(frequency), people), np.int8)
    for variant, (cut, link) in enumerate(zip(norm.ppf(frequency), decay, strict=True)):
        latent = link * latent + (1 - link**2) ** 0.5 * rng.standard_normal((2, people), np.float32)
        calls[variant] = (latent < cut).sum(axis=0)
    return calls.T


def summary_statistics(calls, trait, bim):
    """Least squares for each variant, in GWAS-SSF's columns."""
    calls, trait = calls.astype(np.float32), trait - trait.mean()
    squares = calls.var(axis=0, dtype=float) * len(calls)
    beta = trait.astype(np.float32) @ calls / squares
    error = np.sqrt((trait @ trait / squares - beta**2) / (len(calls) - 2))
    variants = {"chromosome": bim.CHROM, "base_pair_location": bim.POS, "rsid": bim.ID}
    alleles = {
        "effect_allele": bim.FIRST,
        "other_allele": bim.SECOND,
        "effect_allele_frequency": calls.mean(axis=0) / 2,
    }
    return pd.DataFrame(variants | alleles | {"beta": beta, "standard_error": error, "n": len(calls)})


def save_pgen(prefix, dosages, bim, fam):
    """From (people, variants) copies of FIRST, which becomes ALT."""
    from pgenlib import PgenWriter

    whole = not np.nan_to_num(dosages % 1).any()
    with PgenWriter(f"{prefix}.pgen".encode(), len(fam), len(bim), False, dosage_present=not whole) as writer:
        rows = np.ascontiguousarray(np.nan_to_num(dosages.T, nan=-9), np.int8 if whole else np.float32)
        (writer.append_biallelic_batch if whole else writer.append_dosages_batch)(rows)
    sites = bim[["CHROM", "POS", "ID", "SECOND", "FIRST"]].set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis=1)
    sites.to_csv(f"{prefix}.pvar", sep="\t", index=False)
    people = fam[["FID", "IID", "SEX", "PHENO"]].set_axis(["#FID", "IID", "SEX", "PHENO1"], axis=1)
    people.to_csv(f"{prefix}.psam", sep="\t", index=False)
    return prefix


def save_bgen(prefix, dosages, bim, fam, bits=16, haploid=None):
    """The same, with an index. `haploid` marks the (people, variants) that have one copy, which counts as two."""
    from bgen import BgenWriter

    with BgenWriter(f"{prefix}.bgen", len(fam), samples=list(fam.IID)) as writer:
        for number, (site, copies) in enumerate(zip(bim.itertuples(), dosages.T, strict=True)):
            chances = np.column_stack([(1 - copies).clip(0), 1 - abs(copies - 1), (copies - 1).clip(0)])
            single = np.zeros(len(fam), bool) if haploid is None else haploid[:, number]
            chances[single] = np.column_stack([1 - copies / 2, copies / 2, copies * np.nan])[single]
            ploidy = (2 - single).astype(np.uint8)
            alleles, chances = [site.SECOND, site.FIRST], chances[:, : ploidy.max() + 1].copy()
            writer.add_variant(site.ID, site.ID, site.CHROM, int(site.POS), alleles, chances, ploidy, bit_depth=bits)
    status = fam.PHENO.astype(str).map({"1": "0", "2": "1"}).fillna("NA")
    lines = [
        f"{fid} {iid} 0 {sex} {case}\n" for fid, iid, sex, case in zip(fam.FID, fam.IID, fam.SEX, status, strict=True)
    ]
    Path(f"{prefix}.sample").write_text("".join(["ID_1 ID_2 missing sex status\n0 0 0 D B\n", *lines]))
    return f"{prefix}.bgen"


def imputed(rng, calls):
    """Dosages that lie between the calls and their mean, by each variant's own degree; a third are left whole."""
    doubt = rng.uniform(0, 0.9, calls.shape[1]) * (np.arange(calls.shape[1]) % 3 > 0)
    mean = np.nansum(calls, axis=0) / np.maximum((~np.isnan(calls)).sum(axis=0), 1)
    return np.rint((calls + (mean - calls) * doubt * rng.random(calls.shape)) * 16384) / 16384


def drifted(rng, count, fst, populations=2):
    """(populations, variants) frequencies, by Balding and Nichols's model."""
    ancestral, size = rng.uniform(0.1, 0.9, count), (1 - fst) / fst
    return rng.beta(ancestral * size, (1 - ancestral) * size, (populations, count))


def calls_of(rng, frequencies):
    """From (people, variants) frequencies."""
    return (rng.random((2, *frequencies.shape), np.float32) < frequencies).sum(axis=0, dtype=np.int8)


def children_of(rng, fathers, mothers):
    """Unlinked variants: each parent passes on either allele."""
    return sum((rng.random(parent.shape, np.float32) < parent / 2).astype(np.int8) for parent in (fathers, mothers))


def sibships(rng, frequency, families, size):
    """Calls of full siblings, family by family."""
    fathers, mothers = (calls_of(rng, np.tile(frequency, (families, 1))).repeat(size, axis=0) for _ in range(2))
    return children_of(rng, fathers, mothers)


def closed_colony(rng, frequency, families, size):
    """The same, where each parent has two families. So a chain of half-siblings connects everyone."""
    parents = calls_of(rng, np.tile(frequency, (families, 1))).repeat(size, axis=0)
    return children_of(rng, parents, np.roll(parents, size, axis=0))
