from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import PREVALENCE, SIZES, InputFile, OutputFile, ruled, several
from grisk_cli.errors import listing
from grisk_cli.rules import EXTRAS

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)


@click.command(short_help="Score people with one or more models.")
@click.argument("models", metavar="[MODEL]...", nargs=-1, type=InputFile())
@options.genotypes(purpose="The people to score")
@click.option("--nested", type=SIZES, default=(), help="Score the first K variants, for each of these K.")
@click.option("--add", type=several(EXTRAS), default=(), help="Extra columns for each score.")
@click.option(
    "--prevalence", type=PREVALENCE, help="The share of cases among people like these; study takes the training set's."
)
@click.option(
    "--loss-ratio",
    type=ruled("loss_ratio"),
    metavar="L",
    help="The class is case above a probability of L/(1+L).  [default: 1]",
)
@click.option("--threshold", type=ruled("threshold"), metavar="SCORE", help="The class is case above this score.")
@click.option(
    "--or-per-sd",
    type=ruled("or_per_sd"),
    metavar="X",
    help="Take the probability from z and this published odds ratio.",
)
@click.option("--covar", type=InputFile(), help="The covariates that a calibrated model needs for a risk.")
@click.option("--in-sample", is_flag=True, help="Keep PHENO even if these people trained a model.")
@options.reference("A panel for frequencies, z and percentile")
@click.option(
    "--pcs",
    type=ruled("pcs"),
    metavar="N",
    help="The components of ancestry that z and percentile allow for.  [default: those that stand out]",
)
@options.min_match
@options.min_info
@click.option("--skip-unmatched", is_flag=True, help="Leave out the models under --min-match.")
@click.option("--match-log", type=OutputFile(), help="Write each model row's fate.")
@click.option(
    "--missing",
    type=ruled("missing"),
    default="mean",
    show_default=True,
    help="What a missing call or an unmatched variant adds.",
)
@options.ambiguous
@options.columns
@options.exposures
@options.trait
@options.out
@options.with_inputs
def score(
    inputs: Inputs,
    models: tuple[str, ...],
    prevalence: float | str | None,
    loss_ratio: float | None,
    threshold: float | None,
    or_per_sd: float | None,
    match_log: str | None,
    out: str,
    **chosen: Any,
) -> None:
    """Score a fileset with each MODEL: grisk's own, PGS Catalog scoring files or PLINK score files.

    \b
    Examples:
      grisk score model.tsv --bfile test --add probability --prevalence 0.05
      grisk score PGS*.txt.gz --bfile 'biobank/chr*' --add percentile -o scores.tsv.gz
    """
    from grisk_cli.commands.files import is_still_coming, or_stdin
    from grisk_cli.scoring.options import Decision, Scoring

    scoring = Scoring(decision=Decision(prevalence, loss_ratio or 1, threshold, or_per_sd), **chosen)
    paths, fileset = or_stdin(models, "a model"), inputs.fileset
    from grisk_cli.data.people import FAM_TRAIT
    from grisk_cli.formats.models.model_files import read_models
    from grisk_cli.formats.results.match_log import match_log_lines
    from grisk_cli.formats.results.scores import write_scores
    from grisk_cli.formats.text.streams import write_text
    from grisk_cli.scoring.scorer import Scorer, rehearse, warn_of_overlap

    scorer = Scorer(fileset, scoring, inputs.trait_if_any("PHENO is NA"), inputs.reference_panel)
    traits = set()
    if is_still_coming(paths):
        rehearse(fileset)

    def add_models() -> Iterator[bytes]:
        for number, (name, model) in enumerate(read_models(*paths, columns=inputs.columns)):
            traits.add(model.trait or FAM_TRAIT)
            covariates = [one.covariate for one in model.calibration.covariates] if model.calibration else []
            match = scorer.add(
                name,
                model,
                inputs.as_trained(inputs.exposure, model.exposures),
                inputs.as_trained(inputs.covar, covariates),
            )
            if match_log:
                match = scorer.pairing.with_calls_counted(match)
                yield from match_log_lines(name, model.variants, match, fileset.variants, number == 0)
            del model, match  # or else two would be in memory at once

    if match_log:
        write_text(match_log, add_models())
    else:
        list(add_models())
    scores = scorer.finish(["--match-log FILE lists every variant"])
    others = sorted(traits - {FAM_TRAIT}) if inputs.pheno is None else []
    warn_of_overlap(scorer.overlap)
    if others and not scorer.overlap:
        log.warning(
            f"PHENO is NA: the model's trait, {listing(others)}, "
            "came from a table and the .fam may hold another; give --pheno"
        )
        scores = replace(scores, trait=None)
    write_scores(out, scores)
