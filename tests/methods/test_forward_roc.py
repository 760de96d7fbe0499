from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit

from grisk_cli import api
from grisk_cli.stats.resampling import Resampler
from tests.driving import SHARED, STUDY, grisk, needs_public_data, read_table, refused
from tests.oracles import load, make, random_calls, save, write_people


def exact_auc(ratios, is_case):
    ranks = {ratio: rank for rank, ratio in enumerate(sorted(set(ratios)))}
    scores = np.array([ranks[ratio] for ratio in ratios])
    return Fraction(
        int((np.sign(scores[is_case, None] - scores[~is_case]) + 1).sum()),
        2 * int(is_case.sum()) * int((~is_case).sum()),
    )


def brute_force(calls, is_case, training, steps):
    """The rules in fractions. Yields each step's variant, cut, training AUC and everyone's likelihood ratio."""
    sizes = [int((training & side).sum()) for side in (is_case, ~is_case)]

    def split(groups, ratios, column, cut):
        groups = np.where((groups < 0) | np.isnan(column), -1, 2 * groups + (column > cut))
        ratios = ratios.copy()
        for group in set(groups) - {-1}:
            cells = [Fraction(int(((groups == group) & training & side).sum())) for side in (is_case, ~is_case)]
            if not any(cells):
                groups = np.where(groups == group, -1, groups)
                continue
            cells = (
                cells
                if all(cells)
                else [cell + Fraction(size, 2 * min(sizes)) for cell, size in zip(cells, sizes, strict=True)]
            )
            ratios[groups == group] = cells[0] / sizes[0] / (cells[1] / sizes[1])
        return groups, ratios

    state, best = (np.zeros(len(calls), int), np.full(len(calls), Fraction(1))), Fraction(1, 2)
    for _ in range(steps):
        options = {(j, cut): split(*state, calls[:, j], cut) for j in range(calls.shape[1]) for cut in (0, 1)}
        aucs = {key: exact_auc(ratios[training], is_case[training]) for key, (_, ratios) in options.items()}
        chosen = max(aucs, key=aucs.get)
        if aucs[chosen] <= best:
            return
        state, best = options[chosen], aucs[chosen]
        yield *chosen, best, state[1]


