"""Where a search finds the id, the date and the words of a document. A kept index holds none."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.analysis.ids import AS_GIVEN, marked_ids
from psartm.analysis.parts import Lens, OpenCorpus, Part, StoredPart
from psartm.analysis.search.terms import Keyed
from psartm.kernels.strings import Strings
from psartm.storage.cards import Quotes
from psartm.storage.corpus_file import Corpus
from psartm.storage.index_file import PLACE_NUMBERS, IndexFile, word_keys
from psartm.storage.kept import Kept
from psartm.storage.model import Model
from psartm.util.errors import InputError
from psartm.util.iterables import starts_of

MOST_OPEN = 32  # A run may have had hundreds of updates, and each corpus has a vocabulary.
MOST_QUOTED = 128  # The ids, dates and snippets of so many batches stay in memory.
WORD = np.dtype([("key", "<u8"), ("count", "<f4")])

Stamp = tuple[int, int]
# It gets the parts of a task and their words, and gives their places and any copies.
Placer = Callable[[Sequence[Part], Keyed], tuple[np.ndarray, bytes]]


class Shown(NamedTuple):
    """What a list of results says of a document."""

    id: str
    date: str
    snippet: str


class Index(IndexFile, ABC):
    """An index, with the way from its documents' places back to the documents."""

    @abstractmethod
    def shown(self, document: int) -> Shown: ...

    @abstractmethod
    def words_of(self, document: int) -> np.ndarray:
        """The document's tokens of the main modality, as an array of WORD."""

    def having_id(self, name: str) -> list[int]:
        """The documents that have this id, in the order of the input."""
        return [own for own in self.perhaps_named(name) if self.shown(own).id == name]


class CorpusIndex(Index):
    """It reads corpus files. A place is a file, a batch, a row there, and the id's mark."""

    def __init__(
        self, path: Path, model: Model, corpora: Sequence[Path], stamps: Sequence[Stamp]
    ) -> None:
        super().__init__(path)
        self._lens = Lens(model)
        self._source = lru_cache(MOST_OPEN)(partial(_opened, model, corpora, stamps))
        self._quotes = lru_cache(MOST_QUOTED)(partial(_quotes_in, self._source))

    @staticmethod
    def place(
        marks: np.ndarray | None, parts: Sequence[Part], _words: Keyed
    ) -> tuple[np.ndarray, bytes]:
        """`marks` are those of `Corpora`."""
        places = []
        for part in parts:
            assert part.origin
            mark = AS_GIVEN if marks is None else marks[part.positions]
            places.append(np.column_stack(np.broadcast_arrays(*part.origin, mark)))
        return np.concatenate(places), b""

    def shown(self, document: int) -> Shown:
        file, batch, row, mark = self.places.row(document).tolist()
        name, date, snippet = (column[row] for column in self._quotes(file, batch))
        [name] = marked_ids([name], self.positions[[document]], np.array([mark]))
        return Shown(name, date, snippet or self._part(file, batch).snippet(row))

    def words_of(self, document: int) -> np.ndarray:
        file, batch, row, _ = self.places.row(document).tolist()
        counts, names = self._part(file, batch).tokens(self._lens.model.main_modality)
        own = slice(counts.indptr[row], counts.indptr[row + 1])
        words = Strings.of(map(names.__getitem__, counts.indices[own]))
        return _words(word_keys(words), counts.data[own])

    def _part(self, file: int, batch: int) -> Part:
        kept = Kept(None, 0, self._lens.model.n_topics)
        source = self._source(file)
        return StoredPart(self._lens, source, batch, kept, 0, place=np.asarray, marks=None)


class CopyingIndex(Index):
    """It holds a copy of each document, and so is never kept.

    A copy is the JSON of what is shown, followed by the words. A place has the sizes of the two.
    """

    @staticmethod
    def place(parts: Sequence[Part], words: Keyed) -> tuple[np.ndarray, bytes]:
        shown = (_shown_in(part, row) for part in parts for row in range(len(part)))
        entries = _words(words.keys[words.columns], words.weights)
        copies = []
        for own, (start, stop) in zip(shown, pairwise(words.indptr.tolist()), strict=True):
            copies += [json.dumps(own).encode(), entries[start:stop].tobytes()]
        places = np.zeros((len(copies) // 2, PLACE_NUMBERS), np.int64)
        places[:, :2] = np.reshape(list(map(len, copies)), (-1, 2))
        return places, b"".join(copies)

    def shown(self, document: int) -> Shown:
        return Shown._make(json.loads(self._copy(2 * document)))

    def words_of(self, document: int) -> np.ndarray:
        return np.frombuffer(self._copy(2 * document + 1), WORD)

    def _copy(self, half: int) -> bytes:
        return self.copies.between(*self._starts[half : half + 2].tolist()).tobytes()

    @cached_property
    def _starts(self) -> np.ndarray:
        return starts_of(self.places.all()[:, :2].ravel())


def stamp_of(path: Path) -> Stamp:
    """A corpus's fingerprint leaves out the cards, so its size and time stand for it."""
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


def _shown_in(part: Part, row: int) -> Shown:
    return Shown(part.ids[row], part.cards.dates[row], part.snippet(row))


def _words(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    words = np.empty(len(keys), WORD)
    words["key"] = keys
    words["count"] = counts
    return words


def _quotes_in(source: Callable[[int], OpenCorpus], file: int, batch: int) -> Quotes:
    return source(file).corpus.columns(batch).quotes()


def _opened(model: Model, paths: Sequence[Path], stamps: Sequence[Stamp], file: int) -> OpenCorpus:
    path = paths[file]
    if not path.exists() or stamp_of(path) != stamps[file]:
        raise InputError(f"{path} is gone or has changed since the first search.")
    return OpenCorpus(Corpus(path), model)
