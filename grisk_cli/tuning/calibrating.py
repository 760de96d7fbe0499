"""Calibrating one finished model on a set of people."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grisk_cli.association.scan import Scan
from grisk_cli.data.people import Trait, Variable
from grisk_cli.errors import GriskError, NoVariantError, option
from grisk_cli.genotypes.fileset import Fileset
from grisk_cli.genotypes.matching import Matcher
from grisk_cli.methods.shrinkage import report_slope, warn_if_picked
from grisk_cli.methods.training import Training
from grisk_cli.population.adjusting import with_ancestry
from grisk_cli.population.relatives import resampler_for
from grisk_cli.runtime.notes import quietly
from grisk_cli.scoring.options import Scoring
from grisk_cli.scoring.scorer import Scorer
from grisk_cli.stats.covariates import complete_cases
from grisk_cli.stats.resampling import clear_z
from grisk_cli.stats.risk import evidence_for, fit_calibration
from grisk_cli.tuning.combining import clear_slope
from grisk_cli.tuning.controls import AnyModel, calibrated
from grisk_cli.tuning.fitting import fit_model
from grisk_cli.tuning.table import Method, Needs
from grisk_cli.tuning.trials import Trial, held_out_calibration_of, pooled_scores, training_spread

log = logging.getLogger(__name__)

_FOLDS = 5


def calibrate(
    model: AnyModel,
    fileset: Fileset,
    trait: Trait,
    covariates: Sequence[Variable] = (),
    in_sample: bool = False,
    recipe: tuple[Method, Training] | None = None,
    pcs: int | None = None,
) -> AnyModel:
    """A model flatters the people who trained it. So on them it needs the `recipe` that made it, to repeat in folds."""
    fileset.people.require_values(trait)
    trait.require_same_as(model.trait)
    covariates = with_ancestry(fileset, trait, covariates, pcs)
    trait = complete_cases(trait, covariates)
    scorer = Scorer(fileset, Scoring(in_sample=in_sample), trait)
    scorer.add("the model", model)
    scores = scorer.finish().columns["the model"]
    if not scorer.overlap:
        evidence = evidence_for(scores, trait, covariates)
        if (slope := clear_slope(evidence)) < 0:
            raise GriskError(
                f"a higher score goes with a lower {trait.name} in these people (z = {evidence.z:.1f}); "
                "check the effect alleles and the trait's coding"
            )
        return calibrated(model, fit_calibration(scores, slope, trait, covariates), fileset, trait, scores)
    if recipe is None:
        raise GriskError(
            f"{scorer.overlap}, so its risks would be too bold; calibrate on others, use tune, "
            f"or give {option('in_sample')}"
        )
    log.info(f"{scorer.overlap}, so it is fitted again in {_FOLDS} folds and calibrated on held-out scores")
    held_sets = (resampler := resampler_for(fileset, trait, recipe[1].seed)).folds(_FOLDS)
    if (scan := recipe[1].statistics) is not None:  # the folds choose among the variants that it tested
        offered = np.logical_and.reduce([scan.fitted, *recipe[1].choice.filters.tests(scan.variants).values()])
        warn_if_picked(scan[offered])
        rows = Matcher(fileset).locate(scan.variants).rows
        fileset = fileset.with_variants(np.unique(rows[rows >= 0]))
    with quietly():
        trials = [_refitted(*recipe, fileset, trait.among(~held), covariates) for held in held_sets]
    evidence = evidence_for(pooled := pooled_scores(trials, held_sets, trait), trait, covariates, resampler.links)
    report_slope(slope := evidence.slope if evidence.z >= clear_z(len(fileset.variants)) else 0.0)
    spread = training_spread(trials, held_sets, trait)
    return calibrated(
        model, held_out_calibration_of(scores, pooled, spread, slope, trait, covariates), fileset, trait, scores
    )


def _refitted(
    method: Method, training: Training, fileset: Fileset, trait: Trait, covariates: Sequence[Variable]
) -> Trial:
    fold = replace(
        training, fileset=fileset, trait=trait, covariates=covariates, choice=replace(training.choice, min_match=0)
    )
    if (statistics := training.statistics) is not None:
        statistics.require_covariates([covariate.name for covariate in covariates], trait.binary)
        adjusted = () if statistics.has_counts else covariates
        fold = replace(
            fold, statistics=Scan(fileset, trait, adjusted, genotypic=Needs.GENOTYPIC_FITS in method.needs).whole()
        )
    try:
        return Trial.of(fit_model(method, fold), fileset)
    except NoVariantError:
        return Trial(0, np.zeros(len(trait.values)))