@pytest.mark.parametrize(
    ("people", "count", "missing", "cases"),
    [(30, 6, 0, 0.5), (41, 70, 0.1, 0.5), (90, 12, 0.2, 0.2), (150, 10, 0.03, 0.7), (700, 4, 0.1, 0.5)],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_path_and_scores_equal_brute_force(people, count, missing, cases, seed, run_with):
    rng = np.random.default_rng(seed)
    calls, is_case, training = (
        random_calls(rng, people, count, missing),
        rng.random(people) < cases,
        np.arange(people) % 6 > 0,
    )
    calls[:, -1] = calls[:, 0]  # a tie
    _, bim, fam = load(make("set", calls, is_case))
    fileset = api.open_fileset(
        save("set", 2 - calls, bim.assign(FIRST=bim.SECOND, SECOND=bim.FIRST), fam) if seed == 2 else "set"
    )
    run_with(block_bytes=10 if seed == 2 else 1 << 19)
    found = api.forward_roc(fileset, api.fam_trait(fileset).among(training), search=api.Search(steps=7))
    expected = list(brute_force(calls, is_case, training, 7))
    assert [(step["ID"], step["SPLIT"], step["TRAIN_AUC"]) for step in found.steps] == [
        (f"v{j}", ["0|1,2", "0,1|2"][cut], float(auc)) for j, cut, auc, _ in expected
    ]
    api.write_model("model.tsv", found.model)
    assert np.allclose(
        api.score(api.read_models("model.tsv"), fileset).columns["model"], np.log(expected[-1][3].astype(float))
    )


def test_cross_validation_repeats_the_selection_and_stops_when_the_auc_does():
    rng = np.random.default_rng(3)
    calls = random_calls(rng, 160, 7, 0.05, 0.5)
    is_case = np.nan_to_num(calls[:, :2], nan=1).sum(axis=1) + rng.normal(size=160) > 2
    fileset = api.open_fileset(make("set", calls, is_case))
    trait, curves = api.fam_trait(fileset), []
    for held in Resampler(fileset.people, trait, 1).folds(4):
        aucs = [float(exact_auc(ratios[held], is_case[held])) for *_, ratios in brute_force(calls, is_case, ~held, 6)]
        curves.append(aucs + aucs[-1:] * (6 - len(aucs)))
    means = np.mean(curves, axis=0)
    whole, short = (
        api.forward_roc(fileset, trait, search=api.Search(4, max_steps=6, whole_path=flag)) for flag in (True, False)
    )
    assert [step["CV_AUC"] for step in whole.steps] == pytest.approx(means)
    assert 1 < whole.depth == short.depth == 1 + np.flatnonzero(np.diff(means) <= 0)[0]
    bagged = api.forward_roc(fileset, trait, search=api.Search(4, bags=5, max_steps=6))
    assert bagged.depth == 1 + np.argmax([step["CV_AUC"] for step in bagged.steps])


def test_nothing_leaks_with_a_permuted_trait():
    rng = np.random.default_rng(4)
    fileset = api.open_fileset(make("set", random_calls(rng, 300, 200, 0.02)))
    runs = [
        api.forward_roc(
            fileset, api.Trait("y", 1.0 * rng.permutation(300) % 2), search=api.Search(max_steps=3, whole_path=True)
        )
        for _ in range(60)
    ]
    assert np.mean([[step["CV_AUC"] for step in run.steps] for run in runs], axis=0) == pytest.approx(0.5, abs=0.017)
    assert np.mean([run.steps[2]["TRAIN_AUC"] for run in runs]) > 0.65


@pytest.fixture
def exposed():
    rng = np.random.default_rng(5)
    job, age = rng.choice(["desk", "farm", "mine"], 900), rng.normal(50, 10, 900).round()
    is_case = 3 * (job == "mine") + 2 * (age > 50) + rng.logistic(size=900) > 2
    make("set", random_calls(rng, 900, 5), is_case)
    write_people("e.tsv", job=job, age=age)
    return (
        job,
        age,
        is_case,
        grisk("forward-roc --bfile set --exposure e.tsv --steps 2 --raw --path steps.tsv --plot steps.svg"),
    )


def test_exposures_split_and_give_probabilities(exposed):
    job, age, is_case, model = exposed
    assert list(read_table(Path("steps.tsv")).SPLIT) == ["is mine", f"above {np.median(age):g}"]
    assert model.table.RULE.iloc[-1] == f"job is mine & age above {np.median(age):g}"
    table = grisk("score --bfile set --exposure e.tsv --add probability --prevalence 0.01", model.out).table
    group = (job == "mine") & (age <= np.median(age))
    assert np.allclose(
        table["SCORE:probability"][group], expit(logit(is_case[group].mean()) - logit(is_case.mean()) + logit(0.01))
    )


def test_exposures_that_do_not_fit_the_model_are_refused(exposed):
    job, age, _, model = exposed
    assert "give --exposure" in refused("score --bfile set", model.out)
    assert "no column job" in refused(f"score --bfile set --exposure {write_people('less.tsv', age=age)}", model.out)
    unseen = write_people("new.tsv", age=age, job=["pilot", *job[1:]])
    assert "'pilot', which training never saw" in refused(f"score --bfile set --exposure {unseen}", model.out)


def test_studies_with_nothing_to_find():
    few = make("few", random_calls(np.random.default_rng(6), 40, 3), np.arange(40) < 4)
    assert "4 cases are too few for 10 folds" in refused(f"forward-roc --bfile {few}")
    assert "no variant helps" in refused(f"forward-roc --bfile {make('flat', np.ones((40, 3)), np.arange(40) < 20)}")


def test_sex_chromosomes_need_asking_for():
    assert set(grisk(f"forward-roc --bfile {STUDY} --ensemble --bags 10").table.CHROM) <= {"1", "2", "XY"}
    assert set(grisk(f"forward-roc --bfile {STUDY} --chr X --steps 2").table.CHROM) == {"X"}


def test_the_ensemble_beats_one_path_with_many_weak_loci():
    grisk("simulate --preset roc-2c --out s")
    grisk("forward-roc --bfile s.train -o one.tsv")
    many = grisk("forward-roc --bfile s.train --ensemble --threads 1").out
    assert grisk("forward-roc --bfile s.train --ensemble --threads 3").out == many
    one_auc, many_auc = grisk("evaluate", grisk("score one.tsv - --bfile s.test", many).out).table.AUC
    assert many_auc > one_auc + 0.01


@needs_public_data
def test_first_steps_equal_the_published_programs():
    grisk(f"forward-roc --bfile {SHARED}/gwggi/example --path steps.tsv")
    steps = read_table(Path("steps.tsv"))
    assert list(steps.ID[:2]) == ["rs3793790", "rs4425326"]
    assert list(steps.TRAIN_AUC[:2]) == pytest.approx([0.528629, 0.545203], abs=1e-6)
