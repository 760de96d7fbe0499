from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import PLOT, OutputFile, ruled
from grisk_cli.errors import counted

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)


@click.command("forward-roc", short_help="Find risk groups by the forward ROC method.")
@options.genotypes()
@options.trait
@options.exposures
@options.pcs
@click.option(
    "--folds", type=ruled("folds"), default=10, show_default=True, metavar="K", help="Folds for choosing the depth."
)
@click.option(
    "--bags",
    type=ruled("bags"),
    metavar="B",
    help="Bootstrap samples of each training fold; with --ensemble, the number of paths.",
)
@click.option("--steps", type=ruled("steps"), metavar="K", help="A fixed depth.")
@click.option(
    "--max-steps",
    type=ruled("max_steps"),
    default=10,
    show_default=True,
    metavar="K",
    help="The greatest depth to try.",
)
@click.option("--ensemble", is_flag=True, help="Average many shrunken bootstrap paths: more accurate, less readable.")
@click.option("--path", "path_file", type=OutputFile(), help="Write each step's split, training AUC and held-out AUC.")
@click.option("--plot", type=PLOT, help="Draw the AUCs by step (PNG, SVG or PDF).")
@options.raw
@options.min_info
@options.out
@options.with_inputs
def forward_roc(inputs: Inputs, path_file: str | None, plot: str | None, out: str, **chosen: Any) -> None:
    """Search every variant, at every step, for the split of all risk groups that raises the AUC most.

    It takes no covariates, so batch effects are found as if they were risk. --pcs matches cases and controls.

    \b
    Examples:
      grisk forward-roc --bfile train --path steps.tsv -o groups.tsv
      grisk forward-roc --bfile train --extract candidates.txt --exposure lifestyle.tsv --bags 50
    """
    from grisk_cli.formats.models.model_files import write_model
    from grisk_cli.formats.text.writing import write_records
    from grisk_cli.methods.forward_roc import search as method

    search = method.Search(whole_path=bool(path_file or plot), seed=inputs.seed, **chosen)
    result = method.forward_roc(inputs.fileset, inputs.trait, inputs.exposures(inputs.trait), search)
    for step in result.steps[: result.depth]:
        held = "" if search.steps else f", held-out AUC {step['CV_AUC']:.4f}"
        log.info(f"step {step['STEP']}: {step['ID']} {step['SPLIT']}, training AUC {step['TRAIN_AUC']:.4f}{held}")
    if search.ensemble:
        log.info(
            f"{len(result.model.paths)} paths of up to {result.depth} steps, "
            f"on {counted(len(result.model.variants), 'variant')}"
        )
    if path_file:
        write_records(path_file, result.steps)
    if plot:
        from grisk_cli.reports.figures import write_figure
        from grisk_cli.reports.training_plots import steps_figure

        write_figure(plot, steps_figure(result.steps, result.depth))
    write_model(out, result.model)
