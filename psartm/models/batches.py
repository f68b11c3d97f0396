"""The batches of a training: those of the corpus, and then those that are held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from psartm.models.passive import Split
from psartm.storage.batch import Batch, Card
from psartm.storage.corpus_file import Corpus, StoredBatch
from psartm.storage.edges import Edges
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.table import Table
from psartm.util.errors import ConfigError

CARD_BYTES = 300  # About what a document's card takes, if a step reads it.


@dataclass
class LoadedBatch:
    """A batch in a worker's memory, with all that a batch step may read."""

    number: int
    batch: Batch
    cards: Callable[[], Sequence[Card]]  # Few steps need them, so they are read on demand.
    edges: Edges | None = None
    is_test: bool = False
    state: Table | None = None
    prepared: Any = None  # What a step has worked out for all passes. It must have `nbytes`.
    split: Split | None = None  # It is set if the training has passive modalities.

    @property
    def rows(self) -> np.ndarray:
        return self.batch.rows

    @property
    def nbytes(self) -> int:
        parts = *self.batch, *(self.edges or ()), self.state, self.prepared, self.split
        cards = CARD_BYTES * self.batch.n_documents
        return cards + sum(part.nbytes for part in parts if part is not None)


class BatchSource:
    """Reads batches by number. The held-out batches follow those of the corpus."""

    def __init__(
        self,
        corpus: Corpus,
        held_out: Sequence[StoredBatch],
        with_edges: bool,
        more_rows: Sequence[int],
        n_rows: int,
        passive: Sequence[int],
    ) -> None:
        """Every batch gets the rows `more_rows`, even if no document of it holds them.

        Only the first `n_rows` rows of the vocabulary are used. `passive` lists modalities.
        """
        self._n_rows = n_rows
        self._passive = passive
        self._corpus = corpus
        self._with_edges = with_edges
        self._more_rows = np.array(more_rows, np.int32)
        self.test = held_out

    def batch(self, index: int) -> LoadedBatch:
        corpus = self._corpus
        if index >= corpus.n_batches:
            batch, cards, *_ = self.test[index - corpus.n_batches]
            return LoadedBatch(index, self._fitted(batch), lambda: cards, is_test=True)
        own = corpus.batch(index)
        batch = self._fitted(own)
        edges = corpus.edges(index) if self._with_edges else None
        if edges and batch is not own:
            edges = edges.renumbered(np.searchsorted(batch.rows, own.rows))
        loaded = LoadedBatch(index, batch, cache(partial(corpus.cards, index)), edges)
        if self._passive:
            modalities = corpus.vocabulary.modality_of_row.take(batch.rows)
            loaded.split = Split.of(batch, np.isin(modalities, self._passive))
        return loaded

    def _fitted(self, batch: Batch) -> Batch:
        if len(batch.rows) and batch.rows[-1] >= self._n_rows:
            batch = batch.only(batch.rows < self._n_rows)
        return batch.widened(self._more_rows) if len(self._more_rows) else batch


def read_held_out(path: Path, corpus: Corpus) -> list[StoredBatch]:
    from psartm.ingest.input import Input  # Only a user's file needs the readers.

    vocabulary = corpus.vocabulary
    batches = []
    # The scores of words read no vector, so no text is worth embedding at each start.
    source = Input([path]).for_model(corpus.reading, vocabulary).without_embedding()
    options = source.options.changed(encoding=None, date_field=None)  # No score reads a date.
    for chunk in replace(source, options=options).chunks():
        rows = vocabulary.rows_of(chunk.tokens)
        seen = np.where(vocabulary.frequency[rows] > 0, rows, UNKNOWN)
        batches.append(StoredBatch(chunk.batch(seen), chunk.cards))
    if not any((stored.batch.rows < vocabulary.n_input_rows).any() for stored in batches):
        raise ConfigError(f"train.held_out names {path}, which holds no word of the corpus.")
    return batches
