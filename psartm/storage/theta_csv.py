"""Theta as CSV: an id, a column per topic, and flags."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.atomic import atomic_file
from psartm.errors import InputError

_HEADER_START = b"id,topic_0,"
# What a spreadsheet would run. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


class Lines(NamedTuple):
    content: bytes
    flags: Counter[str]


def theta_lines(ids: Sequence[str], thetas: np.ndarray, flags: np.ndarray) -> Lines:
    shares = ",%.7g" * thetas.shape[1]
    rows = zip(ids, thetas.tolist(), flags.tolist(), strict=True)
    text = "".join(
        f"{_quoted(as_text(i))}{shares % tuple(theta)},{flag}\r\n" for i, theta, flag in rows
    )
    return Lines(text.encode(errors="backslashreplace"), Counter(flags.tolist()))


def write_thetas(path: Path, n_topics: int, parts: Iterable[Lines]) -> Counter[str]:
    """Returns how many rows have each flag."""
    _check_replaceable(path)
    flagged: Counter[str] = Counter()
    with atomic_file(path) as file:
        file.write(f"id,{''.join(f'topic_{t},' for t in range(n_topics))}flags\r\n".encode())
        for content, flags in parts:
            file.write(content)
            flagged += flags
    return flagged


def _quoted(cell: str) -> str:
    csv.writer(line := io.StringIO()).writerow([cell, ""])
    return line.getvalue().removesuffix(",\r\n")


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _check_replaceable(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_HEADER_START)) in (_HEADER_START, b""):
                return
    if path.exists():
        raise InputError(f"{path} holds other data. Choose another name.")
