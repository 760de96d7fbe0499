from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import InputFile
from grisk_cli.errors import UsageError

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

FROM_STATISTICS = ("count", "additive", "genotypic", "dominant", "recessive", "best", "bayes")
FROM_GENOTYPES = ("logistic", "lasso", "joint")
_SELF_SIZING = ("bayes", "joint")


@click.command(short_help="Turn statistics into a table of weights.")
@click.argument("statistics", nargs=-1, type=InputFile())
@click.option("--scheme", type=click.Choice([*FROM_STATISTICS, *FROM_GENOTYPES]), default="additive", show_default=True)
@options.choice
@click.option(
    "--calibrate", is_flag=True, help="Fit the trait on the score in --bfile, so that the model can give probabilities."
)
@click.option(
    "--inheritance",
    type=click.Choice(["additive", "genotypic"]),
    help="For joint fits.  [default: additive; joint learns it]",
)
@click.option("--format", "style", type=click.Choice(["grisk", "pgs", "plink"]), default="grisk", show_default=True)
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
    inheritance: str | None,
    style: str,
    out: str,
    **chosen: Any,
) -> None:
    """Choose variants from STATISTICS, ours or another program's, and write a model of weights.

    Say which with --top, --max-p or --all; the schemes bayes and joint need none of these. The joint fits
    (logistic, lasso, joint) read --bfile, and joint needs no statistics.

    \b
    Examples:
      grisk assoc --bfile train | grisk weights --top 45 -o model.tsv
      grisk weights gwas.tsv.gz --max-p 1e-4 --bfile panel -o model.tsv
      grisk weights --scheme joint --bfile train -o model.tsv
    """
    from grisk_cli.commands.paths import is_piped, or_stdin
    from grisk_cli.models.weights import make_weights
    from grisk_cli.tables.exports import write_published
    from grisk_cli.tables.models import write_model

    choice, refits = inputs.choice(chosen), scheme in FROM_GENOTYPES
    if scheme not in _SELF_SIZING:
        choice.require_size()
    if (refits or calibrate) and not inputs.bfile:
        raise UsageError(f"{f'--scheme {scheme}' if refits else '--calibrate'} needs genotypes; give --bfile")
    if not refits and (inheritance or inputs.covar):
        raise UsageError(
            "--inheritance and --covar are for --scheme logistic, lasso and joint; "
            "grisk assoc --covar adjusts the others"
        )
    if calibrate and style != "grisk":
        raise UsageError(f"--format {style} cannot hold a calibration; leave out --calibrate, or use --format grisk")
    standalone = scheme == "joint" and not statistics and not is_piped()
    table = None if standalone else inputs.statistics(or_stdin(statistics, "the statistics from grisk assoc"))
    if table is None or refits:
        from grisk_cli.models.refit import refit_weights

        trait = inputs.refit_trait(table, adjusts=True)
        model = refit_weights(
            table,
            choice,
            scheme,
            inputs.fileset,
            trait,
            inputs.covariates(inputs.fileset.people, trait),
            inheritance,
            inputs.seed,
        )
    else:
        model = make_weights(table, choice, scheme, inputs.fileset if inputs.bfile else None)
    if calibrate:
        from grisk_cli.models.calibration import calibrate as calibrated

        model = calibrated(model, inputs.fileset, inputs.refit_trait(table, adjusts=False))
    if style == "grisk":
        write_model(out, model)
    else:
        write_published(out, model, style)
