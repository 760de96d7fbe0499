"""What the shell refuses, Python refuses too."""

import ast
import math
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pytest

from grisk_cli import api
from grisk_cli.commands.main import grisk as commands
from grisk_cli.commands.terminal import as_flag
from tests.driving import CLINIC, ROOT, STUDY, grisk, refused

TOP = api.Choice(5)


class Data:
    def __init__(self):
        self.fileset = api.open_fileset(STUDY)
        self.trait = api.fam_trait(self.fileset)
        self.study = self.fileset, self.trait
        self.age = api.read_variables(CLINIC, self.fileset.people, ["age"])
        self.statistics = api.associate(*self.study)
        self.model = api.make_classifier(self.statistics, TOP)
        self.scores = api.score(self.model, self.fileset, api.Scoring(in_sample=True), self.trait)
        self.scenario = api.read_scenario(api.preset_files()["roc-1"])


@pytest.fixture(scope="module")
def data():
    return Data()


def python_call(command, name, value, data):
    """The Python that does what a command's option does."""
    given = {name: value}
    if name == "threads":
        return setattr(api.settings, name, value)
    if name == "trait_coding":
        return api.fam_trait(data.fileset, **given)
    if name in ("n", "n_cases", "n_controls"):
        return api.read_statistics(CLINIC, **({} if name == "n" else {"n_cases": 1, "n_controls": 1}) | given)
    if name == "pcs" and command in ("assoc", "nbc"):
        return (
            api.associate(*data.study, **given)
            if command == "assoc"
            else api.fit_network(data.statistics, TOP, *data.study, **given)
        )
    if name == "autosomes":
        return api.open_fileset(STUDY, **given)
    for owner, kind in (
        ("assoc tune", api.Filters),
        ("weights nbc", api.Choice),
        ("forward-roc", api.Search),
        ("score" if name == "pcs" else "score combine", api.Scoring),
        ("score", api.Decision),
    ):
        if command in owner.split() and name in kind.__dataclass_fields__:
            return kind(**given)
    calls = {
        "weights": lambda: api.refit_weights(
            data.statistics, TOP, **{"scheme": "lasso"} | given, fileset=data.fileset, trait=data.trait
        ),
        "nbc": lambda: api.make_classifier(data.statistics, TOP, **given),
        "pca": lambda: api.pca(data.fileset, **given),
        "split": lambda: api.split(*data.study, **given),
        "tune": lambda: api.tune(*data.study, **given),
        "combine": lambda: api.combine(data.model, *data.study, **given),
        "evaluate": lambda: api.evaluate(data.scores, **given),
        "simulate": lambda: api.Study(data.scenario, value) if name == "seed" else replace(data.scenario, **given),
    }
    return calls[command]()


def refused_values(kind):
    if isinstance(kind, click.Choice):
        return [kind.choices[0].capitalize(), ""]
    values = [math.nan, math.inf, "many", *[1.5] * isinstance(kind, click.IntRange)]
    values += [] if kind.min is None else [kind.min if kind.min_open else kind.min - 1]
    return values + ([] if kind.max is None else [kind.max if kind.max_open else kind.max + 1])


LIMITED = [
    (command.name, param)
    for command in commands.commands.values()
    for param in command.params
    if isinstance(param.type, click.Choice | click.IntRange | click.FloatRange)
    and param.name != "style"  # Python has no exports
    and (
        param.name != "seed"
        or command.name in ("weights", "forward-roc", "tune", "combine", "evaluate", "simulate", "split")
    )  # the rest draw nothing
]


@pytest.mark.parametrize("command, param", LIMITED, ids=[f"{command}-{param.name}" for command, param in LIMITED])
def test_every_value_that_an_option_refuses(command, param, data):
    for value in refused_values(param.type):
        with pytest.raises(click.BadParameter):
            param.type.convert(str(value), param, None)
        with pytest.raises(api.GriskError, match=param.name):
            python_call(command, param.name, value, data)


