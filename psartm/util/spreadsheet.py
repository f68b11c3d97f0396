"""Writing CSV files, so that a spreadsheet never runs a text as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from psartm.util.errors import InputError

# This matches the cells that could be formulas. A number with a sign is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r])")
# In cells that are joined by line breaks, this finds any that may need quotes or be a formula.
_SPECIAL = re.compile(r"""[,"\r]|\n(?:['=+\-@]|[^\S\n])""")


def is_sheet(path: Path) -> bool:
    """Whether the file's name shows CSV or TSV, which may be compressed."""
    return any(suffix.lower() in (".csv", ".tsv") for suffix in path.suffixes)


def to_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [to_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode(errors="backslashreplace")


def csv_cells(column: Sequence[Any]) -> list[bytes]:
    """Each value as it stands between the commas of a line. Most columns need no quotes at all."""
    if set(map(type, column)) == {str}:
        joined = "\n".join(column)
        if joined.count("\n") < len(column) and not _SPECIAL.search(f"\n{joined}"):
            return joined.encode(errors="backslashreplace").split(b"\n")
    return [csv_bytes([[value, ""]]).removesuffix(b",\r\n") for value in column]


def check_replaceable(path: Path, *starts: bytes) -> None:
    """Refuse to replace a file, unless it is empty or begins with one of `starts`."""
    if path.is_file():
        with path.open("rb") as file:
            found = file.read(max(map(len, starts)))
            if not found or found.startswith(starts):
                return
    if path.exists():
        raise InputError(f"{path} holds other data. Choose another name.")
