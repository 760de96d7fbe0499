"""What is computed from dosages, and that hard calls give the same in every format."""

from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

from grisk_cli import api
from tests.driving import CLINIC, STUDY, grisk, needs_plink, plink, read_table, refused
from tests.oracles import beside_glm, imputed, load, make, save, save_bgen, save_pgen

CALLS, BIM, FAM = load(STUDY)
DOSAGES = imputed(np.random.default_rng(1), CALLS)
AUTOSOMAL = BIM.CHROM.isin(["1", "2", "3"]).to_numpy()
ADJUSTED = f"--covar {CLINIC} --covar-name age,PC1"


def every_step(path, **options):
    """Each result, as the bytes of its file."""
    fileset = api.open_fileset(path, **options)
    trait, level = api.fam_trait(fileset), api.read_trait(CLINIC, fileset.people, "level")
    covariates, top = api.read_variables(CLINIC, fileset.people, ["age", "PC1"]), api.Choice(12)
    scans = [api.associate(fileset, trait, (), api.Filters(0.01, 0.5, 1e-6)), api.associate(fileset, level)]
    scans.append(api.associate(fileset, trait, covariates, genotypic=True))
    models = [
        api.make_weights(scans[0], top, "genotypic", fileset),
        api.make_weights(scans[1], api.Choice(), "ld", fileset),
    ]
    models += [api.refit_weights(scans[0], top, scheme, fileset, trait) for scheme in ("logistic", "lasso", "joint")]
    models += [api.fit_network(scans[0], top, fileset, trait), api.forward_roc(fileset, trait).model]
    models += [api.tune(fileset, trait, methods=["additive", "nbc"], folds=3).model]
    models += [api.combine({"a": models[0], "b": models[1]}, fileset, trait, options=api.Scoring(in_sample=True)).model]
    results = [scan.to_pandas().drop(columns="INFO", errors="ignore").to_csv() for scan in scans]
    for model in models:
        api.write_model("model.tsv", model)
        results.append(Path("model.tsv").read_text())
    return [*results, api.score(dict(enumerate(models)), fileset, trait=trait).to_pandas().to_csv()]


def test_the_same_hard_calls_give_the_same_results_in_every_format():
    expected, male = every_step(STUDY), (FAM.SEX == "1").to_numpy()[:, None]
    haploid = male & BIM.CHROM.isin(["X", "23"]).to_numpy() & (CALLS != 1)
    assert haploid.any()
    for path in (save_pgen("p", CALLS, BIM, FAM), save_bgen("b", CALLS, BIM, FAM, 8, haploid)):
        assert every_step(path) == expected
    assert not api.open_fileset("p").has_dosages
    nearest = save("nearest", DOSAGES.round(), BIM, FAM)
    assert every_step(save_pgen("d", DOSAGES, BIM, FAM), hard_calls=True) == every_step(nearest)


@needs_plink
@pytest.mark.parametrize("options", ["", ADJUSTED, f"--pheno {CLINIC} --pheno-name level {ADJUSTED}"])
def test_fits_and_quality_equal_plinks_in_both_formats(options):
    save_pgen("s", DOSAGES, BIM, FAM), save_bgen("s", DOSAGES, BIM, FAM)
    plink(f"plink2 --pfile s {options} --glm allow-no-covars hide-covar cols=+machr2 --out p")
    theirs = next(Path().glob("p.*.glm.*"))
    for source in ("--pfile s", "--bgen s.bgen"):
        both = beside_glm(grisk(f"assoc {source} {options}").table, theirs)
        settled = both[(both.CODE == ".") & ((both.FIT == "firth") == (both.THEIR_FIRTH == "Y"))]
        assert len(settled) > 145 and settled.GAP.max() < 0.01
        assert np.allclose(
            both.INFO[AUTOSOMAL], read_table(theirs).MACH_R2[AUTOSOMAL].astype(float), atol=2e-3, equal_nan=True
        )


def test_counts_are_of_the_nearest_genotypes_and_that_is_said_once():
    done = grisk(f"assoc --pfile {save_pgen('s', DOSAGES, BIM, FAM)} --hwe 1e-30")
    nearest = grisk(f"assoc --bfile {save('nearest', DOSAGES.round(), BIM, FAM)} --hwe 1e-30").table
    assert done.table.filter(regex="CASE|CONTROL|^N$").equals(nearest.filter(regex="CASE|CONTROL|^N$"))
    assert done.err.count("nearest") == 1 and not np.allclose(done.table.BETA, nearest.BETA, equal_nan=True)
    chosen = grisk("weights --all --min-info 0.7", done.out).table
    assert set(chosen.ID) == set(done.table.query("INFO >= 0.7 and FIT in ('ok', 'firth')").ID)
    assert len(grisk("nbc --all", done.out).table) > 140


