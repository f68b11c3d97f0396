"""Copying a corpus with its documents in other batches: for a sample, or for a stream."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np

from psartm.storage.cards import CardColumns
from psartm.storage.corpus_file import Corpus, write_corpus
from psartm.storage.entries import Entries, in_sizes
from psartm.storage.spool import open_spool
from psartm.storage.vocabulary import Vocabulary
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.periods import Arrival, Period, period_of

STREAM_BATCH = 250  # A minibatch is cut into batches of this size, so that it can use many cores.


def write_part(corpus: Corpus, is_chosen: np.ndarray, path: Path) -> None:
    """Copy the documents at the positions for which `is_chosen` (D,) is True.

    The copy has the whole vocabulary, with the frequencies of these documents.
    """
    batches = range(corpus.n_batches)
    chosen = [is_chosen[corpus.columns(index).positions] for index in batches]

    def parts() -> Iterator[Entries]:
        for index in batches:
            entries = Entries.of_batch(corpus, index, corpus.has_edges)
            entries = entries.take(np.flatnonzero(chosen[index]))
            yield entries._replace(edges=entries.complete_edges() if entries.edges else None)

    stored = map(Entries.stored, in_sizes(parts(), corpus.largest_batch))
    with atomic_file(path) as stream:
        write_corpus(stream, _recounted(corpus, chosen), corpus.reading, stored, corpus.orders)


def _recounted(corpus: Corpus, chosen: Sequence[np.ndarray]) -> Vocabulary:
    """The vocabulary of each batch's `chosen` documents. An update's also counts earlier ones."""
    vocabulary = corpus.vocabulary
    # The first row is for the documents that are left out, and the second for the chosen ones.
    frequency = np.zeros((2, len(vocabulary)))
    documents = np.zeros((2, len(vocabulary)), np.int64)
    for index, own in enumerate(chosen):
        batch = corpus.batch(index)
        places = own[batch.owners] * len(vocabulary) + batch.rows[batch.words]
        np.add.at(frequency.ravel(), places, batch.counts.astype(float))
        np.add.at(documents.ravel(), places, 1)
    n_earlier = np.maximum(vocabulary.document_frequency - documents.sum(axis=0), 0)
    earlier = np.maximum(vocabulary.frequency - frequency.sum(axis=0), np.finfo(np.float32).tiny)
    return replace(
        vocabulary,
        frequency=frequency[1] + np.where(n_earlier > 0, earlier, 0),
        document_frequency=documents[1] + n_earlier,
    )


def sorted_documents(
    corpus: Corpus, with_edges: bool, period: Period | None = None, scratch: Path | None = None
) -> Generator[Entries, None, None]:
    """All documents by their period and their position, some at a time. They wait in `scratch`."""
    parts = (
        (_arrivals(corpus.columns(i), period), Entries.of_batch(corpus, i, with_edges))
        for i in range(corpus.n_batches)
    )
    with open_spool(scratch) as spool:
        yield from spool.sorted(parts)


def write_stream(corpus: Corpus, path: Path, arrival: Arrival) -> None:
    """Copy the corpus in the order of arrival, in minibatches of a size or of a period."""
    size, period = (arrival, None) if isinstance(arrival, int) else (0, arrival)

    def minibatch(number: int, date: str) -> str:
        if period:
            return period_of(date, period)
        first = number // size * size
        return f"documents {first + 1}-{min(first + size, corpus.n_documents)}"

    def named(parts: Iterator[Entries]) -> Iterator[tuple[str, Entries]]:
        first = 0
        for part in parts:
            dates = part.cards.dates
            names = [minibatch(number, date) for number, date in enumerate(dates, first)]
            cuts = [d for d, name in enumerate(names) if not d or name != names[d - 1]]
            yield from ((names[a], part.between(a, b)) for a, b in pairwise([*cuts, len(names)]))
            first += len(names)

    parts = sorted_documents(corpus, with_edges=False, period=period, scratch=path.parent)
    batches = (
        entries.stored(name)
        for name, own in groupby(named(parts), itemgetter(0))
        for entries in in_sizes(map(itemgetter(1), own), STREAM_BATCH)
    )
    with closing(parts), atomic_file(path) as stream:
        write_corpus(stream, corpus.vocabulary, corpus.reading, batches, corpus.orders)


def _arrivals(cards: CardColumns, period: Period | None) -> np.ndarray:
    """The keys that sort documents by their period, and then by their position in the input."""
    if not period:
        return cards.positions
    numbers = []
    for document, date in enumerate(cards.dates):
        if len(date) < {"year": 4, "month": 7}.get(period, 10):
            raise InputError(
                f"model.period is {period}, and the document {cards.ids[document]!r:.60} has no "
                "such date. See --date-field."
            )
        numbers.append(int(period_of(date, period).replace("-", "")))
    return np.array(numbers) << 36 | cards.positions
