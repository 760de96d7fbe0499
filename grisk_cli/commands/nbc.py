from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import InputFile, ruled
from grisk_cli.errors import UsageError

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs


@click.command(short_help="Turn statistics into a naive Bayes classifier.")
@click.argument("statistics", nargs=-1, type=InputFile())
@options.choice
@click.option("--inheritance", type=ruled("inheritance"), default="genotypic", show_default=True)
@click.option(
    "--prior",
    type=ruled("prior"),
    metavar="K",
    help="The chance of being a case.  [default: the training case fraction]",
)
@click.option(
    "--pseudocount",
    type=ruled("pseudocount"),
    metavar="N",
    help="Add this to every cell.  [default: 0; 1 for --network]",
)
@click.option("--ensemble", is_flag=True, help="Average the probabilities of the nested classifiers.")
@click.option("--network", is_flag=True, help="Let each variable have one parent besides the trait; needs --bfile.")
@options.raw
@options.genotypes(required=False, purpose="Genotypes for clumping by r2 and --network")
@options.trait
@options.exposures
@options.pcs
@options.out
@options.with_inputs
def nbc(
    inputs: Inputs,
    statistics: tuple[str, ...],
    inheritance: str,
    prior: float | None,
    pseudocount: float | None,
    ensemble: bool,
    network: bool,
    raw: bool,
    pcs: int | None,
    out: str,
    **chosen: Any,
) -> None:
    """Choose variants from STATISTICS and write a naive Bayes classifier, whose score is a log likelihood ratio.

    \b
    Examples:
      grisk assoc --bfile train | grisk nbc --top 200 -o model.tsv
      grisk nbc statistics.tsv --top 45 --network --bfile train --exposure lifestyle.tsv -o network.tsv
    """
    from grisk_cli.commands.files import or_stdin
    from grisk_cli.formats.models.model_files import write_model
    from grisk_cli.methods.naive_bayes.classifier import make_classifier

    choice = inputs.choice(chosen)
    choice.require_size()
    if network and (not inputs.bfile or ensemble or inheritance != "genotypic" or pseudocount == 0):
        raise UsageError(
            "--network needs --bfile, and does not go with --ensemble, --inheritance additive or --pseudocount 0"
        )
    if (inputs.exposure or pcs) and not network:
        raise UsageError(f"{'--pcs' if pcs else '--exposure'} needs --network")
    table = inputs.statistics(or_stdin(statistics, "the statistics from grisk assoc"))
    if network:
        from grisk_cli.methods.naive_bayes.network import fit_network

        study = inputs.fileset, inputs.trait, inputs.exposures(inputs.trait)
        write_model(out, fit_network(table, choice, *study, prior, pseudocount or 1, raw, pcs))
    else:
        write_model(
            out, make_classifier(table, choice, inheritance, prior, pseudocount or 0, ensemble, inputs.panel, raw)
        )
