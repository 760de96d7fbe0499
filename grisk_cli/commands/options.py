"""Options that several commands share, declared once. Their values arrive together, as `Inputs`."""

import functools
import signal
from collections.abc import Callable
from typing import Any

import click
from click import option

from grisk_cli.commands import terminal
from grisk_cli.commands.values import CHROMOSOMES, COLUMNS, MISSING_CODE, NAMES, REGION, InputFile, OutputFile, ruled
from grisk_cli.rules import ROLES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, decorator: decorator(inner), reversed(decorators), function)


people = together(
    option("--keep", type=InputFile(), help="Use only these people."),
    option("--remove", type=InputFile(), help="Leave out these people."),
)


def _require_genotypes(context: click.Context, _: click.Parameter, value: tuple[str, ...]) -> tuple[str, ...]:
    if not (value or context.params["pfile"] or context.params["bgen"] or context.resilient_parsing):
        raise click.UsageError("Missing option '--bfile', '--pfile' or '--bgen'.", context)
    return value


def genotypes(required: bool = True, purpose: str = "The fileset") -> Decorator:
    return together(
        option(
            "--bfile",
            multiple=True,
            metavar="PREFIX",
            type=click.Path(readable=False),
            help=f"{purpose}. Repeat it, or quote a glob, for per-chromosome filesets.",
            callback=_require_genotypes if required else None,
        ),
        option("--pfile", multiple=True, metavar="PREFIX", is_eager=True, help="The same as .pgen, with any dosages."),
        option("--bgen", multiple=True, metavar="FILE", is_eager=True, help="The same as .bgen."),
        option(
            "--sample", multiple=True, metavar="FILE", help="The people of --bgen.  [default: the .sample beside it]"
        ),
        option("--hard-calls", is_flag=True, help="Round dosages to the nearest genotype."),
        people,
        option("--extract", type=InputFile(), help="Use only these variant IDs."),
        option("--exclude", type=InputFile(), help="Leave out these variant IDs."),
        option("--chr", "chromosomes", type=CHROMOSOMES, multiple=True, help="Use only these chromosomes."),
        option(
            "--exclude-range",
            type=REGION,
            multiple=True,
            help="Leave out a region, such as 6:25e6-34e6. May be repeated.",
        ),
        option(
            "--autosomes", type=ruled("autosomes"), metavar="N", help="The species' number of autosomes.  [default: 22]"
        ),
    )


trait = together(
    option("--pheno", type=InputFile(), help="Read the trait from this table."),
    option("--pheno-name", metavar="COLUMN", help="The trait's column."),
    option("--case", metavar="VALUE", help="The value that marks a case, where it is not obvious."),
    option(
        "--trait-coding",
        type=ruled("trait_coding"),
        help="plink: 2 is a case, 1 a control, 0 missing. 01: 1 is a case.",
    ),
    option("--missing-code", type=MISSING_CODE, help="The number that means missing.  [default: -9]"),
    option("--id-name", metavar="COLUMN", help="The ID column in tables of people."),
)
covariates = together(
    option("--covar", type=InputFile(), help="Adjust for the covariates in this table."),
    option("--covar-name", type=NAMES, help="Their columns, such as age,PC1-PC10.  [default: all but the IDs]"),
    option("--covar-factor", type=NAMES, help="Columns whose numbers are categories."),
)
pcs = option(
    "--pcs",
    type=ruled("pcs"),
    metavar="N",
    help="Allow for N principal components of ancestry; 0 for none.  [default: check that none is needed]",
)


def reference(purpose: str) -> Decorator:
    return option(
        "--reference",
        multiple=True,
        metavar="PANEL",
        type=click.Path(readable=False),
        help=f"{purpose}: .bed, .pgen or .bgen.",
    )


