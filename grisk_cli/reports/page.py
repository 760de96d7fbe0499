"""The HTML report: one file that works offline and holds no person's ID."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from importlib.metadata import version

import numpy as np
from matplotlib.axes import Axes

from grisk_cli.data.calibration import Calibration
from grisk_cli.data.frames import Row
from grisk_cli.data.people import Trait
from grisk_cli.data.scores import Scores
from grisk_cli.evaluation.quantiles import quantile_rows
from grisk_cli.evaluation.ranking import best_rows, curves, labelled
from grisk_cli.evaluation.results import Results
from grisk_cli.reports import score_plots as plots
from grisk_cli.reports.cells import readable
from grisk_cli.reports.figures import new_figure, render
from grisk_cli.reports.glossary import explained, verdict
from grisk_cli.stats.risk import moved_probabilities, probabilities

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2rem; border-bottom: 1px solid #ccc; overflow-wrap: anywhere; }
.scroll { margin-bottom: 1rem; overflow: auto; max-height: 28rem; }
table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .4rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #e2e2e2; }
th { position: sticky; top: 0; background: #f4f4f4; }
th:first-child, td:first-child { text-align: left; }
dl { display: grid; grid-template-columns: fit-content(20rem) 1fr; gap: .2rem 1.5rem; } dt { font-weight: 600; }
dd { margin: 0; overflow-wrap: anywhere; }
.panels { display: flex; flex-wrap: wrap; gap: 1rem; }
figure { margin: 0; flex: 0 1 24rem; } img { width: 100%; } figcaption, .note { color: #555; font-size: 13px; }
"""


def _table(rows: list[Row]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in rows[0])
    body = "".join(
        f"<tr>{''.join(f'<td>{escape(readable(cell))}</td>' for cell in row.values())}</tr>\n" for row in rows
    )
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>'


def _panel(caption: str, draw: Callable[..., None], *data: object) -> str:
    figure = new_figure(4.3, 3.6)
    axes: Axes = figure.subplots()
    draw(axes, *data)
    image = base64.b64encode(render(figure, "png", dpi=170)).decode()
    return (
        f'<figure><img alt="{escape(caption)}" '
        f'src="data:image/png;base64,{image}"><figcaption>{escape(caption)}</figcaption></figure>'
    )


def _calibration(scores: Scores, trait: Trait, row: Row, prevalence: float | None) -> str:
    name = f"{row['MODEL']}:probability"
    if name not in scores.columns:
        score, outcome = scores.paired(row["MODEL"], trait)
        caption = (
            "Calibration of a logistic fit to these same people: it shows the shape only. "
            "Score with --add probability to test the model's own."
        )
        return _panel(
            caption,
            plots.draw_calibration,
            probabilities(score, Calibration(row["INTERCEPT"], row["SLOPE"], outcome.mean())),
            outcome,
            "Fitted probability",
        )
    chance, outcome = scores.paired(name, trait)
    if not len(chance):
        return ""
    caption = (
        f"Calibration of the model's probabilities. They average {chance.mean():.3g}, "
        f"and {outcome.mean():.3g} of these people are cases."
    )
    if prevalence is not None:
        chance = moved_probabilities(
            chance, prevalence, everyones := scores.paired(name, scores.trait or trait)[1].mean()
        )
        caption += (
            f" They are drawn after moving from the prevalence, {prevalence:g}, to the study's share, {everyones:.3g}."
        )
    else:
        caption += " If cases were oversampled, give --prevalence to allow for it."
    return _panel(caption, plots.draw_calibration, chance, outcome, "Predicted probability")


def _model_section(results: Results, row: Row) -> str:
    scores, trait, name = results.scores, results.trait, row["MODEL"]
    heading, rows = (
        f"<h2>{escape(labelled(name, row.get('GROUP')))}</h2>",
        quantile_rows(scores.columns[name], trait, results.covariates),
    )
    if trait.binary and np.isnan(row["SLOPE"]):
        return f"{heading}<p>The score is the same for everyone.</p>"
    kind, panels = "Adjusted" if results.covariates else "Unadjusted", []
    if trait.binary:
        panels = [
            _panel("Scores of cases and controls.", plots.draw_distributions, *scores.paired(name, trait)),
            _panel(f"{kind} odds ratio by decile, with 95% intervals.", plots.draw_odds_ratios, rows),
            _calibration(scores, trait, row, results.prevalence),
        ]
    about = f"<p>{kind} {'odds ratios' if trait.binary else 'differences'} by quantile, with 95% intervals.</p>"
    return f'{heading}<div class="panels">{"".join(panels)}</div>{about}{_table(rows)}'


def _definitions(terms: Iterable[tuple[str, str]]) -> str:
    return f"<dl>{''.join(f'<dt>{escape(term)}</dt><dd>{escape(text)}</dd>' for term, text in terms)}</dl>"


def _summary(results: Results, inputs: Mapping[str, str]) -> Iterator[str]:
    rows, covariates = results.rows, ", ".join(one.name for one in results.covariates)
    facts = {"Trait": results.trait.describe().removeprefix("trait "), "Covariates": covariates or "none"}
    facts |= {"Groups": results.by.name} if results.by else {}
    yield _definitions((facts | dict(inputs) | {"Made by": f"grisk {version('grisk-cli')}"}).items())
    for row in plots.leading_rows(rows) if covariates else ():
        yield f"<p><b>{escape(labelled(row['MODEL'], row.get('GROUP')))}</b> {escape(verdict(row))}.</p>"
    names = list(rows[0])
    split = names.index("AUC_COVAR") if "AUC_COVAR" in names else len(names)  # a second table saves scrolling
    for shown in (names[:split], names[split:]):
        columns = ["MODEL", *["GROUP"] * bool(results.by), *shown]
        yield _table([{name: row[name] for name in columns} for row in best_rows(rows)]) if shown else ""
    if curves(rows):
        yield '<p class="note">The best size was picked on these same people, so its figures are optimistic.</p>'
        yield f"<details><summary>All {len(rows):,} rows</summary>{_table(rows)}</details>"


def html_report(results: Results, inputs: Mapping[str, str]) -> str:
    """`inputs` name the files and settings behind the results."""
    rows, groups = results.rows, dict(results.groups())
    if results.trait.binary:
        fits = " Those with covariates are cross-validated." * bool(results.covariates)
        panels = [_panel(f"ROC curves.{fits}", plots.draw_rocs, results)]
    else:
        panels = [_panel("The trait's mean by decile of the score, with 95% intervals.", plots.draw_means, results)]
    if curves(rows):
        panels.append(_panel("Accuracy against the number of variants.", plots.draw_sizes, rows))
    parts = [
        "<h1>Risk score evaluation</h1>",
        *_summary(results, inputs),
        f'<h2>Discrimination</h2><div class="panels">{"".join(panels)}</div>',
        *(_model_section(groups[row.get("GROUP")], row) for row in plots.leading_rows(rows)),
        "<h2>What the columns mean</h2>",
        _definitions((", ".join(names), text) for names, text in explained(rows[0], bool(results.covariates))),
    ]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Risk score evaluation</title>'
    )
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">',
            f"<head>{head}<style>{_STYLE}</style></head>",
            "<body>",
            *parts,
            "</body></html>\n",
        ]
    )
