"""The HTML report: one file that works offline and holds no person's ID."""

import base64
from collections.abc import Callable
from html import escape

import numpy as np
from matplotlib.axes import Axes

from grisk_cli.data.frames import Row
from grisk_cli.data.models import Calibration
from grisk_cli.data.people import Trait
from grisk_cli.data.scores import Scores
from grisk_cli.evaluation.ranking import best_rows, curves
from grisk_cli.reports import score_plots as plots
from grisk_cli.reports.cells import readable
from grisk_cli.reports.figures import new_figure, render
from grisk_cli.stats.risk import moved_probabilities, probabilities

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2rem; border-bottom: 1px solid #ccc; overflow-wrap: anywhere; }
.scroll { overflow: auto; max-height: 28rem; }
table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .4rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #e2e2e2; }
th { position: sticky; top: 0; background: #f4f4f4; }
th:first-child, td:first-child { text-align: left; }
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
    caption = (
        f"Calibration of the model's probabilities. They average {chance.mean():.3g}, "
        f"and {outcome.mean():.3g} of these people are cases."
    )
    if prevalence is not None:
        chance = moved_probabilities(chance, prevalence, outcome.mean())
        caption += f" They are drawn after moving from the prevalence, {prevalence:g}, to that case fraction."
    else:
        caption += " If cases were oversampled, give --prevalence to allow for it."
    return _panel(caption, plots.draw_calibration, chance, outcome, "Predicted probability")


def _model_section(scores: Scores, trait: Trait, row: Row, prevalence: float | None) -> str:
    if np.isnan(row["SLOPE"]):
        return f"<h2>{escape(row['MODEL'])}</h2><p>The score is the same for everyone.</p>"
    data = scores.paired(row["MODEL"], trait)
    panels = (
        _panel("Scores of cases and controls.", plots.draw_distributions, *data),
        _panel("Unadjusted odds ratio by decile, with 95% intervals.", plots.draw_odds_ratios, *data),
        _calibration(scores, trait, row, prevalence),
    )
    return f'<h2>{escape(row["MODEL"])}</h2><div class="panels">{"".join(panels)}</div>'


def html_report(scores: Scores, trait: Trait, rows: list[Row], prevalence: float | None = None) -> str:
    if trait.binary:
        panels = [_panel("ROC curves.", plots.draw_rocs, scores, trait, rows)]
    else:
        panels = [
            _panel(
                "The trait's mean by decile of the score, with 95% intervals.", plots.draw_means, scores, trait, rows
            )
        ]
    parts = [
        "<h1>Risk score evaluation</h1>",
        f"<p>{escape(trait.describe().replace('trait', 'Trait', 1))}.</p>",
        _table(best_rows(rows)),
    ]
    if curves(rows):
        panels.append(_panel("Accuracy against the number of variants.", plots.draw_sizes, rows))
        parts.append(
            '<p class="note">The best size was picked on these same people, so its figures are optimistic.</p>'
        )
        parts.append(f"<details><summary>All {len(rows):,} rows</summary>{_table(rows)}</details>")
    parts.append(f'<h2>Discrimination</h2><div class="panels">{"".join(panels)}</div>')
    parts += [_model_section(scores, trait, row, prevalence) for row in plots.leading_rows(rows) if trait.binary]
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
