"""Building the search index, in one reading of the documents."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from psartm.analysis.collection import Collection
from psartm.analysis.parts import Part
from psartm.analysis.search.quoting import Placer
from psartm.analysis.search.terms import Keyed, TermFinder, main_topics
from psartm.kernels.inverting import Inverted, Terms, inverted
from psartm.kernels.strings import Strings
from psartm.storage.index_file import NO_TERM, Documents, Indexed, MainTopics, write_index
from psartm.storage.postings import saved_run
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.iterables import lengths_of, starts_of


def build_index(path: Path, documents: Collection, place: Placer, key: str = "") -> None:
    """Index the documents. `key` says of which model and documents the index is."""
    runner = documents.runner
    with runner.scratch(path.parent, path.name) as scratch:
        index = partial(_indexed, TermFinder(documents.model), place, scratch)
        parts = [part for part in documents.map(index, "Indexing") if part]
        if not parts:
            raise InputError("The input is empty: there are no documents.")
        with atomic_file(path) as stream:
            write_index(stream, key, parts, scratch, runner)


def _indexed(
    finder: TermFinder, place: Placer, scratch: Path, given: Iterator[Part]
) -> Indexed | None:
    parts = list(given)
    if not parts:
        return None
    topics = MainTopics._make(map(np.concatenate, zip(*map(main_topics, parts), strict=True)))
    words = finder.words(parts)
    first_words = finder.first_words(Strings.joined([p.cards.quotes().snippets for p in parts]))
    keys, lists = _lists_of([words, first_words, finder.topics(topics)])
    n_authors, authors = finder.authors(parts)
    places, copies = place(parts, words)
    documents = Documents(
        positions=np.concatenate([part.positions for part in parts]),
        ids=list(chain.from_iterable(part.ids for part in parts)),
        lengths=lists.totals[0] + lists.totals[1],
        topics=topics,
        n_authors=n_authors,
        authors=authors,
        places=places,
        copies=copies,
    )
    return Indexed(documents.saved(scratch), saved_run(scratch, keys, lists))


def _lists_of(sources: Sequence[Keyed]) -> tuple[np.ndarray, Inverted]:
    """The keys of the terms that occur, in rising order, and the list of each."""
    listed = [np.array([NO_TERM], np.uint64), *(source.keys for source in sources)]
    keys, numbers = np.unique(np.concatenate(listed), return_inverse=True)
    bounds = starts_of(np.array(list(map(len, listed))))
    _, *of_sources = np.split(numbers.astype(np.int32), bounds[1:-1])
    pairs = zip(sources, of_sources, strict=True)
    lists = inverted([Terms(*source[:3], own) for source, own in pairs], len(keys))
    used = np.flatnonzero(lengths_of(lists.starts))
    starts = np.append(lists.starts[used], lists.starts[-1])
    return keys[1:][used], lists._replace(starts=starts)
