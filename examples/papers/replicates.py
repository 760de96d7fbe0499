"""Replicates of one of the 2011 supplement's settings, in process. Prints each method's test AUCs as JSON.

python replicates.py SETTING REPLICATES [FOREST_REPLICATES [METHOD,...]]
"""

import json
import logging
import sys
from dataclasses import replace

import numpy as np

from grisk_cli import api
from grisk_cli.simulation.penetrance import true_scores
from grisk_cli.stats.roc import auc

SETTINGS = {
    "roc-1": ("roc-1", {}, ["bagged", "ensemble", "forest"]),
    "roc-1-noise15": ("roc-1", {"null_variants": 15}, ["bagged"]),
    "roc-1-noise20": ("roc-1", {"null_variants": 20}, ["bagged"]),
    "roc-1-missing10": ("roc-1", {"missing_rate": 0.1}, ["bagged"]),
    "roc-1-missing15": ("roc-1", {"missing_rate": 0.15}, ["bagged"]),
    "roc-2a": ("roc-2a", {}, ["ensemble", "forest"]),
    "roc-2b": ("roc-2b", {}, ["ensemble", "forest"]),
    "roc-2c": ("roc-2c", {}, ["ensemble", "forest"]),
    "roc-3": ("roc-3", {}, ["ensemble", "forest", "cart", "count"]),
}
SEARCHES = {"forward": {}, "bagged": {"bags": 50}, "ensemble": {"ensemble": True}}


def features(cohort):
    count = cohort.study.size
    return np.vstack(
        [cohort.fileset.calls(np.arange(count), np.zeros(count, bool)), *(e.values for e in cohort.exposures)]
    ).T


def exposures(cohort):
    """The supplement's missing data strike the exposure as often as a locus."""
    rng = np.random.default_rng([cohort.study.seed, len(cohort.part)])
    rate = cohort.study.scenario.missing_rate
    return [replace(e, values=np.where(rng.random(len(e.values)) < rate, np.nan, e.values)) for e in cohort.exposures]


def test_scores(method, train, test, seed):
    if method == "true":
        return true_scores(test.study.scenario, test.values)
    if method in ("forest", "cart"):
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(
            min_samples_split=20, min_samples_leaf=7, ccp_alpha=0.005, random_state=seed
        )  # after rpart's defaults
        classifier = RandomForestClassifier(500, random_state=seed) if method == "forest" else tree
        return classifier.fit(features(train), train.trait.values).predict_proba(features(test))[:, 1]
    if method == "count":
        model = api.make_weights(api.associate(train.fileset, train.trait), api.Choice(everything=True), "count")
    else:
        model = api.forward_roc(
            train.fileset, train.trait, exposures(train), api.Search(seed=seed, raw=True, **SEARCHES[method])
        ).model
    return api.score(model, test.fileset, exposures=exposures(test)).columns["SCORE"]


def main(setting, replicates, forest_replicates=0, methods=None):
    logging.disable(logging.WARNING)
    api.settings.threads = 1
    preset, changes, others = SETTINGS[setting]
    scenario = replace(api.read_scenario(api.preset_files()[preset]), **changes)
    aucs = {method: [] for method in (methods.split(",") if methods else ["true", "forward", *others])}
    for seed in range(1, int(replicates) + 1):
        train, test = map(api.Study(scenario, seed).cohort, ("train", "test"))
        for method, found in aucs.items():
            if method not in ("forest", "ensemble") or seed <= int(forest_replicates):
                found.append(auc(test_scores(method, train, test, seed), test.trait.values == 1))
    json.dump(aucs, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
