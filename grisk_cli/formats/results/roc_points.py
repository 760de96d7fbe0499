"""The table of points on ROC curves."""

from collections.abc import Iterator

import numpy as np

from grisk_cli.data.people import Trait
from grisk_cli.data.scores import Scores
from grisk_cli.data.texts import repeated
from grisk_cli.formats.text.writing import format_header, format_rows
from grisk_cli.stats.roc import Roc


def roc_table(scores: Scores, trait: Trait) -> Iterator[bytes]:
    yield format_header(["MODEL", "THRESHOLD", "SENSITIVITY", "SPECIFICITY"])
    for name in scores.names:
        score, outcome = scores.paired(name, trait)
        if len(np.unique(outcome)) == 2:
            points = Roc.of(score, outcome == 1).points()
            yield format_rows([repeated(name, len(points[0])), *points])
