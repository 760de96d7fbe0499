from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import PLOT, OutputFile, several
from grisk_cli.errors import counted
from grisk_cli.tuning.table import METHODS, TUNED_BY_DEFAULT

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)


@click.command(short_help="From genotypes to the best model, by cross-validation.")
@options.genotypes()
@options.trait
@options.covariates
@options.pcs
@click.option(
    "--methods",
    type=several(METHODS),
    metavar="A,B",
    help=f"Any of {', '.join(METHODS)}.  [default: {','.join(TUNED_BY_DEFAULT)}]",
)
@options.filters
@options.folds
@click.option("--curve", type=OutputFile(), help="Write the held-out accuracy of each method and size.")
@click.option("--plot", type=PLOT, help="Draw that curve (PNG, SVG or PDF).")
@options.out
@options.with_inputs
def tune(
    inputs: Inputs,
    methods: tuple[str, ...] | None,
    pcs: int | None,
    maf: float,
    geno: float,
    hwe: float,
    min_info: float | None,
    folds: int,
    curve: str | None,
    plot: str | None,
    out: str,
) -> None:
    """Compare methods and sizes by cross-validation, and write the best model or their stack, calibrated.

    \b
    Example:
      grisk tune --bfile train --plot tuning.png | grisk score --bfile test --add probability --prevalence 0.05
    """
    from grisk_cli.association.scan import Filters
    from grisk_cli.formats.models.model_files import write_model
    from grisk_cli.formats.text.writing import write_records
    from grisk_cli.tuning import tune as tuning
    from grisk_cli.tuning.trials import measure_of

    result = tuning.tune(
        inputs.fileset,
        inputs.trait,
        inputs.covariates(inputs.fileset.people, inputs.trait),
        methods,
        folds,
        inputs.seed,
        Filters(maf, geno, hwe, min_info),
        pcs,
    )
    measure, name = measure_of(inputs.trait), "AUC" if inputs.trait.binary else "correlation"
    for method in dict.fromkeys(row["METHOD"] for row in result.curve):
        best = max((row for row in result.curve if row["METHOD"] == method), key=lambda row: row[measure])
        log.info(
            f"{method}: held-out {name} {best[measure]:.4f} (SE {best['CV_SE']:.4f}) with {best['VARIANTS']:,} variants"
        )
    log.info(
        f"chose {result.chosen['METHOD']}, refitted on everyone with {counted(len(result.model.variants), 'variant')}; "
        f"allowing for the choice, its held-out {name} is {result.chosen[measure]:.4f} (SE "
        f"{result.chosen['CV_SE']:.4f})"
    )
    if curve:
        write_records(curve, result.curve)
    if plot:
        from grisk_cli.reports.figures import write_figure
        from grisk_cli.reports.training_plots import tuning_figure

        write_figure(plot, tuning_figure(result.curve, result.chosen))
    write_model(out, result.model)
