"""Where a search finds the id, the date and the first words of a hit. The index holds none."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from psartm.analysis.corpora import LEFT_OUT, Corpora
from psartm.analysis.ids import AS_GIVEN, marked_ids
from psartm.analysis.parts import frequent_words
from psartm.storage.chunk import Chunk
from psartm.storage.corpus_file import Corpus
from psartm.storage.index_file import Shown
from psartm.storage.model import Model
from psartm.util.atomic import errors_naming
from psartm.util.errors import InputError

MOST_OPEN = 32  # A run may have had hundreds of updates, and each corpus has a vocabulary.

Stamp = tuple[int, int]


class CorpusQuotes:
    """Reads a run's own corpus files.

    A document's place is its file, its batch, its row there counted from 1, and its mark.
    """

    def __init__(self, corpora: Corpora) -> None:
        self._corpora = corpora
        # A corpus's fingerprint leaves out the labels, so its size and time stand for it.
        self.stamps = list(map(_stamp, corpora))
        self._corpus = lru_cache(MOST_OPEN)(partial(_opened, corpora.paths, self.stamps))

    def places(self) -> np.ndarray:
        places = np.zeros((len(self._corpora.positions), 3), np.int64)
        first = 0
        for number in range(len(self.stamps)):
            corpus = self._corpus(number)
            for batch in range(corpus.n_batches):
                own = first + corpus.columns(batch).positions
                places[own, :2] = number, batch
                places[own, 2] = 1 + np.arange(len(own))
            first += corpus.n_documents
        marks = self._corpora.marks
        marks = np.full(self._corpora.n_documents, AS_GIVEN) if marks is None else marks
        return np.column_stack([places[self._corpora.positions != LEFT_OUT], marks])

    def shown(self, position: int, place: Sequence[int]) -> Shown:
        number, batch, ordinal, mark = place
        row = ordinal - 1
        corpus = self._corpus(number)
        labels = corpus.columns(batch)
        [name] = marked_ids([labels.ids[row]], np.array([position]), np.array([mark]))
        snippet = labels.snippets[row] or frequent_words(corpus.batch(batch), row, corpus)
        return Shown(name, labels.dates[row], snippet)


class CopiedQuotes:
    """Copies what is shown of documents that are in no corpus, into a temporary file.

    A document's place is the span of its copy.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: list[np.ndarray] = []  # For each document: its position, and its span.
        self._copies = np.empty(0, np.uint8)

    def copying(self, chunks: Iterable[Chunk], model: Model) -> Iterator[Chunk]:
        """Pass the chunks on. After the last one, the file may be removed."""
        self._path.touch()
        size = 0
        for chunk in chunks:
            copies = [json.dumps(shown).encode() for shown in _shown_in(chunk, model)]
            with errors_naming(self._path), self._path.open("ab") as file:
                file.writelines(copies)
            bounds = size + np.cumsum([0, *map(len, copies)])
            positions = [label.position for label in chunk.labels]
            self._rows.append(np.column_stack([positions, bounds[:-1], bounds[1:]]))
            size = bounds[-1]
            yield chunk
        if size:
            self._copies = np.memmap(self._path, np.uint8, "r")

    def places(self) -> np.ndarray:
        rows = np.concatenate(self._rows)
        return rows[np.argsort(rows[:, 0]), 1:]

    def shown(self, position: int, place: Sequence[int]) -> Shown:
        start, stop = place
        return Shown._make(json.loads(self._copies[start:stop].tobytes()))


def _shown_in(chunk: Chunk, model: Model) -> Iterator[Shown]:
    batch = None
    for row, label in enumerate(chunk.labels):
        snippet = label.snippet
        if not snippet:
            batch = batch or chunk.batch(model.vocabulary.rows_of(chunk.tokens))
            snippet = frequent_words(batch, row, model)
        yield Shown(label.id, label.date, snippet)


def _stamp(path: Path) -> Stamp:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


def _opened(paths: Sequence[Path], stamps: Sequence[Stamp], number: int) -> Corpus:
    path = paths[number]
    if not path.exists() or _stamp(path) != stamps[number]:
        raise InputError(f"{path} is gone or has changed since the first search.")
    return Corpus(path)
