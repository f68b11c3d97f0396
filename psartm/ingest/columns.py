"""Many documents as columns, so that they can be counted without a Python object for each."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.document import SNIPPET_LENGTH, SNIPPET_SLACK, Bags, Document, snippet_of
from psartm.kernels.spelling import UNSETTLED, shortened, spellings_of
from psartm.kernels.strings import Strings
from psartm.storage.label_arrays import LabelArrays, Metadata
from psartm.util.text import settled_characters


class Columns(NamedTuple):
    """D documents."""

    texts: Strings  # A document without a text has an empty one.
    bags: dict[str, Bags]
    labels: LabelArrays  # The positions count from 0.
    unnamed: np.ndarray  # The documents that have no id. In `labels`, theirs is empty.

    @classmethod
    def of(cls, documents: Sequence[Document], bags: dict[str, Bags]) -> Self:
        texts = Strings.of([own.text or "" for own in documents])
        shown = texts
        if any(own.snippet for own in documents):
            shown = Strings.of([own.text or own.snippet for own in documents])
        labels = LabelArrays(
            positions=np.arange(len(documents)),
            ids=Strings.of([own.id or "" for own in documents]),
            metadata=Metadata.of([own.metadata for own in documents]),
            dates=Strings.of([own.date for own in documents]),
            snippets=snippets_of(shown),
        )
        return cls(texts, bags, labels, np.flatnonzero([own.id is None for own in documents]))

    @classmethod
    def of_texts(cls, texts: Strings) -> Self:
        n_documents = len(texts)
        empty = Strings.blank(n_documents)
        no_cells = np.zeros(n_documents + 1, np.int64)
        labels = LabelArrays(
            positions=np.arange(n_documents),
            ids=empty,
            metadata=Metadata([], no_cells, np.empty(0, np.int32), Strings.blank(0)),
            dates=empty,
            snippets=snippets_of(texts),
        )
        return cls(texts, {}, labels, np.arange(n_documents))


def snippets_of(texts: Strings) -> Strings:
    """The same as `snippet_of` gives for each text."""
    spellings = spellings_of(texts, settled_characters())
    snippets = shortened(texts, spellings, SNIPPET_LENGTH - SNIPPET_SLACK, SNIPPET_LENGTH)
    others = np.flatnonzero(spellings == UNSETTLED)
    return snippets.replaced(others, Strings.of(map(snippet_of, texts.take(others))))
