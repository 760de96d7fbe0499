"""The names of a fit's covariates as one short label, such as `age,PC1-PC10`, since a table repeats it in every row."""

import re
from collections.abc import Sequence

_NUMBERED = re.compile(r"(.*?\D)([1-9][0-9]{0,5})")
_SHORTEST_RANGE = 4


def covariate_label(names: Sequence[str]) -> str:
    runs: list[list[str]] = []
    for name in (" ".join(name.replace(",", ";").split()) for name in names):
        last = _NUMBERED.fullmatch(runs[-1][-1]) if runs else None
        if last and name == f"{last[1]}{int(last[2]) + 1}":
            runs[-1].append(name)
        else:
            runs.append([name])
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) >= _SHORTEST_RANGE else ",".join(run) for run in runs)


def labelled_covariates(label: str) -> frozenset[str]:
    """The names in a label. Neither their order nor their case matters."""
    names: list[str] = []
    for part in filter(None, label.lower().split(",")):
        run = re.fullmatch(r"(.*?\D)([1-9][0-9]{0,5})-\1([1-9][0-9]{0,5})", part)
        names += [f"{run[1]}{number}" for number in range(int(run[2]), int(run[3]) + 1)] if run else [part]
    return frozenset(names)
