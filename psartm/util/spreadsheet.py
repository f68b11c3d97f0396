"""Text in CSV files stays text: a spreadsheet must not run it as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from psartm.util.errors import InputError

# A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r])")


def to_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(
        [to_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode(errors="backslashreplace")


def check_replaceable(path: Path, *starts: bytes) -> None:
    """A table may take the place of an earlier one that starts alike, and of nothing else."""
    if path.is_file():
        with path.open("rb") as file:
            if not (found := file.read(max(map(len, starts)))) or found.startswith(starts):
                return
    if path.exists():
        raise InputError(f"{path} holds other data. Choose another name.")
