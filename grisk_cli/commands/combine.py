from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import InputFile

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)


@click.command(short_help="Calibrate a model, or make one of several.")
@click.argument("models", metavar="[MODEL]...", nargs=-1, type=InputFile())
@options.genotypes(purpose="People who trained none of the models")
@options.trait
@options.covariates
@options.pcs
@options.exposures
@options.folds
@options.min_match
@options.min_info
@click.option("--skip-unmatched", is_flag=True, help="Leave out the models under --min-match.")
@options.ambiguous
@options.columns
@options.out
@options.with_inputs
def combine(inputs: Inputs, models: tuple[str, ...], pcs: int | None, folds: int, out: str, **matching: Any) -> None:
    """Fit the trait on each MODEL's score and any covariates, and write one model that gives risks.

    \b
    Examples:
      grisk combine PGS000018.txt.gz --bfile validation --covar clinic.csv --covar-name age,sex -o risk.tsv
      grisk combine PGS*.txt.gz ours.tsv --bfile validation -o combined.tsv
    """
    from grisk_cli.commands.files import or_stdin
    from grisk_cli.formats.models.model_files import read_models, write_model
    from grisk_cli.scoring.options import Scoring
    from grisk_cli.tuning import combining

    paths, fileset, trait = or_stdin(models, "a model"), inputs.fileset, inputs.trait

    def named() -> Any:
        for name, model in read_models(*paths, columns=inputs.columns):
            trait.require_same_as(model.trait)
            yield name, model

    covariates, exposures = inputs.covariates(fileset.people, trait), inputs.exposures(trait)
    result = combining.combine(
        named(), fileset, trait, covariates, folds, inputs.seed, Scoring(**matching), exposures, pcs
    )
    measure = "AUC" if trait.binary else "R"
    for part in result.parts:
        log.info(f"{part['MODEL']}: {measure} {part[measure]:.4f} alone, and a factor of {part['FACTOR']:.4g}")
    if result.model.about.get("method") == "combine" and (held := result.model.about.get(f"cv_{measure.lower()}")):
        log.info(f"together: held-out {measure} {float(held):.4f}")
    write_model(out, result.model)
