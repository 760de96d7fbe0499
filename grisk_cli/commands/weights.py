from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import InputFile, ruled
from grisk_cli.errors import GriskError, UsageError
from grisk_cli.tuning.table import Needs, schemes

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs


@click.command(short_help="Turn statistics into a table of weights.")
@click.argument("statistics", nargs=-1, type=InputFile())
@click.option("--scheme", type=click.Choice(schemes()), default="additive", show_default=True)
@options.choice
@click.option("--calibrate", is_flag=True, help="Fit the trait on the score in --bfile, so that the model gives risks.")
@click.option("--in-sample", is_flag=True, help="Calibrate on training people's own scores, and not on held-out ones.")
@click.option(
    "--inheritance",
    type=ruled("inheritance"),
    help="For joint fits.  [default: additive; joint learns it]",
)
@click.option("--format", "style", type=ruled("format"), default="grisk", show_default=True)
@options.genotypes(required=False, purpose="Genotypes for clumping by r2, joint fits and --calibrate")
@options.trait
@options.covariates
@options.out
@options.with_inputs
def weights(
    inputs: Inputs,
    statistics: tuple[str, ...],
    scheme: str,
    calibrate: bool,
    in_sample: bool,
    inheritance: str | None,
    style: str,
    out: str,
    **chosen: Any,
) -> None:
    """Choose variants from STATISTICS, ours or another program's, and write a model of weights.

    Say which with --top, --max-p or --all; the schemes bayes and joint need none of these. The joint fits
    (logistic, lasso, joint) read --bfile, and joint reads statistics only if given a file, - or a choice of variants.

    \b
    Examples:
      grisk assoc --bfile train | grisk weights --top 45 -o model.tsv
      grisk weights gwas.tsv.gz --max-p 1e-4 --bfile panel -o model.tsv
      grisk weights --scheme joint --bfile train -o model.tsv
    """
    from grisk_cli.commands.files import or_stdin
    from grisk_cli.formats.models.model_files import write_model
    from grisk_cli.tuning.fitting import make_weights, refit_weights, scheme_named

    choice = inputs.choice(chosen)
    method = scheme_named(scheme, choice)
    needs = method.needs
    refits = Needs.GENOTYPES in needs
    if (refits or calibrate) and not inputs.bfile:
        raise UsageError(f"{f'--scheme {scheme}' if refits else '--calibrate'} needs genotypes; give --bfile")
    if not refits and (inheritance or (inputs.covar and not calibrate)):
        *others, last = schemes(Needs.GENOTYPES)
        raise UsageError(
            f"--inheritance and --covar are for --scheme {', '.join(others)} and {last}; "
            "grisk assoc --covar adjusts the others"
        )
    if calibrate and style != "grisk":
        raise UsageError(f"--format {style} cannot hold a calibration; leave out --calibrate, or use --format grisk")
    if style == "plink" and (inheritance or method.inheritance) != "additive":
        remedy = "--format pgs, or --inheritance additive" if refits else "--format pgs"
        raise GriskError(
            f"--format plink holds one weight per allele copy, and this model is not additive; use {remedy}"
        )
    standalone = Needs.STATISTICS not in needs and not (statistics or choice.everything or choice.needs_statistics)
    table = None if standalone else inputs.statistics(or_stdin(statistics, "the statistics from grisk assoc"))
    covariates = inputs.covariates(inputs.fileset.people, inputs.trait) if inputs.covar else []
    if table is None or refits:
        model = refit_weights(table, choice, scheme, inputs.fileset, inputs.trait, covariates, inheritance, inputs.seed)
    else:
        model = make_weights(table, choice, scheme, inputs.panel)
    if calibrate:
        from grisk_cli.methods.training import Training
        from grisk_cli.tuning import calibrating

        recipe = method, Training(choice, table, inheritance=inheritance, seed=inputs.seed)
        model = calibrating.calibrate(model, inputs.fileset, inputs.trait, covariates, in_sample, recipe)
    if style == "grisk":
        write_model(out, model)
    else:
        from grisk_cli.formats.models.exports import write_published

        write_published(out, model, style, inputs.panel)
