"""Writing and reading the search index. docs/formats.md describes its layout.

An index may be passed on with its run folder. So it holds no text of the documents, and knows their
words and ids only by digests.
"""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from psartm.storage import hdf5
from psartm.storage.batch import Label
from psartm.storage.postings import Postings, PostingsWriter, Weighing
from psartm.util.errors import DamageError, InputError

FORMAT = hdf5.FileFormat("search index", version=2, made_by="`psartm search`")

TOPICS, KEYWORDS = 16, 32  # A document keeps this many of its topics, and of its words.
_OF_DOCUMENTS = "keywords", "topics", "weights", "places", "ids"


class Shown(NamedTuple):
    """What a list of results says of a document."""

    id: str
    date: str
    snippet: str


class Quotes(Protocol):
    """Knows what is shown of each document. The index keeps only a few numbers, its *place*."""

    def places(self) -> np.ndarray:
        """A row for each position. No row is all zeros."""

    def shown(self, position: int, place: Sequence[int]) -> Shown: ...


class IndexWriter:
    """Writes an index, some documents at a time. It numbers the words and authors as they come."""

    def __init__(self, file: hdf5.Writer, scratch: Path, key: str) -> None:
        self._file = file
        self.words: defaultdict[str, int] = defaultdict()
        self.words.default_factory = self.words.__len__
        self.authors: defaultdict[str, int] = defaultdict(count().__next__)
        self._lists = {n: PostingsWriter(scratch / n) for n in ("words", "topics", "authors")}
        file.set_attribute("key", key)

    def add(
        self,
        labels: Sequence[Label],
        *,
        words: sparse.csr_array,
        keywords: sparse.csr_array,
        topics: sparse.csr_array,
        authors: sparse.csr_array,
    ) -> None:
        """Each matrix has a row for each label, with at most KEYWORDS keywords or TOPICS topics."""
        for name, rows in ("words", words), ("topics", topics), ("authors", authors):
            self._lists[name].add(rows)
        for name, values in [
            ("keywords", _in_rows(keywords, keywords.indices.astype(np.int32), KEYWORDS, -1)),
            ("topics", _in_rows(topics, topics.indices.astype(np.uint16), TOPICS, 0)),
            ("weights", _in_rows(topics, topics.data.astype(np.float16), TOPICS, 0)),
            ("positions", np.array([label.position for label in labels])),
            ("ids", np.array([_hashed(label.id) for label in labels], np.uint32)),
        ]:
            self._file.append(f"documents/{name}", values)

    def finish(self, weigh_words: Weighing, quotes: Quotes) -> None:
        self._file.append("documents/places", quotes.places())
        self._lists["words"].write(self._file, "words", weigh_words)
        self._lists["topics"].write(self._file, "topics")
        self._lists["authors"].write(self._file, "authors")
        self._file.append("words/digests", np.fromiter(map(_digest, self.words), np.uint64))
        self._file.json("authors/names", list(self.authors))


class Index:
    """An open index. A document's number is its place in the file. Use it within `reading`."""

    def __init__(self, path: Path, quotes: Quotes) -> None:
        self.path = path
        self._quotes = quotes
        self._file = FORMAT.open(path)
        with hdf5.damage_reported(path):
            self.key: str = self._file.attrs["key"].decode()
            # Each document's position in the input.
            self.positions: np.ndarray = self._file["documents/positions"][:]
            self.words = Postings(self._file["words"], len(self.positions))
            self.topics = Postings(self._file["topics"], len(self.positions))
            digests = self._file["words/digests"][:]
            if not digests.all():
                raise ValueError("some of its words are missing")
            self._word_numbers: dict[int, int] = dict(zip(digests.tolist(), count()))
            self._documents = {name: self._file["documents"][name] for name in _OF_DOCUMENTS}

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report any damage that shows only when a query reads that part of the file."""
        try:
            with hdf5.damage_reported(self.path):
                yield
        except DamageError as error:
            if error.args[0] != self.path:  # It is a corpus that is damaged.
                raise
            raise InputError(f"{error} Remove it, and the next search builds it again.") from error

    @cached_property
    def authors(self) -> tuple[list[str], sparse.csr_array]:
        """The authors' names, and which documents each has written, (authors, D)."""
        names = hdf5.from_json(self._file["authors/names"][:])
        return names, Postings(self._file["authors"], len(self.positions)).matrix()

    def number_of(self, word: str) -> int | None:
        """The number of the word's list, if any document has the word."""
        return self._word_numbers.get(_digest(word))

    def keywords(self, document: int) -> np.ndarray:
        """The numbers of the document's most telling words."""
        words = self._documents["keywords"][document]
        return words[words >= 0]

    def topics_of(self, document: int) -> tuple[np.ndarray, np.ndarray]:
        """The document's main topics and their weights. An unused place has the weight 0."""
        return self._documents["topics"][document], self._documents["weights"][document]

    def shown(self, document: int) -> Shown:
        position = int(self.positions[document])
        place = self._documents["places"][position].tolist()
        if not any(place):
            raise ValueError("the place of a document is missing")
        return self._quotes.shown(position, place)

    def having_id(self, name: str) -> list[int]:
        """The documents that have this id, in the order of the input."""
        alike = np.flatnonzero(self._documents["ids"][:] == _hashed(name))
        alike = alike[np.argsort(self.positions[alike])]
        return [document for document in alike.tolist() if self.shown(document).id == name]


def _in_rows(matrix: sparse.csr_array, values: np.ndarray, width: int, unused: int) -> np.ndarray:
    """(D, width): a value for each of the matrix's entries, at the start of the entry's row."""
    rows = np.full((matrix.shape[0], width), unused, values.dtype)
    rows[np.arange(width) < np.diff(matrix.indptr)[:, None]] = values
    return rows


def _digest(word: str) -> int:
    digest = hashlib.blake2b(word.encode(errors="surrogatepass"), digest_size=8)
    return int.from_bytes(digest.digest())


def _hashed(name: str) -> int:
    return zlib.crc32(name.encode(errors="surrogatepass"))
