"""Theta as CSV: an id, a column per topic, and flags."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from psartm.atomic import atomic_file
from psartm.errors import InputError

_HEADER_START = b"id,topic_0,"
# What a spreadsheet would run. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def write_thetas(
    path: Path, n_topics: int, groups: Iterable[tuple[Sequence[str], tuple[np.ndarray, np.ndarray]]]
) -> Counter[str]:
    """Write groups of ids, thetas and flags; return how many rows have each flag."""
    _check_replaceable(path)
    flagged: Counter[str] = Counter()
    with atomic_file(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", errors="backslashreplace", newline="")
        try:
            writer = csv.writer(text)
            writer.writerow(["id", *(f"topic_{topic}" for topic in range(n_topics)), "flags"])
            for ids, (thetas, flags) in groups:
                for name, theta, flag in zip(ids, thetas.tolist(), flags.tolist(), strict=True):
                    writer.writerow([as_text(name), *(f"{share:.7g}" for share in theta), flag])
                    flagged[flag] += 1
        finally:
            text.detach()
    return flagged


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _check_replaceable(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_HEADER_START)) in (_HEADER_START, b""):
                return
    if path.exists():
        raise InputError(f"{path} holds other data. Choose another name.")
