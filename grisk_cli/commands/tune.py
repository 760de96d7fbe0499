from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import PLOT, OutputFile, several
from grisk_cli.commands.weights import FROM_GENOTYPES, FROM_STATISTICS
from grisk_cli.errors import counted

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)
METHODS = (*FROM_STATISTICS, *FROM_GENOTYPES, "nbc", "forward-roc")


@click.command(short_help="From genotypes to the best model, by cross-validation.")
@options.genotypes()
@options.trait
@options.covariates
@click.option(
    "--methods",
    type=several(*METHODS),
    metavar="A,B",
    help=f"Any of {', '.join(METHODS)}.  [default: joint,additive,nbc]",
)
@click.option(
    "--folds", type=click.IntRange(2), default=5, show_default=True, metavar="K", help="Folds of the cross-validation."
)
@click.option("--curve", type=OutputFile(), help="Write the held-out accuracy of each method and size.")
@click.option("--plot", type=PLOT, help="Draw that curve (PNG, SVG or PDF).")
@options.out
@options.with_inputs
def tune(
    inputs: Inputs, methods: tuple[str, ...] | None, folds: int, curve: str | None, plot: str | None, out: str
) -> None:
    """Compare methods and sizes by cross-validation, and write the best model, calibrated on held-out scores.

    \b
    Example:
      grisk tune --bfile train --plot tuning.png | grisk score --bfile test --add probability --prevalence 0.05
    """
    from grisk_cli.models import tuning
    from grisk_cli.tables.models import write_model
    from grisk_cli.tables.writing import write_records

    result = tuning.tune(
        inputs.fileset,
        inputs.trait,
        inputs.covariates(inputs.fileset.people, inputs.trait),
        methods,
        folds,
        inputs.seed,
    )
    measure, name = tuning.measure_of(inputs.trait), "AUC" if inputs.trait.binary else "correlation"
    for method in dict.fromkeys(row["METHOD"] for row in result.curve):
        best = max((row for row in result.curve if row["METHOD"] == method), key=lambda row: row[measure])
        log.info(
            f"{method}: held-out {name} {best[measure]:.4f} (SE {best['CV_SE']:.4f}) with {best['VARIANTS']:,} variants"
        )
    log.info(
        f"chose {result.chosen['METHOD']}, refitted on everyone with {counted(len(result.model.variants), 'variant')}"
    )
    if curve:
        write_records(curve, result.curve)
    if plot:
        from grisk_cli.models.plots import tuning_figure
        from grisk_cli.tables.figures import write_figure

        write_figure(plot, tuning_figure(result.curve, result.chosen))
    write_model(out, result.model)
