"""Documents put in another order on disk, so that memory does not grow with their number."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.corpus.batch import Label
from psartm.corpus.edges import ITEM
from psartm.errors import PsartmError
from psartm.scratch import scratch_folder

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE entries (key INTEGER, label TEXT, rows BLOB, counts BLOB, items BLOB);
"""


class Entry(NamedTuple):
    label: Label
    rows: np.ndarray  # int32
    counts: np.ndarray  # float32
    items: np.ndarray = np.empty(0, ITEM)  # Of its edges, if it has any.


class Spool:
    """Takes entries in any order and yields them by rising key."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, key: int, entry: Entry) -> None:
        values = key, json.dumps(entry.label), *(array.tobytes() for array in entry[1:])
        self._database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", values)

    def __iter__(self) -> Iterator[Entry]:
        # With an index SQLite sorts the keys alone, not the documents, in its temporary folder.
        self._database.execute("CREATE INDEX IF NOT EXISTS by_key ON entries (key)")
        query = "SELECT label, rows, counts, items FROM entries ORDER BY key, rowid"
        for label, rows, counts, items in self._database.execute(query):
            arrays = np.frombuffer(rows, np.int32), np.frombuffer(counts, np.float32)
            yield Entry(Label(*json.loads(label)), *arrays, np.frombuffer(items, ITEM))


@contextmanager
def open_spool(parent: Path | None = None) -> Iterator[Spool]:
    """A spool whose file is in `parent`, or else in the system's temporary folder."""
    with scratch_folder(parent) as folder:
        # Nobody else knows the file, and cluster file systems often have no locks.
        uri = (folder / "spool").absolute().as_uri() + "?nolock=1"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as database:
                database.executescript(_SCHEMA)
                yield Spool(database)
        except sqlite3.DatabaseError as error:
            raise PsartmError(
                f"Cannot keep a temporary file in {folder.parent}: {error}."
            ) from error
