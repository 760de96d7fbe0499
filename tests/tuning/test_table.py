"""The table of methods is all that the commands and the library know of them."""

import numpy as np

from grisk_cli import api
from grisk_cli.methods.marginal import schemes
from grisk_cli.tuning.table import METHODS, Method
from tests.driving import STUDY, read_table


def test_a_scheme_is_one_function_and_one_row(monkeypatch, statistics):
    monkeypatch.setattr(schemes, "halved", lambda chosen: schemes.additive(chosen) / 2, raising=False)
    like = METHODS["additive"]
    monkeypatch.setitem(METHODS, "halved", Method("halved", "marginal.schemes:halved", like.needs, like.sizes, True))
    model = api.make_weights(api.read_statistics(statistics), api.Choice(1), "halved")
    table = read_table(statistics)
    assert np.array_equal(model.weights[0], table.BETA[table.NEG_LOG10_P.idxmax()] * np.array([0, 0.5, 1]))
    fileset = api.open_fileset(STUDY)
    curve = api.tune(fileset, api.fam_trait(fileset), methods=["halved", "additive"]).curve.to_pandas()
    assert list(curve[curve.METHOD == "halved"].CV_AUC) == list(curve[curve.METHOD == "additive"].CV_AUC)
