"""The naive Bayes classifier: the genotypic or additive weights, plus a constant per variant."""

from dataclasses import replace

import numpy as np

from grisk_cli.association.counts import genotypic_effects
from grisk_cli.data.calibration import Calibration
from grisk_cli.data.inheritance import COPIES
from grisk_cli.data.models import WeightModel
from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.kernels.count_fits import fill_empty_cells, fit_additive
from grisk_cli.methods.choice import Choice
from grisk_cli.methods.marginal.schemes import or_additive
from grisk_cli.methods.marginal.weights import weight_model
from grisk_cli.methods.naive_bayes.curse import Curse, linkage_inflation
from grisk_cli.methods.selection import Selection, select
from grisk_cli.methods.shrinkage import report_slope, warn_if_picked
from grisk_cli.methods.training import Training
from grisk_cli.rules import checked, checked_if_given
from grisk_cli.stats.risk import likelihood_calibration


def case_fraction(statistics: Statistics) -> float:
    """From the most complete variants, since each one counts only the people with a call."""
    statistics.require_counts("grisk nbc")
    totals = statistics.counts.sum(axis=2)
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
        classifier=True,
    )


def make_classifier(
    statistics: Statistics,
    choice: Choice,
    inheritance: str = "genotypic",
    prior: float | None = None,
    pseudocount: float = 0,
    ensemble: bool = False,
    fileset: Fileset | None = None,
    raw: bool = False,
) -> WeightModel:
    """With `ensemble`, the score averages the probabilities of all the nested classifiers.

    The probabilities allow for the winner's curse, unless `raw` asks for the paper's.
    """
    inheritance, prior = checked("inheritance", inheritance), checked_if_given("prior", prior)
    pseudocount, ensemble = checked("pseudocount", pseudocount), checked("ensemble", ensemble)
    choice.require_size()
    calibration = likelihood_calibration(fraction := case_fraction(statistics), prior)
    selection = select(statistics, choice, fileset)
    model = classifier_of(selection, calibration, inheritance, pseudocount)
    model = replace(model, ensemble=calibration.intercept if ensemble else None)
    if checked("raw", raw):
        return model
    warn_if_picked(statistics)
    curse, weights = Curse(statistics, selection.statistics, fraction), model.weights
    if ensemble:  # a variant counts in as many of the classifiers as reach it
        weights = weights * np.linspace(1, 0, len(weights), endpoint=False)[:, None]
    lines = curse.lines(weights, 1.0 if fileset is None else linkage_inflation(fileset, selection, weights))
    shift, slope = lines[-1].tolist()
    report_slope(slope)
    model = model.with_calibration(likelihood_calibration(fraction, prior, slope, shift))
    return model if ensemble else replace(model, nested_lines=np.add(lines, [calibration.intercept, 0]))


def nbc(training: Training) -> WeightModel:
    return classifier_of(training.selection, likelihood_calibration(training.study[1].case_fraction))
