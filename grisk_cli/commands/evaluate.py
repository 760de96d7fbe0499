from __future__ import annotations

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options, terminal
from grisk_cli.commands.values import CHANCE, PLOT, InputFile, OutputFile
from grisk_cli.errors import counted

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs
    from grisk_cli.evaluation.metrics import Row

log = logging.getLogger(__name__)
_SUMMARY = ("MODEL", "AUC", "AUC_LO", "AUC_HI", "OR_PER_SD", "R", "BETA_PER_SD", "P", "R2", "DELTA_P")
_SUMMARY_ROWS = 10


@click.command(short_help="Measure how well scores predict a trait.")
@click.argument("table", metavar="[SCORES]", required=False, type=InputFile())
@click.option("--compare", metavar="NAME", help="Test each AUC against this score's (paired DeLong).")
@click.option("--prevalence", type=CHANCE, metavar="K", help="Add R2 on the liability scale.")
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
    from grisk_cli.commands.paths import or_stdin
    from grisk_cli.evaluation import metrics
    from grisk_cli.tables.scores import read_scores
    from grisk_cli.tables.streams import create, write_text
    from grisk_cli.tables.writing import write_records

    scores = read_scores(
        or_stdin([table] if table else [], "the scores from grisk score")[0],
        inputs.case,
        with_trait=inputs.pheno is None,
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
        from grisk_cli.evaluation.roc import roc_table

        write_text(roc, roc_table(scores, trait))
    if plot:
        from grisk_cli.evaluation.plots import evaluation_figure
        from grisk_cli.tables.figures import write_figure

        write_figure(plot, evaluation_figure(scores, trait, rows))
    if report:
        from grisk_cli.evaluation.report import html_report

        page = html_report(scores, trait, rows, prevalence)
        with create(report) as file:
            file.write(page.encode())
    write_records(out, rows)
    _summarise(rows)


def _summarise(rows: list[Row]) -> None:
    from grisk_cli.evaluation.metrics import best_rows, curves, headline, readable

    best = best_rows(rows)
    if terminal.is_watched():
        names = [name for name in _SUMMARY if name in rows[0]]
        terminal.show_table(names, [[readable(row[name]) for name in names] for row in best[:_SUMMARY_ROWS]])
    for row in best[: len(curves(rows))]:
        log.info(
            f"the best is {row['MODEL']}, with {headline(row)} {row[headline(row)]:.4f}; "
            "it was picked on these people, so that is optimistic"
        )
