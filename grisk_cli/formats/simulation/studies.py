"""Writing a simulated study as two filesets and its truth."""

import contextlib
import os
import shutil

import numpy as np

from grisk_cli.data.scenario import EXPOSURE, Scenario
from grisk_cli.errors import GriskError
from grisk_cli.formats.genotypes.bed import MAGIC
from grisk_cli.formats.genotypes.plink import format_bim, format_fam
from grisk_cli.formats.text.writing import format_header, format_rows, record_columns
from grisk_cli.genotypes.source import row_bytes
from grisk_cli.runtime.files import Path, create, file_errors, require_file_name
from grisk_cli.runtime.parallel import ordered_map, settings, spans
from grisk_cli.simulation.study import PARTS, Study


def study_files(prefix: Path, scenario: Scenario) -> list[str]:
    require_file_name(prefix)
    endings = [".bed", ".bim", ".fam", *[".exposure.tsv"] * any(factor.mode == EXPOSURE for factor in scenario.factors)]
    return [*(f"{prefix}.{part}{ending}" for part in PARTS for ending in endings), f"{prefix}.truth.tsv"]


def _truth(study: Study) -> bytes:
    """One row for each locus, exposure and interaction."""
    variants, swapped = study.variants(study.causal).in_allele_order()
    sites = {name: column.tolist() for name, column in variants.columns().items()}
    sites["RISK_ALLELE"] = [a2 if swap else a1 for a1, a2, swap in zip(sites["A1"], sites["A2"], swapped, strict=True)]
    records = []
    for number, factor in enumerate(study.scenario.factors):
        site = (
            {name: column[study.loci.index(number)] for name, column in sites.items()}
            if factor.mode != EXPOSURE
            else {"ID": factor.name}
        )
        records.append(
            site
            | {"NAME": factor.name, "MODE": factor.mode, "ODDS_RATIO": factor.odds_ratio, "FREQUENCY": factor.frequency}
        )
    for interaction in study.scenario.interactions:
        rule = "&".join(f"{name}>={least}" for name, least in interaction.at_least)
        records.append({"NAME": rule, "MODE": "interaction", "ODDS_RATIO": interaction.odds_ratio})
    names = [*sites, "NAME", "MODE", "ODDS_RATIO", "FREQUENCY"]
    return format_header(names) + format_rows(record_columns(records, names).values())


def simulate(prefix: Path, scenario: Scenario, seed: int = 1) -> None:
    """Write PREFIX.train.*, PREFIX.test.* and PREFIX.truth.tsv. None appears until all are whole."""
    study = Study(scenario, seed)
    width = row_bytes(scenario.cases + scenario.controls)
    needed = len(PARTS) * study.size * (width + 25)
    with file_errors(os.fspath(prefix)):
        free = shutil.disk_usage(os.path.dirname(os.path.abspath(prefix))).free
    if needed > free:
        raise GriskError(f"the study needs {needed / 1e6:,.0f} MB and the disk has {free / 1e6:,.0f} MB free")
    cohorts = list(ordered_map(study.cohort, PARTS))
    with contextlib.ExitStack() as stack:
        files = {
            name[len(str(prefix)) + 1 :]: stack.enter_context(create(name)) for name in study_files(prefix, scenario)
        }
        files["truth.tsv"].write(_truth(study))
        for cohort in cohorts:
            files[f"{cohort.part}.bed"].write(MAGIC)
            files[f"{cohort.part}.fam"].write(format_fam(cohort.people, cohort.trait))
            if cohort.exposures:
                columns = {
                    "FID": cohort.people.fid,
                    "IID": cohort.people.iid,
                    **{e.name: e.values for e in cohort.exposures},
                }
                files[f"{cohort.part}.exposure.tsv"].write(format_header(columns) + format_rows(columns.values()))

        def draw(span: slice) -> tuple[bytes, list[np.ndarray]]:
            return format_bim(study.variants(np.arange(span.start, span.stop))), [
                cohort.rows(span) for cohort in cohorts
            ]

        for bim, blocks in ordered_map(
            draw, spans(study.size, min(4 * settings.block_bytes // width, 1 << 16)), "Simulating"
        ):
            for part, block in zip(PARTS, blocks, strict=True):
                files[f"{part}.bim"].write(bim)
                files[f"{part}.bed"].write(block.data)
        for file in files.values():
            file.flush()
