"""Everything that goes to stderr: messages, progress bars and summary tables."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from grisk_cli.errors import spell_options_with

_PATIENCE = 0.7  # seconds of work before a bar is worth its import
_FLAGS = {  # where the library's name is another
    "fileset": "bfile",
    "trait": "pheno",
    "name": "pheno-name",
    "covariates": "covar",
    "exposures": "exposure",
    "chromosomes": "chr",
    "excluded_ranges": "exclude-range",
    "everything": "all",
}
_bars = contextlib.ExitStack()


class _Messages(logging.Handler):
    def __init__(self, command: str) -> None:
        super().__init__()
        self._command, self._warned = command, set[str]()

    def emit(self, record: logging.LogRecord) -> None:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        text = "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in record.getMessage())
        if text in self._warned:  # several steps of one command may meet the same thing
            return
        self._warned |= {text} if level else set()
        with contextlib.suppress(OSError):
            sys.stderr.write(f"grisk {self._command}: {level}{text}\n")


def as_flag(name: str, value: object = None) -> str:
    flag = f"--{_FLAGS.get(name, name).replace('_', '-')}"
    return flag if value is None else f"{flag} {value}"


def start_messages(command: str, quiet: bool) -> None:
    spell_options_with(as_flag)
    logger = logging.getLogger("grisk_cli")
    logger.handlers, logger.propagate = [_Messages(command)], False
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # its notes on font caches are not the user's concern


def is_watched() -> bool:
    return sys.stderr.isatty() and logging.getLogger("grisk_cli").isEnabledFor(logging.INFO)


def track(results: Iterator[Any], label: str, total: int) -> Iterator[Any]:
    """The results, with a bar once they have taken a while."""
    started, progress = time.monotonic(), None
    for done, result in enumerate(results, 1):
        if progress is None and time.monotonic() - started > _PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            progress = _bars.enter_context(
                Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            )
            task = progress.add_task(label, total=total)
        if progress is not None:
            progress.update(task, completed=done)
        if done == total:
            clear_progress()
        yield result


def clear_progress() -> None:
    _bars.close()


def show_table(names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(name, justify="right" if place else "left") for place, name in enumerate(names)), box=box.SIMPLE_HEAD
    )
    for row in rows:
        table.add_row(*map(Text, row))
    Console(stderr=True).print(table)
