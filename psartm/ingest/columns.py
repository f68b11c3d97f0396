"""Many documents as columns, so that they can be counted without a Python object for each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.document import SNIPPET_LENGTH, SNIPPET_SLACK, Bags, Document, snippet_of
from psartm.kernels.spelling import UNSETTLED, shortened, spellings_of
from psartm.kernels.strings import Strings
from psartm.storage.card_arrays import CardArrays, Metadata
from psartm.util.text import settled_characters

NO_COPIES = np.empty(0, np.int64)


class Columns(NamedTuple):
    """D documents."""

    texts: Strings  # A document without a text has an empty one.
    bags: dict[str, Bags]
    cards: CardArrays  # The positions count from 0. Only a document without a text has a snippet.
    unnamed: np.ndarray  # The documents that have no id. In `cards`, theirs is empty.
    copies: np.ndarray = NO_COPIES  # The documents that repeat an earlier one.

    @classmethod
    def of(cls, documents: Sequence[Document], bags: dict[str, Bags]) -> Self:
        texts = Strings.of([own.text or "" for own in documents])
        shown = Strings.blank(len(documents))
        if any(own.snippet for own in documents):
            shown = snippets_of(Strings.of(["" if own.text else own.snippet for own in documents]))
        cards = CardArrays(
            positions=np.arange(len(documents)),
            ids=Strings.of([own.id or "" for own in documents]),
            metadata=Metadata.of([own.metadata for own in documents]),
            dates=Strings.of([own.date for own in documents]),
            snippets=shown,
        )
        unnamed = np.flatnonzero([own.id is None for own in documents])
        return cls(texts, bags, cards, unnamed, np.flatnonzero([own.is_copy for own in documents]))

    @classmethod
    def of_texts(cls, texts: Strings) -> Self:
        n_documents = len(texts)
        empty = Strings.blank(n_documents)
        no_cells = np.zeros(n_documents + 1, np.int64)
        cards = CardArrays(
            positions=np.arange(n_documents),
            ids=empty,
            metadata=Metadata([], no_cells, np.empty(0, np.int32), Strings.blank(0)),
            dates=empty,
            snippets=empty,
        )
        return cls(texts, {}, cards, np.arange(n_documents))

    @property
    def n_texts(self) -> int:
        return int(np.count_nonzero(~self.texts.are_blank()))

    def cards_showing(self, texts: Strings) -> CardArrays:
        """The cards with the snippets of these texts, which have become of the documents' own."""
        given = self.cards.snippets
        having = np.flatnonzero(np.diff(given.starts) > 1)
        return replace(self.cards, snippets=snippets_of(texts).replaced(having, given.take(having)))


def snippets_of(texts: Strings) -> Strings:
    """The same as `snippet_of` gives for each text."""
    spellings = spellings_of(texts, settled_characters())
    snippets = shortened(texts, spellings, SNIPPET_LENGTH - SNIPPET_SLACK, SNIPPET_LENGTH)
    others = np.flatnonzero(spellings == UNSETTLED)
    return snippets.replaced(others, Strings.of(map(snippet_of, texts.take(others))))
