from __future__ import annotations

import contextlib
import io
import logging
from typing import TYPE_CHECKING

import click

from grisk_cli.commands import options, terminal

if TYPE_CHECKING:
    from grisk_cli.commands.inputs import Inputs

_REHEARSAL = """
    simulate --preset roc-1 --cases 50 --controls 50 --null-variants 20 --missing-rate 0.1 -o simulated
    assoc --bfile calls --hwe 1e-9 -o statistics.tsv
    assoc --bfile calls --covar people.txt --genotypic -o out
    assoc --pfile dosages --covar people.txt -o out
    assoc --bgen dosages.bgen --pheno calls.fam --pcs 0 -o out
    pca --bfile calls --reference hard.pgen -o out
    split --bfile calls -o out
    weights statistics.tsv --ld calls -o model.tsv
    weights statistics.tsv --scheme lasso --top 9 --bfile calls --pcs 0 -o out
    nbc statistics.tsv --top 5 --network --bfile calls --pcs 0 -o network.tsv
    weights statistics.tsv --scheme best --top 5 -o out
    nbc statistics.tsv --top 5 -o classifier.tsv
    forward-roc --bfile calls --folds 2 --pcs 0 -o out
    forward-roc --bfile calls --ensemble --bags 2 --pcs 0 -o out
    tune --bfile calls --folds 2 --pcs 0 -o tuned.tsv
    tune --bfile calls --folds 2 --pcs 1 --methods additive -o out
    score model.tsv tuned.tsv classifier.tsv network.tsv --bfile calls --add z --reference calls --in-sample -o out
    score model.tsv --pfile dosages --in-sample -o out
    score model.tsv --bgen dosages.bgen --in-sample -o out
"""


@click.command("warm-up", short_help="Compile every kernel now, so that no job has to.")
@options.with_inputs
def warm_up(inputs: Inputs) -> None:
    """Run every command on a tiny study, which fills the kernel cache for this kind of CPU. Prints its folder.

    \b
    Examples:
      grisk warm-up
      NUMBA_CACHE_DIR=/shared/cache grisk warm-up
    """
    import tempfile
    from pathlib import Path

    from grisk_cli.formats.genotypes.specimens import write_specimens
    from grisk_cli.kernels.jit import cache_folder

    cache_folder()
    root = click.get_current_context().find_root().command
    logging.getLogger(__name__).info("compiling what the cache lacks, in at most about half a minute")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_specimens(Path())
        for line in _REHEARSAL.strip().splitlines():
            with contextlib.redirect_stderr(io.StringIO()):
                root.main(line.split(), standalone_mode=False)
    terminal.start_messages("warm-up", quiet=True)
    click.echo(cache_folder())
