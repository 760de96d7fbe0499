from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import PLOT, OutputFile
from grisk_cli.rules import MOST_COMPONENTS

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs


log = logging.getLogger(__name__)


@click.command(short_help="Find principal components of ancestry.")
@options.genotypes()
@click.option(
    "--pcs", type=click.IntRange(1, MOST_COMPONENTS), default=10, show_default=True, metavar="N", help="How many."
)
@options.reference("Project onto this panel's components")
@click.option("--markers", type=OutputFile(), help="Write the IDs of the variants that were used.")
@click.option("--plot", type=PLOT, help="Draw the first four, and each one's variance (PNG, SVG or PDF).")
@options.out
@options.with_inputs
def pca(inputs: Inputs, pcs: int, markers: str | None, plot: str | None, out: str) -> None:
    """Write each person's principal components, as a table for --covar.

    It chooses common, unlinked autosomal variants, fits on unrelated people and projects the others.

    \b
    Examples:
      grisk pca --bfile study --plot ancestry.png -o components.tsv
      grisk pca --pfile 'biobank/chr*' --reference world --plot ancestry.png -o components.tsv
    """
    from grisk_cli.data.texts import first_repeat
    from grisk_cli.formats.text.streams import write_text
    from grisk_cli.formats.text.writing import format_rows, write_table
    from grisk_cli.population import pca as analysis

    components = analysis.pca(inputs.fileset, pcs, inputs.reference_panel)
    if markers:
        if first_repeat(components.variants.id) is not None:
            log.warning("some markers have no ID or share one, so the list does not name them exactly")
        write_text(markers, [format_rows([components.variants.id])])
    if plot:
        from grisk_cli.reports.ancestry_plots import components_figure
        from grisk_cli.reports.figures import write_figure

        write_figure(plot, components_figure(components))
    write_table(out, components.columns())
