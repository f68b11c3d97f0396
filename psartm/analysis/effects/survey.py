"""One reading of the documents, from which the effects of several fields can be estimated.

Each task of the collection leaves a *piece* in a spool. Later steps work on *bundles* of pieces,
because their results have a value for each level and topic. Both the number of the bundles and
their size grow as the root of the documents, so neither the tasks nor their reader get much to do.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from math import isqrt
from typing import Any, NamedTuple, TypeVar

import numpy as np

from psartm.analysis.collection import Collection
from psartm.analysis.effects.counting import Counted, TopicCounter
from psartm.analysis.effects.fields import NO_SOURCE, Field
from psartm.analysis.effects.question import NO_CLUSTER, Question
from psartm.analysis.effects.reading import Documents, FieldReader, GivenFields
from psartm.analysis.parts import Part
from psartm.ingest.sheets.table import column_key
from psartm.models.families import author_modality
from psartm.storage.spool import Saved, Spool
from psartm.util.errors import InputError
from psartm.util.iterables import runs_of

R = TypeVar("R")

# A bundle holds this many times the root of all documents, or else the second number.
BUNDLE_ROOTS = 16
SMALLEST_BUNDLE = 4096


class Bundle(NamedTuple):
    """Some thousands of documents. Each saved list has an item for each part of one task."""

    documents: Saved[Documents]
    topics: list[Saved[list[Counted]]]
    notes: list[Saved[list[Any]]]

    def counted(self) -> Counted:
        return Counted.joined([own for saved in self.topics for own in saved.load()])

    def noted(self) -> list[Any]:
        return [own for saved in self.notes for own in saved.load()]


class Presence(NamedTuple):
    """What some documents have of a field."""

    has_values: bool = False
    has_lists: bool = False
    has_words: bool = False  # Whether a document has both a value and a known word.

    def __or__(self, other: "Presence") -> "Presence":
        return Presence._make(map(any, zip(self, other, strict=True)))


class _Piece(NamedTuple):
    """What one task of the collection has found."""

    n_documents: int
    names: list[str]  # The fields of its first documents.
    documents: Saved[list[Documents]]
    topics: Saved[list[Counted]]
    notes: Saved[list[Any]]


class _Summary(NamedTuple):
    """A bundle, and what it has of each field."""

    bundle: Bundle
    presences: dict[str, Presence]
    tallies: dict[str, dict[str, int]]
    orders: list[tuple[str, tuple[str, ...]]]


class Survey:
    """The topics of all documents, with the fields that some questions need."""

    def __init__(
        self,
        collection: Collection,
        questions: Sequence[Question],
        spool: Spool,
        *,
        given: GivenFields | None = None,
        note: Callable[[Part, Counted], Any] = lambda *_: None,
    ) -> None:
        """`note` may work out more about each part. A bundle then has its results."""
        self.model = collection.model
        self.authors = author_modality(self.model)  # They are the documents' usual sources.
        self.spool = spool
        self.runner = collection.runner
        self._collection = collection
        needed = _keys([name for own in questions for name in own.needed])
        clusters = [own.cluster or self.authors for own in questions if own.cluster != NO_CLUSTER]
        reader = FieldReader(needed, _keys(clusters), given or GivenFields())
        read = partial(_piece, reader, TopicCounter(self.model), note, spool)
        self._names: list[str] = []
        pieces = []
        for piece in collection.map(read, "Counting the topics"):
            self._names = self._names or piece.names
            pieces.append(piece._replace(names=[]))
        self._sizes = np.array([piece.n_documents for piece in pieces])
        self.n_documents = int(self._sizes.sum())
        reader.given.check(self.n_documents)
        listed = _keys([name for own in questions for name in (own.by, *own.controls)])
        self._sum_up([pieces[run] for run in self._runs()], listed)

    def map(self, function: Callable[[Bundle], R]) -> Iterator[R]:
        return self.runner.map(function, self.bundles)

    def recounted(self, count: Callable[[Part], Counted]) -> list[Bundle]:
        """The same bundles with other topics. The collection must be repeatable."""
        save = self.spool.save
        label = "Counting a rerun's topics"
        topics = list(self._collection.map(lambda parts: save(list(map(count, parts))), label))
        pairs = zip(self.bundles, self._runs(), strict=True)
        return [bundle._replace(topics=topics[run]) for bundle, run in pairs]

    def has(self, name: str) -> bool:
        """Whether any document has both this field and a known word."""
        return self._presences[column_key(name)].has_words

    def presence(self, name: str) -> Presence:
        """It refuses a field that no document has."""
        if not self.n_documents:
            raise InputError("The input is empty: there are no documents.")
        presence = self._presences[column_key(name)]
        if not presence.has_values:
            known = ", ".join(map(repr, self._names)) or "none"
            raise InputError(f"No document has the field {name!r}. They have: {known:.300}.")
        return presence

    def field(self, name: str) -> Field:
        """A field that a question compares or holds equal."""
        key = column_key(name)
        orders = [order for own, order in self._orders if own == key]
        return Field(name, self._tallies[key], orders, self.presence(name).has_lists)

    def _runs(self) -> list[slice]:
        """The tasks of the collection that make up each bundle."""
        if not self.n_documents:
            return []
        size = max(BUNDLE_ROOTS * isqrt(self.n_documents), SMALLEST_BUNDLE)
        return [run for run in runs_of(self._sizes, size) if self._sizes[run].any()]

    def _sum_up(self, runs: list[list[_Piece]], listed: list[str]) -> None:
        self.bundles: list[Bundle] = []
        self._presences = defaultdict[str, Presence](Presence)
        self._tallies = defaultdict[str, Counter[str]](Counter)
        self._orders: dict[tuple[str, tuple[str, ...]], None] = {}
        for summary in self.runner.map(partial(_bundled, listed, self.spool), runs):
            self.bundles.append(summary.bundle)
            self._orders |= dict.fromkeys(summary.orders)
            for key, presence in summary.presences.items():
                self._presences[key] |= presence
            for key, tally in summary.tallies.items():
                self._tallies[key].update(tally)


def _keys(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(column_key, names)))


def _piece(
    reader: FieldReader,
    counter: TopicCounter,
    note: Callable[[Part, Counted], Any],
    spool: Spool,
    parts: Iterator[Part],
) -> _Piece:
    names: list[str] = []
    documents = []
    topics = []
    notes = []
    for part in parts:
        names = names or reader.names_in(part)
        counted = part.kept("counted", Counted, partial(counter.count, part))
        documents.append(reader.read(part, counted.lengths))
        topics.append(counted)
        notes.append(note(part, counted))
    n_documents = sum(len(own.lengths) for own in documents)
    return _Piece(n_documents, names, *spool.save_each([documents, topics, notes]))


def _bundled(listed: list[str], spool: Spool, pieces: list[_Piece]) -> _Summary:
    """Only the `listed` fields have their values counted."""
    documents = Documents.joined(list(chain.from_iterable(own.documents.load() for own in pieces)))

    def presence(has_value: np.ndarray, has_lists: bool) -> Presence:
        return Presence(bool(has_value.any()), has_lists, bool(documents.lengths[has_value].any()))

    presences = {}
    for key, sources in documents.sources.items():
        presences[key] = presence(sources.keys != NO_SOURCE, bool(sources.has_more.any()))
    for key, column in documents.columns.items():
        presences[key] = presence(column.sizes > 0, bool((column.sizes > 1).any()))
    bundle = Bundle(
        documents=spool.save(documents),
        topics=[own.topics for own in pieces],
        notes=[own.notes for own in pieces],
    )
    tallies = {key: documents.columns[key].tally() for key in listed}
    return _Summary(bundle, presences, tallies, documents.orders)
