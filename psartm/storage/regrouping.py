"""Copying a corpus with its documents in other batches: for a held-out set, or for a stream."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np

from psartm.storage.batch import Label
from psartm.storage.corpus_file import Corpus, write_corpus
from psartm.storage.entries import Entries, in_sizes
from psartm.storage.spool import open_spool
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.periods import Arrival, Period, period_of

STREAM_BATCH = 250  # A minibatch is cut into batches of this size, so that it can use many cores.


def split(corpus: Corpus, is_held: Callable[[Label], bool], kept: Path, held: Path) -> None:
    """Write the held-out documents to `held`, and the other documents to `kept`.

    Both files have the whole vocabulary, but each has its own frequencies.
    """
    n_rows, batches = len(corpus.vocabulary), range(corpus.n_batches)
    sides = [np.fromiter(map(is_held, corpus.labels(index)), bool) for index in batches]

    def parts(side: bool) -> Iterator[Entries]:
        for index in batches:
            entries = Entries.of_batch(corpus, index, corpus.has_edges)
            entries = entries.take(np.flatnonzero(sides[index] == side))
            yield entries._replace(edges=entries.complete_edges() if entries.edges else None)

    for side, path in (False, kept), (True, held):
        frequency, documents = np.zeros(n_rows), np.zeros(n_rows, np.int64)
        for index in batches:
            batch = corpus.batch(index)
            own = sides[index][batch.owners] == side
            np.add.at(
                frequency, rows := batch.rows[batch.words[own]], batch.counts[own].astype(float)
            )
            np.add.at(documents, rows, 1)
        vocabulary = replace(corpus.vocabulary, frequency=frequency, document_frequency=documents)
        stored = map(Entries.stored, in_sizes(parts(side), corpus.largest_batch))
        with atomic_file(path) as stream:
            write_corpus(stream, vocabulary, corpus.reading, stored, corpus.orders)


def sorted_documents(
    corpus: Corpus, key: Callable[[Label], int], with_edges: bool, scratch: Path | None = None
) -> Generator[Entries, None, None]:
    """All documents by key, some at a time. They wait in `scratch`."""
    parts = (
        (np.fromiter(map(key, corpus.labels(i)), np.int64), Entries.of_batch(corpus, i, with_edges))
        for i in range(corpus.n_batches)
    )
    with open_spool(scratch) as spool:
        yield from spool.sorted(parts)


def write_stream(corpus: Corpus, path: Path, arrival: Arrival) -> None:
    """Copy the corpus in the order of arrival, in minibatches of a size or of a period."""
    size, period = (arrival, None) if isinstance(arrival, int) else (0, arrival)

    def minibatch(number: int, label: Label) -> str:
        if period:
            return period_of(label.date, period)
        first = number // size * size
        return f"documents {first + 1}-{min(first + size, corpus.n_documents)}"

    def named(parts: Iterator[Entries]) -> Iterator[tuple[str, Entries]]:
        first = 0
        for part in parts:
            names = [minibatch(number, label) for number, label in enumerate(part.labels, first)]
            cuts = [d for d, name in enumerate(names) if not d or name != names[d - 1]]
            yield from ((names[a], part.between(a, b)) for a, b in pairwise([*cuts, len(names)]))
            first += len(names)

    parts = sorted_documents(corpus, lambda label: _arrival(label, period), False, path.parent)
    batches = (
        entries.stored(name)
        for name, own in groupby(named(parts), itemgetter(0))
        for entries in in_sizes(map(itemgetter(1), own), STREAM_BATCH)
    )
    with closing(parts), atomic_file(path) as stream:
        write_corpus(stream, corpus.vocabulary, corpus.reading, batches, corpus.orders)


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
