"""The one table in a zip archive."""

import io
import re
import zipfile
from typing import Any, BinaryIO

from grisk_cli.errors import GriskError, listing


class _Member(io.RawIOBase):
    """zipfile reports damage with an error of its own, which no reader above should need to know."""

    def __init__(self, member: Any) -> None:
        self._member = member

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._member.readinto(buffer)
        except zipfile.BadZipFile as error:
            raise EOFError(error) from None


def only_member(stream: BinaryIO, name: str) -> BinaryIO:
    if not stream.seekable():
        raise GriskError(f"{name} is a zip archive, which cannot come through a pipe; give its path")
    try:
        archive = zipfile.ZipFile(stream)
        members = [member for member in archive.namelist() if not re.search(r"/$|^__MACOSX/", member)]
        if "[Content_Types].xml" in members:
            raise GriskError(f"{name} is a spreadsheet; save it as CSV UTF-8")
        if len(members) != 1:
            raise GriskError(f"{name} holds {listing(members) or 'nothing'}; unzip it, and give one table")
        return io.BufferedReader(_Member(archive.open(members[0])))
    except zipfile.BadZipFile as error:
        raise EOFError(error) from None
    except RuntimeError as error:  # it is encrypted, or packed in a way that Python lacks
        raise GriskError(f"{name}: {error}; unzip it first") from None
