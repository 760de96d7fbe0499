"""Checks on a command's files, made before any work."""

import os
import select
import sys
from collections.abc import Sequence

import click

from grisk_cli.commands.inputs import Inputs
from grisk_cli.commands.values import InputFile, OutputFile
from grisk_cli.errors import GriskError, UsageError
from grisk_cli.runtime.files import STANDARD, is_stream, require_file_name


def _given(context: click.Context, kind: type) -> list[str]:
    values = [
        context.params[param.name] for param in context.command.params if isinstance(param.type, kind) and param.name
    ]
    return [path for value in values if value for path in ([value] if isinstance(value, str) else value)]


def check_paths(context: click.Context, shared: Inputs, more_outputs: Sequence[str] = ()) -> None:
    inputs = _given(context, InputFile)
    if inputs.count(STANDARD) > 1:
        raise UsageError("only one input can come from standard input")
    if patterns := [*shared.bfile, *shared.ld, *shared.reference]:
        from grisk_cli.formats.genotypes.finding import find_files, matching
        from grisk_cli.formats.genotypes.parts import files_of

        files = [file for pattern in patterns for path in find_files([pattern]) for file in files_of(path)]
        inputs += [*filter(os.path.exists, files), *(file for pattern in shared.sample for file in matching(pattern))]
    check_outputs([*_given(context, OutputFile), *more_outputs], inputs)


def check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    names = [path if path == STANDARD else os.path.realpath(path) for path in outputs if path != os.devnull]
    if len(set(names)) < len(names):
        raise UsageError("two outputs have the same destination; give each its own file")
    read = [os.fstat(0), *(os.stat(path) for path in inputs if path != STANDARD)]
    for path in outputs:
        if is_stream(path):
            continue
        require_file_name(path)
        if os.path.exists(path) and any(os.path.samestat(os.stat(path), status) for status in read):
            raise UsageError(f"{path} is an input of this command and would be overwritten; choose another name")
        folder = os.path.dirname(os.path.realpath(path))
        if not os.access(folder, os.W_OK) or not os.path.isdir(folder):
            raise GriskError(
                f"cannot write {path}: the folder {folder} "
                f"{'is not writable' if os.path.isdir(folder) else 'does not exist'}"
            )


def or_stdin(paths: Sequence[str], wanted: str) -> Sequence[str]:
    if not paths and sys.stdin.isatty():
        raise UsageError(f"give {wanted}, as a file or through a pipe")
    if len(set(paths)) < len(paths):
        raise GriskError(f"{next(path for path in paths if paths.count(path) > 1)} comes twice; give each file once")
    return paths or [STANDARD]


def is_still_coming(paths: Sequence[str]) -> bool:
    """Whether the input is a pipe that has nothing in it yet."""
    return list(paths) == [STANDARD] and not select.select([0], [], [], 0)[0]
