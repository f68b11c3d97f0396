"""Sorting documents on disk, so that the memory does not grow with their number."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.storage.batch import Batch, Label
from psartm.storage.corpus_file import Corpus, StoredBatch
from psartm.storage.edges import ITEM, Edges, singles
from psartm.util.errors import PsartmError
from psartm.util.scratch import scratch_folder

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE entries (key INTEGER, label TEXT, rows BLOB, counts BLOB, items BLOB);
"""


class Entry(NamedTuple):
    """One document in a spool."""

    label: Label
    rows: np.ndarray  # int32: the numbers of the document's tokens.
    counts: np.ndarray  # float32: the count of each token.
    items: np.ndarray = np.empty(0, ITEM)  # The items of the document's transactions, if any.


class Spool:
    """A temporary database that takes entries in any order, and yields them sorted by key."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, key: int, entry: Entry) -> None:
        rows, counts, items = entry.rows.tobytes(), entry.counts.tobytes(), entry.items.tobytes()
        values = key, json.dumps(entry.label), rows, counts, items
        self._database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", values)

    def __iter__(self) -> Iterator[Entry]:
        # With an index, SQLite sorts only the keys in its temporary folder, and not the documents.
        self._database.execute("CREATE INDEX IF NOT EXISTS by_key ON entries (key)")
        query = "SELECT label, rows, counts, items FROM entries ORDER BY key, rowid"
        for label, rows, counts, items in self._database.execute(query):
            rows, counts = np.frombuffer(rows, np.int32), np.frombuffer(counts, np.float32)
            yield Entry(Label._make(json.loads(label)), rows, counts, np.frombuffer(items, ITEM))


@contextmanager
def open_spool(parent: Path | None = None) -> Iterator[Spool]:
    """A spool whose file is in `parent`, or else in the system's temporary folder."""
    with scratch_folder(parent) as folder:
        # No other process uses the file, and cluster file systems often have no locks.
        uri = (folder / "spool").absolute().as_uri() + "?nolock=1"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as database:
                database.executescript(_SCHEMA)
                yield Spool(database)
        except sqlite3.DatabaseError as error:
            raise PsartmError(
                f"Cannot keep a temporary file in {folder.parent}: {error}."
            ) from error


def stored_batch(entries: list[Entry], row_of: np.ndarray, with_edges: bool) -> StoredBatch:
    """Join entries into a batch. `row_of` gives the vocabulary row for each token's number."""
    labels, numbers, counts, _ = zip(*entries, strict=True)
    indptr = np.cumsum([0, *map(len, numbers)])
    batch = Batch.from_entries(indptr, row_of[np.concatenate(numbers)], np.concatenate(counts))
    if not with_edges:
        return StoredBatch(batch, labels)
    edges = Edges.of([e.items if len(e.items) else singles(e.rows, e.counts) for e in entries])
    return StoredBatch(batch, labels, edges.renumbered(row_of).over(batch.rows))


def entries_of(corpus: Corpus, index: int, with_edges: bool) -> Iterator[Entry]:
    """The documents of one batch of the corpus."""
    batch = corpus.batch(index)
    edges = corpus.edges(index).renumbered(batch.rows) if with_edges else None
    items = edges.documents() if edges else repeat(np.empty(0, ITEM))
    documents = zip(corpus.labels(index), batch.documents(), items, strict=False)
    yield from (Entry(label, rows, counts, own) for label, (rows, counts), own in documents)