exposures = together(
    option("--exposure", type=InputFile(), help="A table of exposures: risk factors other than genotypes."),
    option("--exposure-name", type=NAMES, help="Their columns.  [default: all but the IDs]"),
)
columns = option(
    "--columns",
    type=COLUMNS,
    help=f"The names or numbers of another program's columns, or none, for any of {' '.join(ROLES)}.",
)
min_match = option(
    "--min-match",
    type=ruled("min_match"),
    default=0.75,
    show_default=True,
    metavar="F",
    help="The least share of the variants, their weight and their variance that must be in --bfile.",
)
min_info = option("--min-info", type=ruled("min_info"), metavar="INFO", help="The least imputation quality.")
choice = together(
    option("--top", type=ruled("top"), metavar="K", help="Use the best K variants."),
    option("--max-p", type=ruled("max_p"), metavar="P", help="Use the variants with at most this P."),
    option("--all", "everything", is_flag=True, help="Use every variant."),
    option(
        "--rank-by",
        type=ruled("rank_by"),
        default="p",
        show_default=True,
        help="Rank by P or by Bayes factor.",
    ),
    option(
        "--clump/--no-clump",
        default=None,
        help="Keep one variant per locus.  [default: except with --all and joint fits]",
    ),
    option(
        "--clump-r2",
        type=ruled("clump_r2"),
        default=0.1,
        show_default=True,
        metavar="R2",
        help="Drop variants with more r2 to a better one; needs --bfile.",
    ),
    option(
        "--clump-kb", type=ruled("clump_kb"), default=250, show_default=True, metavar="KB", help="The reach of a clump."
    ),
    option("--maf", type=ruled("maf"), default=0, metavar="F", help="The least minor allele frequency."),
    min_info,
    min_match,
    columns,
    option("--n", type=ruled("n"), metavar="N", help="The sample size, where the table has none."),
    option("--n-cases", type=ruled("n_cases"), metavar="N", help="Or the cases..."),
    option("--n-controls", type=ruled("n_controls"), metavar="N", help="...and the controls."),
)
raw = option("--raw", is_flag=True, help="Give the paper's own probabilities, which are too bold for new people.")
filters = together(
    option("--maf", type=ruled("maf"), default=0, metavar="F", help="The least minor allele frequency."),
    option("--geno", type=ruled("geno"), default=1, metavar="F", help="The greatest share of missing calls."),
    option(
        "--hwe",
        type=ruled("hwe"),
        default=0,
        metavar="P",
        help="The least P of the exact Hardy-Weinberg test in controls.",
    ),
    min_info,
)
folds = option(
    "--folds", type=ruled("folds"), default=5, show_default=True, metavar="K", help="Folds of the cross-validation."
)
ambiguous = option(
    "--ambiguous",
    type=ruled("ambiguous"),
    default="auto",
    show_default=True,
    help="What to do with A/T and C/G variants.",
)
out = option(
    "-o", "--out", type=OutputFile(), default="-", metavar="FILE", help="Write here, not to stdout; .gz compresses."
)
_every_command = together(
    option("--threads", type=ruled("threads"), metavar="N", help="[default: the CPUs that the job has]"),
    option(
        "--seed",
        type=ruled("seed"),
        default=1,
        show_default=True,
        metavar="N",
        help="For whatever is random.",
    ),
    option("-q", "--quiet", is_flag=True, help="Print only warnings and errors."),
)


def with_inputs(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options of every command, apply them, and pass the shared options as the first argument."""

    @functools.wraps(function)
    def run(threads: int | None, quiet: bool, **values: Any) -> None:
        context = click.get_current_context()
        terminal.start_messages(context.info_name or "", quiet)
        from grisk_cli.commands.files import check_paths
        from grisk_cli.commands.inputs import Inputs
        from grisk_cli.runtime.parallel import settings

        settings.threads = threads or settings.threads
        settings.track = terminal.track if terminal.is_watched() else None
        inputs = Inputs.take(values)
        check_paths(context, inputs)
        try:
            function(inputs, **values)
        except BrokenPipeError:  # `| head`: end as quietly as any other filter
            raise SystemExit(128 + signal.SIGPIPE) from None

    return _every_command(run)
