from __future__ import annotations

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import InputFile, ruled
from grisk_cli.errors import UsageError, suggestion

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)


@click.command(short_help="Simulate a training and a test fileset.")
@click.option("--preset", metavar="NAME", help="One of the papers' scenarios.")
@click.option("--list-presets", is_flag=True, help="List them.")
@click.option("--scenario", "scenario_file", type=InputFile(), metavar="FILE.toml", help="A scenario of your own.")
@click.option("--cases", type=ruled("cases"), metavar="N", help="Cases in each set.")
@click.option("--controls", type=ruled("controls"), metavar="N", help="Controls in each set.")
@click.option("--null-variants", type=ruled("null_variants"), metavar="N", help="Variants with no effect.")
@click.option("--missing-rate", type=ruled("missing_rate"), metavar="F", help="The share of calls that are missing.")
@click.option("-o", "--out", metavar="PREFIX", help="Write PREFIX.train.*, PREFIX.test.* and PREFIX.truth.tsv.")
@options.with_inputs
def simulate(
    inputs: Inputs, preset: str | None, list_presets: bool, scenario_file: str | None, out: str | None, **overrides: Any
) -> None:
    """Simulate a case-control study, as a training set, a test set and their truth.

    \b
    Examples:
      grisk simulate --preset grs-nbc --out paper
      grisk simulate --scenario mine.toml --cases 5000 --missing-rate 0.01 --seed 7 --out mine
    """
    from grisk_cli.simulation.presets import preset_files

    presets = preset_files()
    if list_presets:
        for name, file in presets.items():
            click.echo(f"{name}\t{file.read_text().splitlines()[0].lstrip('# ')}")
        return
    if not out or (preset is None) == (scenario_file is None):
        raise UsageError("give --out PREFIX, and either --preset NAME or --scenario FILE.toml")
    if preset is not None and preset not in presets:
        raise UsageError(f"there is no preset {preset}; {suggestion(preset, presets)}")
    from grisk_cli.commands.files import check_outputs
    from grisk_cli.formats.simulation import studies
    from grisk_cli.formats.simulation.scenarios import read_scenario

    source = scenario_file or str(presets[preset or ""])
    scenario = replace(read_scenario(source), **{name: value for name, value in overrides.items() if value is not None})
    check_outputs(studies.study_files(out, scenario), [source])
    studies.simulate(out, scenario, inputs.seed)
    log.info(
        f"wrote {out}.train and {out}.test, "
        f"each with {scenario.cases:,} cases and {scenario.controls:,} controls, and {out}.truth.tsv"
    )
