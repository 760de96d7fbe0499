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
@click.option(
    "--scheme",
    type=click.Choice(schemes()),
    help="[default: ld with a panel and no --top, --max-p or --all; else additive]",
)
@click.option(
    "--ld",
    multiple=True,
    metavar="PANEL",
    type=click.Path(readable=False),
    help="Genotypes whose linkage is like the study's. Repeat it, or quote a glob.  [default: --bfile]",
)
@options.choice
@click.option("--calibrate", is_flag=True, help="Fit the trait on the score in --bfile, so that the model gives risks.")
@click.option("--in-sample", is_flag=True, help="Calibrate on training people's own scores, and not on held-out ones.")
@click.option(
    "--inheritance",
    type=ruled("inheritance"),
    help="For joint fits.  [default: additive; joint learns it]",
)
@click.option("--format", "style", type=ruled("format"), default="grisk", show_default=True)
@options.genotypes(required=False, purpose="Genotypes for the joint fits and --calibrate")
@options.trait
@options.covariates
@options.pcs
@options.out
@options.with_inputs
def weights(
    inputs: Inputs,
    statistics: tuple[str, ...],
    scheme: str | None,
    calibrate: bool,
    in_sample: bool,
    inheritance: str | None,
    style: str,
    pcs: int | None,
    out: str,
    **chosen: Any,
) -> None:
    """Choose variants from STATISTICS, ours or another program's, and write a model of weights.

    With a panel, all variants are fitted together (the scheme ld). To choose some, give --top, --max-p or --all; bayes
    and joint need none of these. The schemes logistic, lasso and joint fit the trait in --bfile, and joint reads
    statistics only if given a file, - or a choice of variants.

    \b
    Examples:
      grisk assoc --bfile train | grisk weights --top 45 -o model.tsv
      grisk weights gwas.tsv.gz --ld panel -o model.tsv
      grisk weights --scheme joint --bfile train -o model.tsv
    """
    from grisk_cli.commands.files import or_stdin
    from grisk_cli.formats.models.model_files import write_model
    from grisk_cli.methods.choice import Choice
    from grisk_cli.tuning.fitting import make_weights, refit_weights, scheme_named

    method = scheme_named(scheme, Choice(**chosen), inputs.has_panel)
    scheme, needs = method.name, method.needs
    refits = Needs.GENOTYPES in needs
    if (refits or calibrate) and not inputs.bfile:
        raise UsageError(f"{f'--scheme {scheme}' if refits else '--calibrate'} needs genotypes; give --bfile")
    if Needs.PANEL in needs and not inputs.has_panel:
        raise UsageError(f"--scheme {scheme} needs a panel of genotypes; give --ld")
    if inputs.ld and refits:
        raise UsageError(f"--scheme {scheme} takes its linkage from --bfile; leave out --ld")
    if inputs.ld and inputs.bfile and not calibrate:
        raise UsageError(
            "beside --ld, --bfile serves only --calibrate; to keep to its variants, give its .bim to --extract"
        )
    inputs.extract_by_site = Needs.PANEL in needs
    choice = inputs.choice(chosen)
    if not refits and (inheritance or ((inputs.covar or pcs) and not calibrate)):
        *others, last = schemes(Needs.GENOTYPES)
        raise UsageError(
            f"--inheritance, --covar and --pcs are for --scheme {', '.join(others)} and {last}; "
            "grisk assoc adjusts the others"
        )
    if calibrate and style != "grisk":
        raise UsageError(f"--format {style} cannot hold a calibration; leave out --calibrate, or use --format grisk")
    if style == "plink" and (inheritance or method.inheritance) != "additive":
        remedy = "--format pgs, or --inheritance additive" if refits else "--format pgs"
        raise GriskError(
            f"--format plink holds one weight per allele copy, and this model is not additive; use {remedy}"
        )
    standalone = Needs.STATISTICS not in needs and not (
        statistics or choice.everything or choice.needs_statistics_for(inputs.fileset)
    )
    table = (
        None
        if standalone
        else inputs.statistics(or_stdin(statistics, "the statistics from grisk assoc"), Needs.PANEL in needs)
    )
    covariates = inputs.covariates(inputs.fileset.people, inputs.trait) if inputs.covar else []
    if table is None or refits:
        model = refit_weights(
            table, choice, scheme, inputs.fileset, inputs.trait, covariates, inheritance, inputs.seed, pcs=pcs
        )
    else:
        model = make_weights(table, choice, scheme, inputs.panel, inputs.seed)
    if calibrate:
        from grisk_cli.methods.training import Training
        from grisk_cli.tuning import calibrating

        recipe = method, Training(choice, table, inheritance=inheritance, seed=inputs.seed)
        model = calibrating.calibrate(model, inputs.fileset, inputs.trait, covariates, in_sample, recipe, pcs)
    if style == "grisk":
        write_model(out, model)
    else:
        from grisk_cli.formats.models.exports import write_published

        write_published(out, model, style, inputs.panel)
