"""The naive Bayes classifier: the genotypic or additive weights, plus a constant per variant."""

from dataclasses import replace

import numpy as np

from grisk_cli.association.counts import genotypic_effects
from grisk_cli.association.regression import logit
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.kernels.count_fits import fill_empty_cells, fit_additive
from grisk_cli.models.schemes import COPIES, or_additive, required_counts
from grisk_cli.models.selection import Choice, Selection, select
from grisk_cli.models.weights import weight_model
from grisk_cli.tables.model_types import Calibration, WeightModel
from grisk_cli.tables.statistics import Statistics


def likelihood_calibration(case_fraction: float, prior: float | None = None) -> Calibration:
    """For a score that is a log likelihood ratio: the prior's log odds are added once."""
    chance = case_fraction if prior is None else prior
    return Calibration(logit(chance), 1.0, chance, prior_given=prior is not None)


def case_fraction(statistics: Statistics) -> float:
    """From the most complete variants, since each one counts only the people with a call."""
    totals = required_counts(statistics, "grisk nbc").sum(axis=2)
    cases, controls = np.nan_to_num(totals).max(axis=0)
    if not cases or not controls:
        raise GriskError("grisk nbc needs genotype counts of cases and controls, and no autosomal variant has them")
    return float(cases / (cases + controls))


def classifier_of(
    selection: Selection, calibration: Calibration, inheritance: str = "genotypic", pseudocount: float = 0
) -> WeightModel:
    """Weights are log p(g | case) - log p(g | control), and a missing call adds nothing."""
    statistics = selection.statistics
    counts = statistics.counts + pseudocount
    if inheritance == "genotypic":
        effects, controls = genotypic_effects(counts), fill_empty_cells(counts)[:, 1]
    else:
        slope = fit_additive(counts)[1] if pseudocount else statistics.columns["BETA"]
        effects, controls = slope[:, None] * COPIES, counts[:, 1]
    model = weight_model(selection, or_additive(statistics, effects), "nbc")
    with np.errstate(invalid="ignore"):
        constant = np.log((controls * np.exp(model.weights)).sum(axis=1) / controls.sum(axis=1))
    if model.missing is not None:
        constant = np.where(np.isnan(constant), model.missing, constant)  # X, Y and MT have no counts, and are centred
    about = {**model.about, "inheritance": inheritance, "pseudocount": str(pseudocount)}
    return replace(
        model,
        weights=model.weights - constant[:, None],
        missing=np.zeros(len(constant)),
        about=about,
        calibration=calibration,
    )


def make_classifier(
    statistics: Statistics,
    choice: Choice,
    inheritance: str = "genotypic",
    prior: float | None = None,
    pseudocount: float = 0,
    ensemble: bool = False,
    fileset: Fileset | None = None,
) -> WeightModel:
    """`ensemble` marks the model, so that scoring averages the probabilities of all its nested classifiers."""
    choice.require_size()
    calibration = likelihood_calibration(case_fraction(statistics), prior)
    model = classifier_of(select(statistics, choice, fileset), calibration, inheritance, pseudocount)
    return replace(model, about={**model.about, "ensemble": "nested"}) if ensemble else model
