"""Reading tables that have a column for each topic, such as `transform` and `export` write."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.ingest.lines import line_error
from psartm.ingest.sheets import Sheet
from psartm.util.errors import InputError
from psartm.util.spreadsheet import from_cell


class TopicSheet(NamedTuple):
    keys: list[tuple[str, ...]]  # By row. A column that is absent gives "".
    names: list[str]  # Of the topics.
    values: np.ndarray  # (rows, topics) float32, none negative.


def read_topic_sheet(path: Path, keys: Sequence[str], ignored: Sequence[str] = ()) -> TopicSheet:
    """The first of the keys is required. All other columns are topics, in their order."""
    sheet = Sheet(path, keys[:1])
    named = list(map(sheet.column, keys))
    topics = [i for i, name in enumerate(sheet.columns) if name not in (*keys, *ignored, "")]
    rows: dict[tuple[str, ...], np.ndarray] = {}
    for line, cells in sheet.rows():
        key = tuple("" if column is None else from_cell(cells[column]).strip() for column in named)
        if key in rows:
            raise line_error(path, line, f"{key[0]!r} has a row already")
        rows[key] = np.array(
            [sheet.number(line, cells[t].strip() or "0") for t in topics], np.float32
        )
        if (rows[key] < 0).any():
            raise line_error(path, line, "a value is negative")
    if not rows or not topics:
        raise InputError(f"{path} needs a row for each {keys[0]}, and a column for each topic.")
    return TopicSheet(list(rows), [sheet.names[t] for t in topics], np.stack(list(rows.values())))
