import gzip
from pathlib import Path

import numpy as np
import pytest

from grisk_cli import api
from tests.driving import CLINIC, STUDY, grisk, read_table, refused
from tests.oracles import make, write_people

NAN = np.nan
COMMAND = f"assoc --bfile {STUDY} --chr 1 --pheno {{0}} --pheno-name status --covar {{0}} --covar-name age,PC1,site"


@pytest.fixture
def people():
    return api.open_fileset(make("set", np.zeros((4, 1)))).people


@pytest.fixture(scope="module")
def clean():
    return grisk(COMMAND.format(CLINIC)).out


@pytest.mark.parametrize(
    ("cells", "case", "expected"),
    [
        ("2 1 NA -9", None, [1, 0, NAN, NAN]),
        ("1 0 NA 1", None, [1, 0, NAN, 1]),
        ("1.0 0.0 -9.0 nan", None, [1, 0, NAN, NAN]),
        ("Case CONTROL case NA", None, [1, 0, 1, NAN]),
        ("no Yes NONE no", None, [0, 1, NAN, 0]),
        ("TRUE false true -9", None, [1, 0, 1, NAN]),
        ("sick well well NA", "sick", [1, 0, 0, NAN]),
        ("1 2 2 NA", "1", [1, 0, 0, NAN]),
        ("0.5 0 -9 2", None, [0.5, 0, NAN, 2]),
    ],
)
def test_trait_codings(people, cells, case, expected):
    trait = api.read_trait(write_people("t.tsv", y=cells.split()), people, case=case)
    assert np.array_equal(trait.values, expected, equal_nan=True)
    assert trait.binary == (0.5 not in expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("IID y\np0 sick\np1 well\n", "`case`"),
        ("IID y\np0 case\np1 control\np2 case\np3 control\np4 unsure\n", "line 6: y is 'unsure'"),
        ("IID y\np0 1.5\np1 2.5\np2 high\n", "line 4: y is 'high', which is not a number"),
        ("IID a b\np0 1 2\n", "`name`: a, b"),
        ("IID y\nq0 1\nq1 2\n", "no ID in common with the people to analyse: it has q0, q1; they are p0, p1, p2"),
        ("IID y\np0 1\np0 2\n", "line 3: IID is 'p0', which an earlier row has too"),
        ("subject,y\np0,1\np1,2\n", "`id_name`"),
        ('IID,y\np0,"1,234"\np1,"2,500"\n', "thousands or decimals"),
        ("IID\ty\tz\np0\t1\t1\np1\t2\t1\np2\t1", "line 4: 2 fields where 3"),
        ("FID IID y\np0\tp0\t1\np1\t\t2 1\n", "line 3: its tabs and its spaces give different columns"),
        ("   IID  y\n0  p0  1\n1  p1  2\n2  p2  1\n", "leave out any row numbers"),
    ],
)
def test_an_unclear_trait_table_is_refused(people, text, cause):
    Path("t.txt").write_text(text)
    with pytest.raises(api.GriskError) as error:
        api.read_trait("t.txt", people, "y" if "z" in text else None)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("text", "id_name"),
    [
        ("p1 p1 2\np0 p0 1\n", None),
        ("p1 p1 0 0 1 2\np0 p0 0 0 2 1\n", None),
        ("#IID\ty\np1\t2\np0\t1\n", None),
        ("y,EID\n2,p1\n1,p0\n", None),
        ("y;subject\n2;p1\n1;p0\n", "subject"),
        ('"IID" "y"\n"1" "p1" 2\n"2" "p0" 1\n', None),
        ("Sample export\nIID y\np1 2\np0 1\n", None),
    ],
)
def test_people_are_joined_by_id(people, text, id_name):
    path = Path("t.fam" if " 0 0 " in text else "t.txt")
    path.write_text(text)
    assert np.array_equal(api.read_trait(path, people, id_name=id_name).values, [0, 1, NAN, NAN], equal_nan=True)


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ",", "quoting": 1, "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        {"sep": ";", "decimal": ",", "na_rep": ""},
        {"sep": "\t", "decimal": ",", "na_rep": "nan"},
        {"sep": " ", "na_rep": "NA", "quoting": 2},
    ],
)
def test_a_spreadsheets_table_gives_the_same_bytes(clean, options):
    table = read_table(CLINIC).sample(frac=1, random_state=1)
    table[["site", "age", "IID", "PC1", "FID", "status"]].to_csv("saved.csv", index=False, **options)
    empty = options["sep"].encode() * 5 + b"\n"
    title = b"" if "encoding" in options else b"Clinic export, 2024\n" + empty
    Path("saved.csv.gz").write_bytes(gzip.compress(title + Path("saved.csv").read_bytes() + empty))
    assert grisk(COMMAND.format("saved.csv.gz")).out == clean