def test_min_info_in_each_command():
    save_pgen("s", DOSAGES, BIM, FAM)
    quality = np.nanvar(DOSAGES, axis=0) / np.maximum(
        np.nanmean(DOSAGES, axis=0) * (1 - np.nanmean(DOSAGES, axis=0) / 2), 1e-9
    )
    good, poor = (set(BIM.ID[AUTOSOMAL & test]) for test in (quality > 0.72, quality < 0.68))
    assert len(good) > 50 and len(poor) > 10
    for command in ("assoc", "assoc --hard-calls", "weights --scheme joint"):
        kept = set(grisk(f"{command} --pfile s --min-info 0.7").table.ID)
        assert good <= kept and not poor & kept
    assert not poor & set(grisk("forward-roc --pfile s --min-info 0.7 --steps 8").table.ID)
    Path("w.txt").write_text("".join(f"{site.ID} {site.FIRST} 1\n" for site in BIM.itertuples()))
    grisk("score w.txt --pfile s --min-info 0.7 --min-match 0 --match-log log.tsv")
    dropped = set(read_table(Path("log.tsv")).query("FATE == 'low_info'").ID)
    assert poor <= dropped and not good & dropped
    assert "only hard calls" in refused(f"assoc --bfile {STUDY} --min-info 0.7")


def test_a_dosage_takes_its_weight_from_the_line_between_its_genotypes(model, run_with):
    table, fileset = read_table(model), api.open_fileset(save_pgen("s", DOSAGES, BIM, FAM))
    expected = np.zeros(len(FAM))
    for row in table.itertuples():
        at = BIM.ID.tolist().index(row.ID)
        copies = DOSAGES[:, at] if BIM.FIRST[at] == row.A1 else 2 - DOSAGES[:, at]
        expected += np.nan_to_num(np.interp(copies, [0, 1, 2], [row.W0, row.W1, row.W2]), nan=row.W_MISSING)
    ((_, weights),) = api.read_models(model)
    scores = api.score(weights, fileset).columns["SCORE"]
    assert np.allclose(scores, expected, atol=1e-11)

    run_with(threads=3, block_bytes=700)
    several = api.score(dict.fromkeys("abcd", weights), fileset).columns
    assert np.array_equal(several["c"], scores)
    turned = BIM.rename(columns={"FIRST": "SECOND", "SECOND": "FIRST"})[::-1]
    alone = api.open_fileset(save_pgen("one", 2 - DOSAGES[5:6, ::-1], turned, FAM[5:6]))
    assert api.score(weights, alone).columns["SCORE"][0] == scores[5]


@needs_plink
def test_scores_equal_plinks_sums_in_both_formats():
    values, bim = DOSAGES[:, AUTOSOMAL], BIM[AUTOSOMAL]
    save_pgen("s", values, bim, FAM), save_bgen("s", values, bim, FAM)
    weights = bim.assign(
        A=np.where(bim.index % 2, bim.FIRST, bim.SECOND), W=np.random.default_rng(2).normal(size=len(bim))
    )
    weights[["ID", "A", "W"]][~np.isnan(values).all(axis=0)].to_csv("w.txt", sep=" ", index=False, header=False)
    plink("plink2 --pfile s --score w.txt cols=scoresums --out p")
    for source in ("--pfile s", "--bgen s.bgen"):
        assert np.allclose(grisk(f"score w.txt {source}").table.w, read_table(Path("p.sscore")).SCORE1_SUM, atol=1e-3)


def test_the_logistic_fit_is_on_dosages():
    fileset = api.open_fileset(save_pgen("s", DOSAGES, BIM, FAM), variants=api.VariantFilter(["v20", "v46", "v91"]))
    model, trait = (
        api.refit_weights(None, api.Choice(), "logistic", fileset, api.fam_trait(fileset)),
        api.fam_trait(fileset),
    )
    copies = DOSAGES[trait.known][:, [20, 46, 91]]
    fit = sm.Logit(
        trait.values[trait.known], sm.add_constant(np.where(np.isnan(copies), np.nanmean(copies, axis=0), copies))
    )
    weights = model.to_pandas().set_index("ID").loc[["v20", "v46", "v91"]]
    signs = np.where(weights.A1.to_numpy() == BIM.FIRST[[20, 46, 91]], 1, -1)
    assert np.allclose(signs * weights.W1, fit.fit(disp=0).params[1:], atol=1e-6)


def test_poorly_imputed_variants_are_additive_and_centred_on_their_dosages():
    rng = np.random.default_rng(3)
    doubtful = (2 * rng.beta(0.6, 5, (3000, 30)) * 16384).round() / 16384
    is_case = rng.random(3000) < 1 / (1 + np.exp(1.2 - 1.2 * doubtful[:, :5].sum(axis=1)))
    fileset = api.open_fileset(save_pgen("s", doubtful, *load(make("s", doubtful.round(), is_case))[1:]) + ".pgen")
    statistics = api.associate(fileset, api.fam_trait(fileset))
    table = api.make_weights(statistics, api.Choice(5), "genotypic").to_pandas()
    assert np.allclose(table.W2, 2 * table.W1)
    assert np.allclose(table.W_MISSING, table.W1 * doubtful[:, table.ID.str[1:].astype(int)].mean(axis=0))
    options = api.Scoring(add=("probability",), decision=api.Decision("study"), in_sample=True)
    risks = api.score(api.make_classifier(statistics, api.Choice(5), raw=True), fileset, options).columns
    assert risks["SCORE:probability"].mean() == pytest.approx(is_case.mean(), abs=0.03)


def test_y_is_unmatched_where_no_ones_sex_is_known():
    Path("w.txt").write_text("".join(f"{site.ID} {site.FIRST} 1\n" for site in BIM.itertuples()))
    notes = grisk(f"score w.txt --pfile {save_pgen('s', CALLS, BIM, FAM.assign(SEX='NA'))}").err
    assert f"no one's sex is known, so {BIM.CHROM.isin(['Y', '24']).sum()} variants on Y" in notes
