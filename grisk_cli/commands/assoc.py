from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options
from grisk_cli.commands.values import PLOT, SHARD
from grisk_cli.errors import GriskError, counted

if TYPE_CHECKING:
    from grisk_cli.association.summary import Summary
    from grisk_cli.commands.inputs import Inputs

log = logging.getLogger(__name__)


@click.command(short_help="Test each variant against a trait.")
@options.genotypes()
@options.trait
@options.covariates
@options.pcs
@options.filters
@click.option("--genotypic", is_flag=True, help="With covariates or a quantity, also fit the genotypic model.")
@click.option("--shard", type=SHARD, help="Test only the I-th of N runs of variants, from 1.")
@click.option("--plot", type=PLOT, help="Draw Manhattan and QQ plots (PNG, SVG or PDF).")
@options.out
@options.with_inputs
def assoc(
    inputs: Inputs,
    pcs: int | None,
    maf: float,
    geno: float,
    hwe: float,
    min_info: float | None,
    genotypic: bool,
    shard: tuple[int, int] | None,
    plot: str | None,
    out: str,
) -> None:
    """Test each variant against a case-control or quantitative trait, and write the statistics table.

    \b
    Examples:
      grisk assoc --bfile train -o statistics.tsv
      grisk assoc --bfile study --pheno clinic.csv --pheno-name CAD --covar clinic.csv --covar-name age,sex --pcs 10
    """
    fileset = inputs.fileset
    from grisk_cli.association.scan import Filters, Scan
    from grisk_cli.association.summary import Summary
    from grisk_cli.formats.statistics.writing import format_statistics, write_formatted
    from grisk_cli.genotypes.filters import shard_of
    from grisk_cli.population.adjusting import with_ancestry

    if shard:
        fileset = fileset.with_variants(shard_of(len(fileset.variants), *shard))
    scan = Scan(
        fileset,
        inputs.trait,
        with_ancestry(fileset, inputs.trait, inputs.covariates(fileset.people, inputs.trait), pcs, scans=True),
        Filters(maf, geno, hwe, min_info),
        genotypic,
    )
    summary, label = Summary(keep_sites=plot is not None), f"{shard[0]}/{shard[1]}" if shard else None

    def parts() -> Iterator[tuple[bytes, bytes]]:
        """The plot is drawn before the table ends, so a whole table means a finished job."""
        for statistics, text in scan.map(lambda statistics: (statistics, format_statistics(statistics, label))):
            summary.add(statistics)
            yield text
        scan.report(summary.statuses.sum(), may_be_empty=bool(shard))
        _report(summary, scan.trait.name, plot)

    write_formatted(out, parts())


def _report(summary: Summary, trait: str, plot: str | None) -> None:
    from grisk_cli.data.statistics import STATUSES

    fits = ", ".join(f"{count:,} {name}" for name, count in zip(STATUSES, summary.statuses, strict=True) if count)
    log.info(f"tested {counted(summary.statuses.sum(), 'variant')}{f' ({fits})' if fits else ''}")
    evidence, best = summary.best
    if evidence >= 0:
        log.info(
            f"genomic inflation factor {summary.inflation():.3f}; "
            f"the best variant is {best}, with -log10 P {evidence:.1f}"
        )
    if plot:
        from grisk_cli.reports.figures import write_figure
        from grisk_cli.reports.scan_plots import scan_figure

        if evidence < 0:
            raise GriskError("no variant has a fit, so there is nothing to plot")
        write_figure(plot, scan_figure(summary, trait))
