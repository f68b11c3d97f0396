"""Guessing the format of a file from its first lines.

Any file can be read as plain text, so a wrong name would go unnoticed. A file that is named like
plain text is therefore refused if it looks like another format.
"""

import re
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from psartm.ingest.sheets.delimited import rough_rows
from psartm.util.lines import read_blocks

# The guess reads at most this much of the file.
LINES = 20
BLOCKS = 3

_STARTS = {
    "pubmed": re.compile(r"\s*PMID- \d"),
    "ris": re.compile(r"\s*TY  - [A-Z]"),
    "wos": re.compile(r"\s*FN .*\nVR \d"),
    "bibtex": re.compile(r"\s*@[A-Za-z]+\{[^\s,]+,\s*[\w-]+\s*="),
    "jsonl": re.compile(r'\s*\{\s*"'),
    "json": re.compile(r'\s*\[\s*(\{\s*"|"(?:[^"\\]|\\.)*+"\s*(,\s*"|\]\s*\Z))'),
    "mm": re.compile(r"%%MatrixMarket"),
    "ldac": re.compile(r"\d+( +\d+:[\d.]+)+ *$", re.MULTILINE),
    "uci": re.compile(r"\d+\s+\d+\s+\d+[ \t]*$", re.MULTILINE),
}
_VW_START = re.compile(r"(\w\S* +\|(@|[^\WA-Z])\w*| *\|(text|@\w+)) +[^\s|]")
_VW_MARK = re.compile(r"\|@?\w+|[^\W\dA-Z][^\s:]*:\d+(\.\d+)?")  # Prose has NOTE:1 and 10:30.
_VW_TOKEN = re.compile(r"[^:|]*[^:|,.;!?](:[\d.e+-]+)?|\|\|\w*")
_NUMBERED_TITLE = re.compile(r"[\w./-]*\d\s")
# This matches a short first cell, and a delimiter that is not punctuation or a thousands mark.
_FIRST_CELL = re.compile(r'(?!\t)("?\w[\w .-]{0,30}"?)?(\t(?!\s)|[,;](?!"? |\d{3}\b|$))')


def guessed_format(path: Path, encoding: str | None) -> str | None:
    """The format that the file seems to have, or None if it looks like plain text."""
    with closing(read_blocks(path, encoding)) as blocks:
        start = "".join(islice(blocks, BLOCKS))
        is_cut = next(blocks, None) is not None
    if name := next((name for name, pattern in _STARTS.items() if pattern.match(start)), None):
        return name
    whole = start.rpartition("\n")[0] if is_cut else start
    lines = list(islice(filter(str.strip, (whole or start).split("\n")), LINES))
    if _is_vw(lines):
        return "vw"
    if _is_table(lines, "\t"):
        return "tsv"
    return "csv" if _is_table(lines, ",") or _is_table(lines, ";") else None


def _is_vw(lines: Sequence[str]) -> bool:
    """Whether many lines have counts or modalities. A few suffice if all have numbered titles."""
    marked = sum(map(_is_marked, lines))
    are_titled = all(map(_NUMBERED_TITLE.match, lines))
    return marked > 0 and (3 * marked >= len(lines) or are_titled)


def _is_marked(line: str) -> bool:
    """Whether a line has a count or a modality, and none of the punctuation of prose."""
    if _VW_START.match(line):
        return True
    fields = line.split()[1:]
    others = [field for field in fields if not _VW_MARK.fullmatch(field)]
    are_tokens = sum(1 for field in others if not _VW_TOKEN.fullmatch(field)) <= len(fields) // 50
    return len(others) < len(fields) and are_tokens and not line[0].isspace()


def _is_table(lines: Sequence[str], delimiter: str) -> bool:
    """Whether the first line names a column `text`, or has as many cells as the other rows."""
    first, *rows = list(rough_rows(lines, delimiter)) or [[]]
    if sum(map(bool, first)) < 2 and first[:2] != ["", "text"]:
        return False
    if len(lines) == LINES and len(rows) > 1:
        rows.pop()  # It may be cut short, inside a quoted cell.
    # Some programs end each row, but not the header, with a delimiter.
    fitting = sum(len(row) == len(first) or row[len(first) :] == [""] for row in rows)
    is_regular = bool(rows) and fitting >= 0.9 * len(rows)
    if "text" in map(str.lower, first):
        return is_regular or f"{delimiter} " not in lines[0]
    start = _FIRST_CELL.match(lines[0])
    is_cell = start is not None and start[0].endswith(delimiter)
    return is_regular and (is_cell or (delimiter == "\t" and len(rows) > 3))