BOTH = [
    ("weights - --all --top 3", lambda d: api.Choice(3, everything=True), "does not go with"),
    ("weights -", lambda d: api.make_weights(d.statistics, api.Choice()), "say which variants"),
    (
        "weights - --scheme lasso --bfile {0}",
        lambda d: api.refit_weights(d.statistics, api.Choice(), "lasso", *d.study),
        "say which variants",
    ),
    (
        "weights - --top 3 --clump-r2 0.5",
        lambda d: api.make_weights(d.statistics, api.Choice(3, clump_r2=0.5)),
        "needs genotypes",
    ),
    ("weights - --top 3 --scheme lasso", lambda d: api.make_weights(d.statistics, TOP, "lasso"), "genotypes"),
    (
        "nbc - --network --bfile {0}",
        lambda d: api.fit_network(d.statistics, api.Choice(), *d.study),
        "say which variants",
    ),
    (
        "nbc - --top 3 --network --bfile {0} --pseudocount 0",
        lambda d: api.fit_network(d.statistics, TOP, *d.study, pseudocount=0),
        "pseudocount",
    ),
    ("forward-roc --bfile {0} --steps 2 --bags 3", lambda d: api.Search(steps=2, bags=3), "fixes the depth"),
    ("forward-roc --bfile {0} --ensemble --path p", lambda d: api.Search(ensemble=True, whole_path=True), "many paths"),
    ("score - --bfile {0} --threshold 1", lambda d: api.Scoring(decision=api.Decision(threshold=1)), "two ways"),
    (
        "score - --bfile {0} --add class --threshold 1 --loss-ratio 2",
        lambda d: api.Scoring(add=["class"], decision=api.Decision(None, 2, 1)),
        "two ways",
    ),
    ("score - --bfile {0} --add risk", lambda d: api.Scoring(add=["risk"]), "add"),
    ("score - --bfile {0} --nested 0", lambda d: api.Scoring(nested=[0]), "nested"),
    ("score - --bfile {0} --prevalence 5", lambda d: api.Decision(5), "prevalence"),
    ("score - --bfile {0} --prevalence Study", lambda d: api.Decision("Study"), "prevalence"),
    ("assoc --bfile {0} --chr 9-2", lambda d: api.VariantFilter(chromosomes=["9-2"]), "must ascend"),
    ("tune --bfile {0} --methods Joint", lambda d: api.tune(*d.study, methods=["Joint"]), "methods"),
    ("assoc --bfile {0} --exclude-range 1:9-2", lambda d: api.VariantFilter(excluded_ranges=[("1", 9, 2)]), "range"),
]


@pytest.mark.parametrize("command, call, cause", BOTH, ids=[row[0] for row in BOTH])
def test_options_that_do_not_go_together(command, call, cause, data):
    assert cause in refused(command.format(STUDY), status=2)
    with pytest.raises(api.GriskError, match=cause):
        call(data)


def adjusted(data):
    return api.associate(*data.study, data.age)


