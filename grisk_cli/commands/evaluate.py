from __future__ import annotations

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options, terminal
from grisk_cli.commands.values import PLOT, InputFile, OutputFile, ruled
from grisk_cli.errors import counted

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs
    from grisk_cli.data.frames import Row

log = logging.getLogger(__name__)
_SUMMARY = ("MODEL", "AUC", "AUC_LO", "AUC_HI", "OR_PER_SD", "R", "BETA_PER_SD", "P", "R2", "DELTA_P")
_SUMMARY_ROWS = 10


@click.command(short_help="Measure how well scores predict a trait.")
@click.argument("table", metavar="[SCORES]", required=False, type=InputFile())
@click.option("--compare", metavar="NAME", help="Test each AUC against this score's (paired DeLong).")
@click.option("--prevalence", type=ruled("prevalence"), metavar="K", help="Add R2 on the liability scale.")
@click.option("--roc", type=OutputFile(), help="Write the points of the ROC curves.")
@click.option("--plot", type=PLOT, help="Draw ROC curves, or AUC by size for nested scores (PNG, SVG or PDF).")
@click.option("--report", type=OutputFile((".html", ".htm")), help="Write a report as one HTML file.")
@options.trait
@options.covariates
@options.out
@options.with_inputs
def evaluate(
    inputs: Inputs,
    table: str | None,
    compare: str | None,
    prevalence: float | None,
    roc: str | None,
    plot: str | None,
    report: str | None,
    out: str,
) -> None:
    """Write one row of measures for each score in SCORES: AUC with its interval, odds ratio per SD, and R2.

    \b
    Examples:
      grisk score model.tsv --bfile test | grisk evaluate --report report.html
      grisk evaluate scores.tsv --compare old_model --covar clinic.csv --covar-name age,sex
    """
    from grisk_cli.commands.files import or_stdin
    from grisk_cli.evaluation import metrics
    from grisk_cli.formats.results.scores import read_scores
    from grisk_cli.formats.text.streams import write_text
    from grisk_cli.formats.text.writing import write_records
    from grisk_cli.runtime.files import write_bytes

    scores = read_scores(
        or_stdin([table] if table else [], "the scores from grisk score")[0],
        inputs.case,
        inputs.pheno is None,
        inputs.trait_coding,
        inputs.missing_code,
    )
    if inputs.pheno:
        scores = replace(scores, trait=inputs.trait_of(scores.people))
    trait = metrics.analysed_trait(scores)
    covariates = inputs.covariates(scores.people, trait)
    trait = metrics.analysed_trait(scores, covariates)
    log.info(f"{counted(len(scores.names), 'score')}; {trait.describe()}")
    if roc:
        trait.require_classes("--roc")
    rows = metrics.evaluate(replace(scores, trait=trait), covariates, compare, prevalence)
    if roc:
        from grisk_cli.formats.results.roc_points import roc_table

        write_text(roc, roc_table(scores, trait))
    if plot:
        from grisk_cli.reports.figures import write_figure
        from grisk_cli.reports.score_plots import evaluation_figure

        write_figure(plot, evaluation_figure(scores, trait, rows))
    if report:
        from grisk_cli.reports.page import html_report

        write_bytes(report, html_report(scores, trait, rows, prevalence).encode())
    write_records(out, rows)
    _summarise(rows)


def _summarise(rows: list[Row]) -> None:
    from grisk_cli.evaluation.ranking import best_rows, curves, headline
    from grisk_cli.reports.cells import readable

    best = best_rows(rows)
    if terminal.is_watched():
        names = [name for name in _SUMMARY if name in rows[0]]
        terminal.show_table(names, [[readable(row[name]) for name in names] for row in best[:_SUMMARY_ROWS]])
    for row in best[: len(curves(rows))]:
        log.info(
            f"the best is {row['MODEL']}, with {headline(row)} {row[headline(row)]:.4f}; "
            "it was picked on these people, so that is optimistic"
        )
