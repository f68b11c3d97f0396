"""Documents put in another order on disk, so that memory does not grow with their number."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import numpy as np

from psartm.corpus.batch import Label
from psartm.corpus.edges import ITEM
from psartm.errors import PsartmError


class Entry(NamedTuple):
    label: Label
    rows: np.ndarray  # int32
    counts: np.ndarray  # float32
    items: np.ndarray = np.empty(0, ITEM)  # Of its edges, if it has any.


class Spool:
    """Takes entries in any order and yields them by rising key."""

    def __init__(self, parent: Path | None = None) -> None:
        self._folder = TemporaryDirectory(prefix=".psartm-spool-", dir=parent)
        # Nobody else knows the file, and cluster file systems often have no locks.
        uri = Path(self._folder.name, "spool").absolute().as_uri()
        self._database = sqlite3.connect(f"{uri}?nolock=1", uri=True)
        self._database.executescript("""
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            PRAGMA cache_size = -16000;
            CREATE TABLE entries (key INTEGER, label TEXT, rows BLOB, counts BLOB, items BLOB);
        """)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._database.close()
        self._folder.cleanup()
        if isinstance(error, sqlite3.OperationalError):
            where = Path(self._folder.name).parent
            raise PsartmError(f"Cannot keep a temporary file in {where}: {error}.") from error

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
