"""The `ld` scheme, from its checks to its model."""

import logging

import numpy as np

from grisk_cli.data.inheritance import COPIES
from grisk_cli.data.models import WeightModel
from grisk_cli.data.statistics import Statistics
from grisk_cli.errors import GriskError, counted, option
from grisk_cli.genotypes.matching import LEAST_PEOPLE
from grisk_cli.methods.marginal.bayes import NOTHING_PREDICTS
from grisk_cli.methods.marginal.weights import weight_model
from grisk_cli.methods.selection import Selection
from grisk_cli.methods.sites import PanelSites
from grisk_cli.methods.summary.ancestry import require_unstratified
from grisk_cli.methods.summary.likelihood import Likelihood
from grisk_cli.methods.summary.noise import learn_noise, misfit
from grisk_cli.methods.summary.precision import Scale
from grisk_cli.methods.summary.rows import FitRows, choose_rows
from grisk_cli.methods.summary.sampler import Posterior, sample_effects
from grisk_cli.methods.training import Training
from grisk_cli.population.panel import Panel, cut_blocks

log = logging.getLogger(__name__)
_BLOCK_MB, _BLOCK_SIZES = 0.7, (300, 500)  # a block's least length, and the bounds of that in variants
_MOST_DISTRUSTED = 0.03
_MOST_HERITABILITY = 1.2  # above 1, for the estimate's own error


def ld(training: Training) -> WeightModel:
    fileset = training.panel
    if len(fileset.people) < LEAST_PEOPLE:
        raise GriskError(
            f"{fileset.name} has {counted(len(fileset.people), 'person')}, too few to show linkage; "
            f"a panel needs {LEAST_PEOPLE}, and should have about 500"
        )
    if (panel := Panel(fileset)).error > 1.5 / LEAST_PEOPLE:
        raise GriskError(
            f"the {panel.people:,} people of {fileset.name} show linkage only as well as {1 / panel.error:.0f} "
            f"unrelated ones of one ancestry would; use a larger panel, or choose one ancestry with {option('keep')}"
        )
    rows, scale, statistics = choose_rows(PanelSites(training.scan, fileset), training.choice, panel)
    require_unstratified(rows.z, rows.places, panel)
    scores, severed = panel.survey(rows.places)
    blocks = cut_blocks(severed, rows.sites >> 33, int(np.clip(_BLOCK_MB * rows.per_megabase, *_BLOCK_SIZES)))
    if (noise := learn_noise(rows, scores, blocks, panel, scale.drift)) is None:
        log.warning(NOTHING_PREDICTS)
        return _model(
            statistics, rows, np.zeros(len(rows)), np.arange(len(rows)), {"heritability": "0", "effects": "0"}
        )
    likelihood = Likelihood(rows, panel, noise)
    posterior, prior = sample_effects(rows, blocks, likelihood, panel, training.seed, training.effort)
    about = _checked(posterior, scale, panel, ours=statistics.trait is not None)
    about |= {"panel_worth": f"{1 / noise.error:.0f}", "frequency_power": f"{prior.power:.2f}"}
    about |= {"seed": str(training.seed)}
    return _model(statistics, rows, posterior.means, np.flatnonzero(posterior.trusted), about)


def _checked(posterior: Posterior, scale: Scale, panel: Panel, ours: bool) -> dict[str, str]:
    """What the fit says about itself, for stderr and the model's header."""
    count, distrusted = len(posterior.means), int((~posterior.trusted).sum())
    if distrusted > _MOST_DISTRUSTED * count + 5:
        raise GriskError(misfit(f"{distrusted / count:.0%} of the rows are contradicted by their neighbours", panel))
    about = {"effects": f"{posterior.effects:.0f}", "distrusted": str(distrusted)}
    about["convergence"] = posterior.agreement.require("the panel may not fit the statistics")
    found = f"about {posterior.effects:,.0f} of {count:,} variants have an effect"
    if not scale.people > 0:
        log.info(f"ld: {found}; their heritability needs {option('n', 'N')}, which the weights do not")
    elif (heritability := posterior.variance / scale.people) > _MOST_HERITABILITY:
        sized = f"Give the true size with {option('n', 'N')} and {option('columns', 'N=none')}"
        confounded = f"The trait may follow ancestry or family; adjust for them with {option('covariates')}"
        raise GriskError(
            f"a study of {scale.people:,.0f} people cannot hold this much signal: the heritability would be "
            f"{heritability:.1f}. {confounded if ours else sized}"
        )
    else:
        basis = (
            "with as many cases as controls"
            if scale.binary
            else f"and a trait SD of {scale.errors[0] * scale.people**0.5:.3g}"
        )
        log.info(f"ld: heritability {heritability:.3g}, for {scale.people:,.0f} people {basis}; {found}")
        about = {"heritability": f"{heritability:.3g}", "n": f"{scale.people:.0f}"} | about
    log.info(f"ld: distrusted {counted(distrusted, 'row')} that their neighbours contradict")
    return about


def _model(
    statistics: Statistics, rows: FitRows, means: np.ndarray, kept: np.ndarray, about: dict[str, str]
) -> WeightModel:
    """With the variants that add the most variance first."""
    order = kept[np.argsort(-np.abs(means[kept]), kind="stable")]
    weights = (means * rows.units)[order, None] * COPIES
    return weight_model(Selection(statistics[order], about, rows.frequency[order]), weights, "ld")
