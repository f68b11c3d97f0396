"""Writing and reading the search index. docs/formats.md describes its layout.

An index may be passed on with its run folder. So it holds no text of the documents, and knows their
words and ids only by digests.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from psartm.kernels.strings import Strings
from psartm.storage import hdf5, postings
from psartm.storage.postings import Postings, Run
from psartm.storage.sections import Pieces, Section, saved_arrays, write_sections
from psartm.util.errors import DamageError, InputError
from psartm.util.iterables import starts_of
from psartm.util.runner import Runner

FORMAT = hdf5.FileFormat("search index", version=2, made_by="`psartm search`")

TOPICS = 16  # A document keeps this many of its topics.
PLACE_NUMBERS = 4
NO_TERM = 0  # No word or topic has this key.

SECTIONS: dict[str, np.dtype] = {
    "documents/positions": np.dtype("<i8"),
    "documents/lengths": np.dtype("<f4"),
    "documents/ids": np.dtype("<u4"),
    "documents/topics": np.dtype(("<u2", TOPICS)),
    "documents/weights": np.dtype(("<f2", TOPICS)),
    "documents/places": np.dtype(("<u4", PLACE_NUMBERS)),
    "documents/authors": np.dtype("<u4"),
    "authors": np.dtype("u1"),
    "copies": np.dtype("u1"),
}


class MainTopics(NamedTuple):
    """Both arrays are (D, TOPICS). An unused place has the weight 0."""

    topics: np.ndarray
    weights: np.ndarray


class Documents(NamedTuple):
    """What an index holds of D documents, besides the lists of their terms."""

    positions: np.ndarray
    ids: Sequence[str]
    lengths: np.ndarray  # (D,): the number of words.
    topics: MainTopics
    n_authors: np.ndarray  # (D,)
    authors: Strings  # Those of all documents, one after another.
    places: np.ndarray  # (D, PLACE_NUMBERS): they tell where to find a document again.
    copies: bytes  # Only a temporary index may have any, for documents that are in no corpus.

    def saved(self, folder: Path) -> Pieces:
        arrays: Mapping[str, np.ndarray] = {
            "documents/positions": self.positions,
            "documents/lengths": self.lengths,
            "documents/ids": _hashed(self.ids),
            "documents/topics": self.topics.topics,
            "documents/weights": self.topics.weights,
            "documents/places": self.places,
            "documents/authors": self.n_authors,
            "authors": self.authors.content,
            "copies": np.frombuffer(self.copies, np.uint8),
        }
        typed = {name: np.asarray(own, SECTIONS[name].base) for name, own in arrays.items()}
        return saved_arrays(folder, typed)


class Indexed(NamedTuple):
    """What one task has saved of its documents."""

    documents: Pieces
    lists: Run


def write_index(
    stream: BinaryIO, key: str, parts: Sequence[Indexed], scratch: Path, runner: Runner
) -> None:
    """`key` says of which model and documents the index is."""
    contents = [part.documents for part in parts]
    contents += postings.merged([part.lists for part in parts], scratch, runner)
    write_sections(stream, FORMAT, {"key": key}, SECTIONS | postings.SECTIONS, contents, runner)


class IndexFile:
    """An open index. A document's number is its place in the file. Use it within `reading`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        file = FORMAT.open(path)
        with hdf5.damage_reported(path):
            self.key: str = file.attrs["key"].decode()
            self._sections = {name: Section(file, name, row) for name, row in SECTIONS.items()}
            # Each document's position in the input, and its number of words.
            self.positions = self._sections["documents/positions"].all()
            self.lengths = self._sections["documents/lengths"].all()
            if len(self.lengths) != len(self.positions):
                raise ValueError("its documents do not fit together")
            self.lists = Postings(file, len(self.positions))
        self.places = self._sections["documents/places"]
        self.copies = self._sections["copies"]
        self.has_authors = len(self._sections["authors"]) > 0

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

    def topics_of(self, document: int) -> tuple[np.ndarray, np.ndarray]:
        """The document's main topics and their weights. An unused place has the weight 0."""
        topics = self._sections["documents/topics"].row(document)
        return topics, self._sections["documents/weights"].row(document)

    def authors_of(self, documents: np.ndarray) -> tuple[Strings, np.ndarray]:
        """The authors of all these documents, and for each the place of its document."""
        names, firsts = self._authors
        sizes = firsts[documents + 1] - firsts[documents]
        owners = np.arange(len(documents)).repeat(sizes)
        shifts = firsts[documents] - starts_of(sizes)[:-1]
        return names.take(np.arange(len(owners)) + shifts[owners]), owners

    def perhaps_named(self, name: str) -> list[int]:
        """The documents whose id has the same digest as this one, in the order of the input."""
        alike = np.flatnonzero(self._ids == _hashed([name]))
        return list(alike[np.argsort(self.positions[alike])].tolist())

    @cached_property
    def _ids(self) -> np.ndarray:
        return self._sections["documents/ids"].all()

    @cached_property
    def _authors(self) -> tuple[Strings, np.ndarray]:
        """The authors of all documents, and where those of each document begin."""
        names = Strings.of_content(self._sections["authors"].all().tobytes())
        return names, starts_of(self._sections["documents/authors"].all())


def word_keys(words: Strings) -> np.ndarray:
    """The lowest bit is set, so a key is never that of a topic, or NO_TERM."""
    return words.hashes().view(np.uint64) | np.uint64(1)


def topic_keys(n_topics: int) -> np.ndarray:
    """They lie evenly among the words' keys, so that the tasks that merge have equal work."""
    step = 2**63 // (n_topics + 1) * 2
    return np.arange(1, n_topics + 1, dtype=np.uint64) * np.uint64(step)


def _hashed(ids: Sequence[str]) -> np.ndarray:
    return Strings.of(ids).hashes().astype(np.uint32)
