"""From prefixes, paths and globs to files of genotypes."""

import glob
import os
import re
import shlex
from collections.abc import Sequence

from grisk_cli.errors import GriskError, UsageError, listing
from grisk_cli.formats.text.streams import open_input, reading_errors
from grisk_cli.runtime.files import Path

_ENDINGS = {".bed": (".bim", ".fam"), ".pgen": (".pvar", ".pvar.zst", ".psam"), ".bgen": (".sample", ".bgen.bgi")}
_OTHERS = {".vcf": "--vcf", ".vcf.gz": "--vcf", ".vcf.bgz": "--vcf", ".bcf": "--bcf", ".ped": "--pedmap"}


def matching(pattern: str) -> list[str]:
    """The file of this name; or else a glob's, in natural order: chr2 before chr10."""
    found = [pattern] if os.path.exists(pattern) else glob.glob(pattern)
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))


def as_format(pattern: str, extension: str) -> str:
    """A prefix, or the name of any of a format's files, as the name of its genotypes."""
    if os.path.exists(pattern + extension):
        return pattern + extension
    return (
        next((pattern.removesuffix(end) for end in (extension, *_ENDINGS[extension]) if pattern.endswith(end)), pattern)
        + extension
    )


def find_files(patterns: Sequence[Path]) -> list[str]:
    """A bare prefix is a .bed's, else a .pgen's, else a .bgen's."""
    if not patterns:
        raise UsageError("name at least one fileset")
    paths = []
    for pattern in map(str, patterns):
        named = [extension for extension, others in _ENDINGS.items() if pattern.endswith((extension, *others))]
        tried = [as_format(pattern, extension) for extension in named or _ENDINGS]
        if not (found := next(filter(None, map(matching, tried)), None)):
            stem = tried[0].rpartition(".")[0]
            raise GriskError(_conversion(stem) or f"there is no fileset {stem}: {tried[0]} does not exist")
        paths += found
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise GriskError(f"a fileset is named twice among {listing(paths)}")
    return paths


def _dosage_field(path: str) -> str:
    """PLINK takes only the hard calls unless it is told which field has more."""
    with reading_errors(path), open_input(path) as stream:
        fields = re.findall(rb"##FORMAT=<ID=(\w+)", stream.read(1 << 24).partition(b"#CHROM")[0])
    return next((f" dosage={field}" for field in ("DS", "HDS", "GP") if field.encode() in fields), "")


def _conversion(pattern: str) -> str | None:
    for extension, flag in _OTHERS.items():
        for file in matching(pattern.removesuffix(extension) + extension):
            stem = shlex.quote(file.removesuffix(extension))
            source = stem if extension == ".ped" else shlex.quote(file) + _dosage_field(file)
            command = f"plink2 {flag} {source} --make-pgen --out {stem}"
            return f"{file} is not a .bed, .pgen or .bgen; convert it with: {command}"
    return None
