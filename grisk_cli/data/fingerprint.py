"""A short record of who trained a model, which means nothing to someone who lacks their .fam."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass

from grisk_cli.errors import GriskError

PICKS = 256


@dataclass(frozen=True)
class Fingerprint:
    fileset: str  # a digest of everyone in the .fam
    took_part: bytes = b""  # a bit for each of the people whom that .fam picks; empty if everyone trained

    def __str__(self) -> str:
        bits = base64.urlsafe_b64encode(self.took_part).decode().rstrip("=")
        return f"f{self.fileset}{bits and f'.{bits}'}"  # the letter keeps a spreadsheet from reading a number


def spell_fingerprints(fingerprints: Iterable[Fingerprint]) -> str:
    return ",".join(map(str, fingerprints))


def read_fingerprints(source: str, text: str) -> tuple[Fingerprint, ...]:
    found = [re.fullmatch(r"f([0-9a-f]{10})(?:\.([\w-]{43}))?", part, re.ASCII) for part in text.split(",") if part]
    if not all(found):
        raise GriskError(f"{source}: the fingerprint of its training people, {text[:70]!r}, is damaged")
    return tuple(Fingerprint(part[1], base64.urlsafe_b64decode((part[2] or "") + "=")) for part in found if part)
