"""Holding back the notes of work that is repeated."""

import contextlib
import logging
from collections.abc import Iterator


@contextlib.contextmanager
def only_notes_from(level: int) -> Iterator[None]:
    logger = logging.getLogger("grisk_cli")
    before = logger.level
    logger.setLevel(max(level, logger.getEffectiveLevel()))
    try:
        yield
    finally:
        logger.setLevel(before)


def quietly() -> contextlib.AbstractContextManager[None]:
    """What each fold would report is noise. Inside another such block, as in a worker, it changes nothing."""
    already = logging.getLogger("grisk_cli").getEffectiveLevel() >= logging.ERROR
    return contextlib.nullcontext() if already else only_notes_from(logging.ERROR)
