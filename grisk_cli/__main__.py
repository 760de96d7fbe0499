"""The `grisk` process. Start-up and exit are most of a fast run, so both are trimmed here."""

import atexit
import gc
import os
import sys


class _WithoutPandas:
    """Where pandas is installed, pyarrow imports it only to check types, which costs more than a small job."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("grisk does not use pandas", name=name)


def _open_closed_streams() -> None:
    """A scheduler may close one, and the next file opened would take its place. A closed stdout stays unwritable."""
    for number, (name, mode) in enumerate((("stdin", "r"), ("stdout", "w"), ("stderr", "w"))):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            setattr(sys, name, os.fdopen(os.dup2(descriptor, number), mode))


def main() -> None:
    _open_closed_streams()
    gc.disable()  # imports would trigger it again and again; the arrays need only reference counts
    # All parallel work goes through one pool of --threads threads, so no library may start its own.
    for library in ("OPENBLAS", "MKL", "OMP", "NUMBA", "RAYON", "BED_READER"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own keeps tens of MB per thread
    sys.meta_path.insert(0, _WithoutPandas())
    try:
        from grisk_cli.commands.main import run

        status = run()
    except KeyboardInterrupt:
        status = 130
    atexit._run_exitfuncs()
    os._exit(status)  # every output is flushed and closed; tearing down the interpreter takes a tenth of a second


if __name__ == "__main__":
    main()
