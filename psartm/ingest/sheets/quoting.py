"""Telling what the quotes in a CSV or TSV file mean.

Usually they enclose a cell, in which a quote is doubled. R's `write.table` puts a backslash before
it instead. And most programs do not quote TSV at all, so there a quote may be plain text.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from psartm.ingest.sheets.table import MISSING, Quoted

ESCAPED_QUOTE = '\\"'

_QUOTED_CELL = r'"(?:[^"]++|"")*+"'
_ESCAPED_CELL = r'"(?:[^"]++|(?<=\\)")*"'
_QUOTED_TSV = re.compile(
    rf'(?:(?:{_QUOTED_CELL}|[^"\t\n]*+)[\t\n])*+(?:"(?:[^"]++|"")*+"?|[^"\t\n]*+)'
)


def quoted_row(lines: Iterable[str], delimiter: str) -> list[str]:
    """The first row of the lines. It takes only those that it needs, or raises `csv.Error`."""
    used: list[str] = []

    def ended() -> Iterator[str]:
        for line in lines:
            used.append(f"{line.rstrip(' ')}\n")
            yield used[-1]

    reader = csv.reader(ended(), delimiter=delimiter, skipinitialspace=True, strict=True)
    cells = list(map(str.strip, next(reader)))
    if MISSING.isdisjoint(cells):
        return cells
    # The csv module does not tell which cells were quoted.
    spellings = re.findall(rf" *+({_QUOTED_CELL}|[^{delimiter}\n]*)[{delimiter}\n]", "".join(used))
    pairs = zip(cells, spellings, strict=True)
    return [_marked(cell) if own[:1] == '"' else cell for cell, own in pairs]


def escaped_row(lines: Iterable[str], delimiter: str, width: int) -> tuple[list[str], int] | None:
    """The first row as R's `write.table` means it and its number of lines, if it is a whole row.

    R does not escape a backslash, so one before a quote may also be the end of a text. The lines
    that follow decide, and so more may be taken than the row has.
    """
    taken = []
    n_quotes = 0
    is_in_doubt = False
    for line in lines:
        taken.append(f"{line}\n")
        n_quotes += line.count('"') - line.count(ESCAPED_QUOTE)
        is_in_doubt |= f"{ESCAPED_QUOTE}{delimiter}" in line or line.endswith(ESCAPED_QUOTE)
        is_closed = n_quotes % 2 == 0 and not is_in_doubt
        if is_closed or n_quotes > 2 * width:
            break
    cell = rf'({_ESCAPED_CELL}|[^"{delimiter}\n]*+)'
    match = re.match(delimiter.join([cell] * width) + "\n", "".join(taken))
    if not match:
        return None
    cells = [
        _marked(own[1:-1].replace(ESCAPED_QUOTE, '"').strip()) if own[:1] == '"' else own.strip()
        for own in match.groups()
    ]
    return cells, match[0].count("\n")


def _marked(cell: str) -> str:
    return Quoted(cell) if cell in MISSING else cell


def literal_row(line: str, delimiter: str) -> list[str]:
    return list(map(str.strip, line.split(delimiter))) if line.strip() else []


def fits(line: str, width: int) -> bool:
    """Whether a line of TSV is blank, or has so many cells when its quotes mean nothing."""
    has_enough = line.count("\t") >= width - 1
    return not line.strip() or (has_enough and line.rstrip().count("\t") < width)


def has_stray_quotes(start: str) -> bool:
    """Whether the start of a TSV file has a quote that no quoting program would write."""
    return not _QUOTED_TSV.fullmatch(start)


def count_on(lines: Sequence[str]) -> bool:
    """Whether some column of these lines of TSV rises from each to the next, as ids do."""
    rows = [literal_row(line, "\t") for line in lines]
    return any(
        all(_may_follow(earlier, later) for earlier, later in pairwise(column))
        for column in zip(*rows, strict=False)
        if not column[0].startswith('"')
    )


def _may_follow(earlier: str, later: str) -> bool:
    if len(earlier) == len(later):
        return earlier < later
    return earlier.endswith("9") and len(later) == len(earlier) + 1
