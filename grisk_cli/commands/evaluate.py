from __future__ import annotations

import logging
import os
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
_SUMMARY = ("MODEL", "GROUP", "AUC", "AUC_LO", "AUC_HI", "OR_PER_SD", "R", "BETA_PER_SD", "P", "R2", "GAIN", "DELTA_P")
_SUMMARY_ROWS = 10


@click.command(short_help="Measure how well scores predict a trait.")
@click.argument("table", metavar="[SCORES]", required=False, type=InputFile())
@click.option("--compare", metavar="NAME", help="Test each AUC, or correlation, against this score's.")
@click.option("--prevalence", type=ruled("prevalence"), metavar="K", help="Add R2 on the liability scale.")
@click.option("--by", metavar="COLUMN", help="Evaluate within each group of this column of --pheno or --covar.")
@options.people
@click.option("--quantiles", type=OutputFile(), help="Write odds ratios by decile and for the top 10, 5 and 1%.")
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
    by: str | None,
    quantiles: str | None,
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
    from grisk_cli.evaluation.results import Results
    from grisk_cli.evaluation.sample import analysed_trait
    from grisk_cli.formats.results.scores import read_scores
    from grisk_cli.formats.text.streams import write_text
    from grisk_cli.formats.text.writing import write_records
    from grisk_cli.runtime.files import display_name, write_bytes

    scores = read_scores(
        or_stdin([table] if table else [], "the scores from grisk score")[0],
        inputs.case,
        inputs.pheno is None,
        inputs.trait_coding,
        inputs.missing_code,
    )
    scores = inputs.chosen_of(scores)
    if inputs.pheno:
        scores = replace(scores, trait=inputs.trait_of(scores.people))
    covariates, groups = inputs.covariates(scores.people, analysed_trait(scores)), inputs.groups(by, scores.people)
    scores = replace(scores, trait=(trait := analysed_trait(scores, covariates)))
    log.info(f"{counted(len(scores.names), 'score')}; {trait.describe()}")
    if roc:
        trait.require_classes("--roc")
    rows = metrics.evaluate(scores, covariates, compare, prevalence, groups, inputs.seed)
    results = Results(scores, trait, rows, covariates, groups, prevalence, inputs.seed)
    if roc:
        from grisk_cli.formats.results.roc_points import roc_table

        points = ((*curve, group) for group, own in results.groups() for curve in own.roc_curves(scores.names))
        write_text(roc, roc_table(points, groups is not None))
    if quantiles:
        from grisk_cli.evaluation.quantiles import quantiles as by_quantile

        write_records(quantiles, by_quantile(scores, covariates, groups))
    if plot:
        from grisk_cli.reports.figures import write_figure
        from grisk_cli.reports.score_plots import evaluation_figure

        write_figure(plot, evaluation_figure(results))
    if report:
        from grisk_cli.reports.page import html_report

        files = {
            "Scores": table or "-",
            "Trait from": inputs.pheno,
            "Covariates from": inputs.covar,
            "Kept": inputs.keep,
            "Removed": inputs.remove,
        }
        named = {label: os.path.basename(display_name(path)) for label, path in files.items() if path}
        named |= {
            label: str(value) for label, value in {"Compared with": compare, "Prevalence": prevalence}.items() if value
        }
        write_bytes(report, html_report(results, named).encode(errors="replace"))
    write_records(out, rows)
    _summarise(rows)


def _summarise(rows: list[Row]) -> None:
    from grisk_cli.evaluation.ranking import best_rows, curves, headline, labelled
    from grisk_cli.reports.cells import readable

    best = best_rows(rows)
    if terminal.is_watched():
        names = [name for name in _SUMMARY if name in rows[0]]
        terminal.show_table(names, [[readable(row[name]) for name in names] for row in best[:_SUMMARY_ROWS]])
    if "ADJUSTED_FOR" in rows[0]:
        from grisk_cli.reports.glossary import verdict

        log.info("AUC and R are of the score alone; its effect per SD, P and R2 are adjusted")
        for row in best[:_SUMMARY_ROWS]:
            log.info(f"{labelled(row['MODEL'], row.get('GROUP'))} {verdict(row)}")
    for row in best[: len(curves(rows))]:
        log.info(
            f"the best is {labelled(row['MODEL'], row.get('GROUP'))}, with {headline(row)} {row[headline(row)]:.4f}; "
            "it was picked on these people, so that is optimistic"
        )