def test_mistakes_in_a_covariate_table_are_named():
    assert "no column aeg; did you mean age?" in refused(COMMAND.format(CLINIC).replace("age,", "aeg,"))
    table = read_table(CLINIC).astype({"age": object})
    table.loc[300, "age"] = "unknown"
    table.to_csv("stray.tsv", sep="\t", index=False)
    assert "stray.tsv, line 302: age is 'unknown', which is not a number" in refused(COMMAND.format("stray.tsv"))
    Path("wide.tsv").write_text(CLINIC.read_text(), encoding="utf-16")
    assert "not UTF-8" in refused(COMMAND.format("wide.tsv"))


def test_numeric_codes_can_be_categories(clean):
    table = read_table(CLINIC)
    table.assign(site=table.site.map({"north": 1, "south": 2, "west": 7})).to_csv("coded.tsv", sep="\t", index=False)
    assert grisk(COMMAND.format("coded.tsv") + " --covar-factor site").out == clean


def test_a_trait_without_cases_is_an_error_except_in_score(model):
    read_table(CLINIC).query("status == 1")[["FID", "IID"]].to_csv("controls.tsv", sep="\t", index=False)
    assert "0 cases" in refused(f"assoc --bfile {STUDY} --keep controls.tsv")
    assert set(grisk(f"score {model} --bfile {STUDY} --keep controls.tsv --in-sample").table.PHENO.dropna()) == {1}


@pytest.mark.parametrize("odd", ["West", "west.", "\N{FULLWIDTH LATIN SMALL LETTER W}est"])
def test_a_category_spelt_two_ways_is_refused(people, odd):
    with pytest.raises(api.GriskError, match="several ways"):
        api.read_variables(write_people("t.tsv", site=["west", "west", odd, "north"]), people)


def test_an_empty_list_leaves_nothing_out_but_cannot_keep(statistics):
    Path("none.txt").touch()
    assert grisk(f"assoc --bfile {STUDY} --remove none.txt --exclude none.txt").out == statistics.read_text()
    assert "none.txt is empty" in refused(f"assoc --bfile {STUDY} --keep none.txt")


def trait_of(values, **options):
    people = api.open_fileset(make("many", np.zeros((len(values), 1)))).people
    return api.read_trait(write_people("t.tsv", y=values), people, **options)


def test_zeros_among_ones_and_twos_are_missing_only_if_few():
    assert np.isnan(trait_of([0] * 3 + [1, 2] * 30).values).sum() == 3
    values = np.array([0, 1] * 30 + [2] * 3)
    with pytest.raises(api.GriskError, match="30 zeros, 30 ones and 3 twos"):
        trait_of(values)
    with pytest.raises(api.GriskError, match="line 62: y is '2'"):
        trait_of(values, trait_coding="01")
    for options, expected in (
        ({"trait_coding": "plink"}, np.where(values, values - 1, NAN)),
        ({"trait_coding": "01", "missing_code": 2}, np.where(values < 2, values, NAN)),
        ({"trait_coding": "quantity"}, values),
    ):
        assert np.array_equal(trait_of(values, **options).values, expected, equal_nan=True)


def test_minus_nine_is_missing_only_where_no_value_is_near_it():
    near, far = np.arange(-12, 5), np.append(-9, np.arange(40, 56))
    assert np.isnan(trait_of(far).values[0])
    with pytest.raises(api.GriskError, match="other values are near it"):
        trait_of(near)
    assert np.array_equal(trait_of(near, missing_code="none").values, near)
    assert np.isnan(trait_of(near, missing_code=-9).values).sum() == 1
    people, table = api.open_fileset("many").people, write_people("c.tsv", change=near, age=far)
    with pytest.raises(api.GriskError, match="change is '-9'"):
        api.read_variables(table, people)
    change, age = api.read_variables(table, people, missing_code="none")
    assert np.array_equal(change.values, near) and np.isnan(age.values[0])


def test_minus_nine_survives_the_table_of_scores(model):
    write_people("t.tsv", y=np.arange(603) % 20 - 12)
    scores = grisk(f"score {model} --bfile {STUDY} --pheno t.tsv --id-name IID --missing-code none --in-sample").out
    assert grisk("evaluate", scores).table.N[0] == 603
