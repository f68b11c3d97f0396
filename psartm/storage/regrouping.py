"""Copying a corpus with its documents in other batches: for a held-out set, or for a stream."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from psartm.storage.batch import Label
from psartm.storage.corpus_file import Corpus, StoredBatch, write_corpus
from psartm.storage.spool import Entry, Spool, entries_of, open_spool, stored_batch
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.iterables import in_groups
from psartm.util.periods import Arrival, Period, period_of

STREAM_BATCH = 250  # A minibatch is cut into batches of this size, so that it can use many cores.


def split(corpus: Corpus, is_held: Callable[[Label], bool], kept: Path, held: Path) -> None:
    """Write the held-out documents to `held`, and the other documents to `kept`.

    Both files have the whole vocabulary, but each has its own frequencies.
    """
    size, n_rows = max(corpus.batch_sizes), len(corpus.vocabulary)
    with ExitStack() as stack:
        spools = [stack.enter_context(open_spool(kept.parent)) for _ in range(2)]
        frequencies, documents = np.zeros((2, n_rows)), np.zeros((2, n_rows), np.int64)
        for index in range(corpus.n_batches):
            for entry in entries_of(corpus, index, corpus.has_edges):
                side = int(is_held(entry.label))
                spools[side].add(0, entry)
                frequencies[side, entry.rows] += entry.counts
                documents[side, entry.rows] += 1
        for side, path in enumerate([kept, held]):
            own = replace(
                corpus.vocabulary, frequency=frequencies[side], document_frequency=documents[side]
            )
            with atomic_file(path) as stream:
                write_corpus(stream, own, corpus.reading, _batches(corpus, spools[side], size))


def _batches(corpus: Corpus, spool: Spool, size: int) -> Iterator[StoredBatch]:
    rows = np.arange(len(corpus.vocabulary), dtype=np.int32)
    return (stored_batch(entries, rows, corpus.has_edges) for entries in in_groups(spool, size))


def write_stream(corpus: Corpus, path: Path, arrival: Arrival) -> None:
    """Copy the corpus in the order of arrival, in minibatches of a size or of a period."""
    size, period = (arrival, None) if isinstance(arrival, int) else (0, arrival)
    with open_spool(path.parent) as spool:
        for index in range(corpus.n_batches):
            for entry in entries_of(corpus, index, with_edges=False):
                spool.add(_arrival(entry.label, period), entry)

        def minibatch(numbered: tuple[int, Entry]) -> str:
            if period:
                return period_of(numbered[1].label.date, period)
            first = numbered[0] // size * size
            return f"documents {first + 1}-{min(first + size, corpus.n_documents)}"

        rows = np.arange(len(corpus.vocabulary), dtype=np.int32)
        batches = (
            stored_batch(entries, rows, False)._replace(minibatch=name)
            for name, own in groupby(enumerate(spool), minibatch)
            for entries in in_groups((entry for _, entry in own), STREAM_BATCH)
        )
        with atomic_file(path) as stream:
            write_corpus(stream, corpus.vocabulary, corpus.reading, batches)


def _arrival(label: Label, period: Period | None) -> int:
    """The key that sorts documents by their period, and then by their position in the input."""
    if not period:
        return label.position
    if len(label.date) < {"year": 4, "month": 7}.get(period, 10):
        raise InputError(
            f"model.period is {period}, and the document {label.id!r:.60} has no such date. "
            "See --date-field."
        )
    return int(period_of(label.date, period).replace("-", "")) << 36 | label.position
