"""How a table is laid out, from its first lines: the delimiter, and where the header is."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

WHITESPACE = " "  # any run of spaces and tabs
_DELIMITERS = ("\t", ";", ",", WHITESPACE)
_WORD = re.compile(r'"([^"]*)"(?=\s|$)|(\S+)')
HeaderTest = Callable[[list[str]], bool]
csv.field_size_limit(1 << 30)  # alleles can be long


def column_key(name: str) -> str:
    """Column names are compared in any case, with spaces as underscores, and without PLINK's leading #."""
    return "_".join(name.lstrip("# ").split()).lower()


def is_comment(line: str) -> bool:
    return line.startswith(("#", '"#'))


def is_blank(line: str) -> bool:
    return not line.strip(' \t\r\n,;"')


@dataclass(frozen=True)
class Dialect:
    delimiter: str = WHITESPACE
    quoted: bool = False

    def rows(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number, from 1, and its trimmed cells."""
        if self.delimiter != WHITESPACE:
            reader = csv.reader(
                lines, delimiter=self.delimiter, quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
            )
            return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        if self.quoted:
            return enumerate(([quoted or bare for quoted, bare in _WORD.findall(line)] for line in lines), 1)
        return enumerate(map(str.split, lines), 1)

    def split(self, line: str) -> list[str]:
        return next(self.rows([line]))[1]


def _dialect_of(line: str, delimiter: str) -> Dialect:
    """With tabs or spaces a quote is part of an ID, unless the first line shows that cells are quoted."""
    return Dialect(delimiter, delimiter in ",;" or '"' in line)


def _usual_width(lines: list[str], dialect: Dialect) -> int:
    widths = Counter(
        len(dialect.split(line)) for line in reversed(lines) if not is_blank(line) and not is_comment(line)
    )
    return widths.most_common(1)[0][0] if widths else 0


def find_header(lines: list[str], is_header: HeaderTest) -> tuple[int, Dialect] | None:
    """The line that passes `is_header` and is as wide as the rows below it. Any lines above it are titles."""
    found = []
    for order, delimiter in enumerate(_DELIMITERS):
        for at, line in enumerate(lines):
            dialect = _dialect_of(line, delimiter)
            cells = dialect.split(line)
            if (len(cells) > 1 or delimiter == WHITESPACE) and is_header([column_key(cell) for cell in cells]):
                width = _usual_width(lines[at + 1 :], dialect)
                if width in (0, len(cells)) or not is_comment(line):
                    found.append((abs(width - len(cells)), is_comment(line), order, at, dialect))
    if not found:
        return None
    *_, at, dialect = min(found)
    if dialect.delimiter == WHITESPACE and any(option[0] == 0 and option[3] == at + 1 for option in found):
        at += 1  # the line above was a title whose words look like column names
    return at, dialect


def headerless_dialect(lines: list[str]) -> tuple[Dialect, int]:
    """The first dialect that gives several columns without spaces in them, and their number."""
    last = next((line for line in reversed(lines) if not is_blank(line)), "")
    for delimiter in _DELIMITERS:
        dialect = _dialect_of(last, delimiter)
        width = _usual_width(lines, dialect)
        if width > 1 and all(len(cell.split()) < 2 for cell in dialect.split(last)):
            break
    rows = (dialect.split(line) for line in lines if not is_comment(line))
    filled = [place + 1 for cells in rows if len(cells) <= width for place, cell in enumerate(cells) if cell]
    return dialect, max(filled, default=1)  # delimiters at the end of every line make no column


def squeezed(data: bytes, delimiter: str) -> bytes:
    """Lines with one delimiter between cells, and none at either end."""
    text = np.frombuffer(data, np.uint8)
    blank, delimits = text <= ord(" "), text == ord(delimiter)
    ending = delimits & np.append(blank[1:], True)  # all of a run but its last, or all at the end of a line
    if not (ending.any() or delimits[:1].any() or (delimits[1:] & blank[:-1]).any()):
        return data
    lines = text.compress(~ending).tobytes().removeprefix(sign := delimiter.encode()).replace(b"\n" + sign, b"\n")
    return lines.replace(b"\r" + sign, b"\r")
