"""Writing theta as CSV. Each line has an id, a value for each topic, and flags."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.util.atomic import atomic_file
from psartm.util.spreadsheet import check_replaceable, csv_bytes


class ThetaLines(NamedTuple):
    """The CSV lines of some documents, and how many of them have each flag."""

    content: bytes
    flags: Counter[str]


def theta_lines(
    ids: Sequence[str], thetas: np.ndarray, flags: np.ndarray, *more: Sequence[object]
) -> ThetaLines:
    """`more` are any columns that follow the flags."""
    shares = ",%.7g" * thetas.shape[1]
    rows = zip(ids, thetas.tolist(), flags.tolist(), *more, strict=True)
    lines = (
        _quoted(i) + (shares % tuple(theta)).encode() + csv_bytes([["", *rest]])
        for i, theta, *rest in rows
    )
    return ThetaLines(b"".join(lines), Counter(flags.tolist()))


def write_thetas(path: Path, titles: Sequence[str], parts: Iterable[ThetaLines]) -> Counter[str]:
    """Write the file, and return how many rows have each flag."""
    check_replaceable(path, b"id,topic_0", b'id,"topic_0')
    flagged: Counter[str] = Counter()
    with atomic_file(path) as file:
        file.write(csv_bytes([["id", *titles, "flags"]]))
        for content, flags in parts:
            file.write(content)
            flagged += flags
    return flagged


def _quoted(text: str) -> bytes:
    return csv_bytes([[text, ""]]).removesuffix(b",\r\n")
