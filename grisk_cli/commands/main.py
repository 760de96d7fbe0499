"""The `grisk` command, and the one place where errors become messages and exit codes."""

import logging
import signal
from types import FrameType

import click

from grisk_cli.commands import terminal
from grisk_cli.commands.assoc import assoc
from grisk_cli.commands.combine import combine
from grisk_cli.commands.evaluate import evaluate
from grisk_cli.commands.forward_roc import forward_roc
from grisk_cli.commands.nbc import nbc
from grisk_cli.commands.pca import pca
from grisk_cli.commands.score import score
from grisk_cli.commands.simulate import simulate
from grisk_cli.commands.split import split
from grisk_cli.commands.tune import tune
from grisk_cli.commands.warm_up import warm_up
from grisk_cli.commands.weights import weights
from grisk_cli.errors import GriskError, UsageError

log = logging.getLogger(__name__)


@click.group(
    commands=[pca, split, assoc, weights, nbc, forward_roc, tune, combine, score, evaluate, simulate, warm_up],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="grisk-cli", prog_name="grisk", message="%(prog)s %(version)s")
def grisk() -> None:
    """Genetic risk prediction on .bed, .pgen and .bgen genotypes.

    Commands read and write tab-separated tables, so they chain:

    \b
      grisk assoc --bfile train | grisk weights --top 45 | grisk score --bfile test | grisk evaluate
    """


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind, so that partial files are removed."""
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


def run() -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        grisk.main(prog_name="grisk", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except SystemExit as stop:
        return int(stop.code or 0)
    except GriskError as error:
        log.error(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        log.error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except MemoryError:
        log.error("out of memory; give the job more, or choose fewer people, variants or models")
        return 1
    finally:
        terminal.clear_progress()
    return 0