def of_another_trait(data):
    return api.associate(data.fileset, replace(data.trait, name="asthma"))


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda d: api.Scoring(nested=[20, 5]), "must ascend"),
        (lambda d: api.evaluate(d.scores, [api.Variable("code", d.trait.values)]), "the trait itself"),
        (lambda d: api.evaluate(d.scores.to_pandas()), "must be a Scores"),
        (lambda d: api.VariantFilter(exclude=d.model.to_pandas()), "one column"),
        (lambda d: api.Trait("y", d.scores.to_pandas().PHENO[::-1] - 1), "would be taken in order"),
        (lambda d: api.score([], d.fileset), "no model"),
        (lambda d: api.score([d.model], d.fileset), "need names"),
        (lambda d: api.tune(*d.study, methods=[]), "no method"),
        (lambda d: api.Choice(clump="no"), "True or False"),
        (lambda d: api.Trait("y", d.trait.values + 1), "a case is 1"),
        (lambda d: api.Trait("y", [1, np.inf], binary=False), "finite"),
        (lambda d: api.Variable("site", ["north", "south"]), "numbers"),
        (lambda d: api.Variable("site", [1, 2], ("north", "south")), "indexes"),
        (lambda d: api.associate(d.fileset, api.Trait("y", d.trait.values[1:])), "602 values for 603 people"),
        (lambda d: api.associate(d.fileset, d.trait.values), "expected a Trait"),
        (lambda d: api.tune(*d.study, [api.Variable("age", [1, 2])]), "2 values for 603 people"),
        (lambda d: api.score(d.model, d.fileset, trait=api.Trait("y", [0, 1])), "2 values for 603 people"),
        (lambda d: api.associate(*d.study, [api.Variable("code", d.trait.values + 1)]), "the trait itself"),
        (lambda d: api.associate(*d.study, filters=api.Filters(0.5, 0, 1)), "no variant is left"),
        (lambda d: api.refit_weights(adjusted(d), TOP, "logistic", *d.study), "would undo"),
        (lambda d: api.refit_weights(of_another_trait(d), TOP, "logistic", *d.study), "of trait asthma"),
        (lambda d: api.fit_network(of_another_trait(d), TOP, *d.study), "of trait asthma"),
        (lambda d: api.refit_weights(d.statistics, TOP, "additive", *d.study), "use make_weights"),
        (lambda d: api.VariantFilter(extract="ids.txt"), "read_variant_list"),
        (lambda d: api.open_fileset(STUDY, keep="ids.txt"), "read_people_list"),
        (lambda d: replace(d.model, weights=d.model.weights * np.nan), "finite weights"),
        (lambda d: replace(d.model, weights=d.model.weights[:2]), "2 values for 5 variants"),
    ],
)
def test_bad_values_that_only_python_can_give(call, cause, data):
    with pytest.raises(api.GriskError, match=cause):
        call(data)


@pytest.mark.parametrize("path", ["absent/file", "."])
def test_a_file_that_cannot_be_opened_is_our_error(path, data):
    people = data.fileset.people
    for call in (
        api.open_fileset,
        api.read_statistics,
        api.read_scores,
        api.read_scenario,
        api.read_people_list,
        api.read_variant_list,
        lambda path: list(api.read_models(path)),
        lambda path: api.read_trait(path, people),
        lambda path: api.read_variables(path, people),
        lambda path: api.write_model(path, data.model),
        lambda path: api.write_scores(path, data.scores),
        lambda path: api.write_statistics(path, data.statistics),
        lambda path: api.simulate(f"absent/{path}/study", data.scenario),
    ):
        with pytest.raises(api.GriskError, match=path):
            call(path)


def test_a_prevalence_of_any_numeric_type_is_used(data):
    options = api.Scoring(add=["probability"], decision=api.Decision(np.float32(0.01)))
    columns = api.score(api.make_classifier(data.statistics, TOP, raw=True), data.fileset, options).columns
    odds = np.exp(columns["SCORE"]) * 0.01 / 0.99
    assert columns["SCORE:probability"] == pytest.approx(odds / (1 + odds), rel=1e-6)


def test_forward_roc_leaves_out_sex_chromosomes_unless_they_are_named(data):
    males = api.Trait("male", data.fileset.people.sex == 1)

    def chromosomes(*named):
        fileset = api.open_fileset(STUDY, variants=api.VariantFilter(chromosomes=named))
        return set(api.forward_roc(fileset, males, search=api.Search(steps=1)).model.variants.chrom.to_pylist())

    assert chromosomes().isdisjoint({"X", "Y", "MT"}) and chromosomes("1-2,X", "Y") <= {"X", "Y"}


def test_a_message_names_an_option_as_its_user_types_it():
    assert "--top K, --max-p P or --all" in grisk("weights -", status=2).err
    with pytest.raises(api.GriskError, match="`top`, `max_p` or `everything`"):
        api.Choice().require_size()


def test_every_option_that_the_library_names_is_a_flag():
    flags = {flag for command in commands.commands.values() for param in command.params for flag in param.opts}
    named = {
        node.args[0].value
        for file in Path(ROOT, "grisk_cli").rglob("*.py")
        if file.parent.name != "commands"
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "option"
        and isinstance(node.args[0], ast.Constant)
    }
    assert len(named) > 30 and set(map(as_flag, named)) <= flags
