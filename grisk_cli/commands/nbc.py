from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import CHANCE, InputFile, Number
from grisk_cli.errors import UsageError

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs


@click.command(short_help="Turn statistics into a naive Bayes classifier.")
@click.argument("statistics", nargs=-1, type=InputFile())
@options.choice
@click.option("--inheritance", type=click.Choice(["genotypic", "additive"]), default="genotypic", show_default=True)
@click.option(
    "--prior", type=CHANCE, metavar="K", help="The chance of being a case.  [default: the training case fraction]"
)
@click.option(
    "--pseudocount", type=Number(0), metavar="N", help="Add this to every cell.  [default: 0; 1 for --network]"
)
@click.option("--ensemble", is_flag=True, help="Average the probabilities of the nested classifiers.")
@click.option("--network", is_flag=True, help="Let each variable have one parent besides the trait; needs --bfile.")
@options.genotypes(required=False, purpose="Genotypes for clumping by r2 and --network")
@options.trait
@options.exposures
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
    out: str,
    **chosen: Any,
) -> None:
    """Choose variants from STATISTICS and write a naive Bayes classifier, whose score is a log likelihood ratio.

    \b
    Examples:
      grisk assoc --bfile train | grisk nbc --top 200 -o model.tsv
      grisk nbc statistics.tsv --top 45 --network --bfile train --exposure lifestyle.tsv -o network.tsv
    """
    from grisk_cli.commands.paths import or_stdin
    from grisk_cli.models.naive_bayes import make_classifier
    from grisk_cli.tables.models import write_model

    choice = inputs.choice(chosen)
    choice.require_size()
    if network and (not inputs.bfile or ensemble or inheritance != "genotypic" or pseudocount == 0):
        raise UsageError(
            "--network needs --bfile, and does not go with --ensemble, --inheritance additive or --pseudocount 0"
        )
    if inputs.exposure and not network:
        raise UsageError("--exposure needs --network")
    table = inputs.statistics(or_stdin(statistics, "the statistics from grisk assoc"))
    if network:
        from grisk_cli.models.network import fit_network

        trait = inputs.refit_trait(table, adjusts=False)
        write_model(
            out, fit_network(table, choice, inputs.fileset, trait, inputs.exposures(trait), prior, pseudocount or 1)
        )
    else:
        write_model(
            out,
            make_classifier(
                table, choice, inheritance, prior, pseudocount or 0, ensemble, inputs.fileset if inputs.bfile else None
            ),
        )
