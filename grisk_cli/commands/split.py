from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import OutputFile, ruled
from grisk_cli.errors import counted

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)


@click.command(short_help="Divide people into a training and a test set.")
@options.genotypes()
@options.trait
@click.option("--test", type=ruled("test"), default=0.2, show_default=True, metavar="F", help="The share to test on.")
@click.option("--relatives", type=OutputFile(), help="Write the pairs of relatives, with their kinship.")
@click.option(
    "-o", "--out", "prefix", required=True, metavar="PREFIX", help="Write PREFIX.train.txt and PREFIX.test.txt."
)
@options.with_inputs
def split(inputs: Inputs, test: float, relatives: str | None, prefix: str) -> None:
    """Write two lists for --keep, stratified by the trait, with no relatives or duplicates across them.

    \b
    Example:
      grisk split --bfile study --out people
      grisk tune --bfile study --keep people.train.txt | grisk score --bfile study --keep people.test.txt
    """
    from grisk_cli.commands.files import check_paths
    from grisk_cli.formats.people.lists import partition_files, write_partition
    from grisk_cli.formats.text.writing import write_table
    from grisk_cli.population import splitting

    check_paths(click.get_current_context(), inputs, partition_files(prefix))
    trait = inputs.trait_if_any("the lists are not stratified")
    partition = splitting.split(inputs.fileset, trait, test, inputs.seed)
    for name, members in (("training", partition.train), ("test", partition.test)):
        cases = (
            f", of whom {trait.classes[0, members].sum():,} are cases"
            if trait and trait.binary and trait.known.any()
            else ""
        )
        log.info(f"{counted(members.sum(), 'person')} in the {name} set{cases}")
    if relatives:
        write_table(relatives, partition.relatives.columns())
    write_partition(prefix, partition)
