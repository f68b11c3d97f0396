"""Writing and reading the search index. docs/formats.md describes its layout."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.storage import hdf5
from psartm.storage.batch import Label
from psartm.storage.postings import Postings, PostingsWriter, Weighing
from psartm.util.errors import DamageError, InputError

FORMAT = hdf5.FileFormat("search index", version=1, made_by="`psartm search`")

TOPICS, KEYWORDS = 16, 32  # A document keeps this many of its topics, and of its words.
# Unused places have the weight 0, or the keyword -1.
DOCUMENT = np.dtype(
    [
        ("topics", "<u2", TOPICS),
        ("weights", "<f2", TOPICS),
        ("keywords", "<i4", KEYWORDS),
        ("shown", "<i8", 2),  # Where the document's `Shown` starts and ends.
    ]
)


class Shown(NamedTuple):
    """What a list of results says of a document."""

    id: str
    date: str
    snippet: str


class IndexWriter:
    """Writes an index, some documents at a time. It numbers the words and authors as they come."""

    def __init__(self, file: hdf5.Writer, scratch: Path, key: str) -> None:
        self._file, self._n_bytes = file, 0
        self.words: defaultdict[str, int] = defaultdict(count().__next__)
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
        """Each matrix has a row for each label. Those of keywords and topics must fit a record."""
        for name, rows in ("words", words), ("topics", topics), ("authors", authors):
            self._lists[name].add(rows)
        shown = [hdf5.to_json(Shown(own.id, own.date, own.snippet)) for own in labels]
        ends = self._n_bytes + np.cumsum([0, *map(len, shown)])
        records, self._n_bytes = np.zeros(len(labels), DOCUMENT), ends[-1]
        records["shown"], records["keywords"] = np.column_stack([ends[:-1], ends[1:]]), -1
        records["keywords"][_is_used(keywords, KEYWORDS)] = keywords.indices
        records["topics"][_is_used(topics, TOPICS)] = topics.indices
        records["weights"][_is_used(topics, TOPICS)] = topics.data
        self._file.append("documents/records", records)
        self._file.append("documents/shown", np.concatenate(shown))
        self._file.append("documents/positions", np.array([own.position for own in labels]))
        self._file.append("documents/ids", np.array([_hashed(own.id) for own in labels], np.uint32))

    def finish(self, weigh_words: Weighing) -> None:
        self._lists["words"].write(self._file, "words", weigh_words)
        self._lists["topics"].write(self._file, "topics")
        self._lists["authors"].write(self._file, "authors")
        self._file.json("words/names", list(self.words))
        self._file.json("authors/names", list(self.authors))


class Index:
    """An open index. A document's number is its place in the file. Use it within `reading`."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, FORMAT.open(path)
        with hdf5.damage_reported(path):
            self.key: str = self._file.attrs["key"].decode()
            # Each document's position in the input.
            self.positions: np.ndarray = self._file["documents/positions"][:]
            self.words = Postings(self._file["words"], len(self.positions))
            self.topics = Postings(self._file["topics"], len(self.positions))
            names = hdf5.from_json(self._file["words/names"][:])
            self.word_numbers: dict[str, int] = dict(zip(names, count()))
            self._records, self._shown = (self._file["documents"][n] for n in ("records", "shown"))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report any damage that shows only when a query reads that part of the file."""
        try:
            with hdf5.damage_reported(self.path):
                yield
        except DamageError as error:
            raise InputError(f"{error} Remove it, and the next search builds it again.") from error

    @cached_property
    def authors(self) -> tuple[list[str], sparse.csr_array]:
        """The authors' names, and which documents each has written, (authors, D)."""
        names = hdf5.from_json(self._file["authors/names"][:])
        return names, Postings(self._file["authors"], len(self.positions)).matrix()

    def record(self, document: int) -> np.ndarray:
        """The document's `DOCUMENT`."""
        return self._records[document : document + 1][0]

    def shown(self, document: int) -> Shown:
        start, end = self.record(document)["shown"]
        return Shown._make(hdf5.from_json(self._shown[start:end]))

    def having_id(self, name: str) -> list[int]:
        """The documents that have this id, in the order of the input."""
        alike = np.flatnonzero(self._file["documents/ids"][:] == _hashed(name))
        alike = alike[np.argsort(self.positions[alike])]
        return [document for document in alike.tolist() if self.shown(document).id == name]


def _is_used(rows: sparse.csr_array, width: int) -> np.ndarray:
    """(D, width): the places that the entries fill, if each row's entries are moved to the left."""
    return np.arange(width) < np.diff(rows.indptr)[:, None]


def _hashed(name: str) -> int:
    return zlib.crc32(name.encode(errors="surrogatepass"))
