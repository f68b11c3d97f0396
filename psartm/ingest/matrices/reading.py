"""The documents of a matrix, in ranges that any process can read by itself."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from psartm.ingest.chunks import CHUNK_DOCUMENTS, ENTRY_CHARACTERS, Group
from psartm.ingest.document import ArrayBag, Document
from psartm.ingest.matrices.annotated import Annotated, RowReader, Workplace
from psartm.ingest.matrices.choosing import Words, chosen_layer, chosen_words, refuse_fractions
from psartm.ingest.matrices.fields import Fields
from psartm.storage.portions import Portion
from psartm.storage.spool import Saved, Spool
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.runner import IN_TURN, Runner

GROUP_ENTRIES = 2**20  # A group of documents has about so many entries at most.
MOST_LINES = 2**31 - 1  # The rows and the columns are numbered in 32 bits. The entries are not.

# It describes a matrix. It gets a folder for anything that must last until the matrix is read.
Describe = Callable[[Path], Annotated]


@contextmanager
def faults_of(name: object) -> Iterator[None]:
    """Say which matrix a fault is in."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name}: {str(error).rstrip('.')}.") from error


@dataclass(frozen=True)
class _Common:
    """What all ranges of a matrix share."""

    name: str
    words: Saved[list[Words]]  # They are too many to be sent with each range.
    fields: Fields
    advice: str | None  # See `Choice`.


@lru_cache(2)
def _loaded(words: Saved[list[Words]]) -> list[Words]:
    return words.load()


@dataclass(frozen=True)
class MatrixRange(Sequence[Document]):
    """Consecutive documents of a matrix. They are read anew at each use."""

    common: _Common
    span: range
    read: Callable[[], sparse.csr_array]

    def __len__(self) -> int:
        return len(self.span)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __iter__(self) -> Iterator[Document]:
        with faults_of(self.common.name):
            documents = list(self.common.fields.documents(self.span))
            modalities = list(self._by_modality())
        for words, counts in modalities:
            for d, (first, end) in enumerate(pairwise(counts.indptr.tolist())):
                bag = ArrayBag(words.tokens, counts.indices[first:end], counts.data[first:end])
                documents[d] = documents[d]._replace(bags={**documents[d].bags, words.key: bag})
        return iter(documents)

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        with faults_of(self.common.name):
            for _, counts in self._by_modality():
                digest.update(counts.indptr.astype(np.int64).data)
                digest.update(counts.indices.astype(np.int32, copy=False).data)
                digest.update(counts.data.data)
        return digest.digest()

    def _by_modality(self) -> Iterator[tuple[Words, sparse.csr_array]]:
        counts = self.read()
        if self.common.advice:
            refuse_fractions(self.common.name, counts.data, self.common.advice)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        for words in _loaded(self.common.words):
            is_all = len(words.columns) == counts.shape[1]
            yield words, counts if is_all else counts[:, words.columns]


@dataclass(frozen=True)
class Matrix:
    """A matrix that is ready to be read."""

    common: _Common
    n_documents: int
    size: int  # The documents in a group.
    entries_each: int  # The mean number of entries in a document.
    reader: RowReader
    has_ids: bool
    digest: str = ""  # See `digested`.

    @classmethod
    def of(cls, matrix: Annotated, options: InputOptions, place: Workplace) -> Self:
        """A matrix that does not lie by rows is sorted now."""
        (counts, table), advice = chosen_layer(matrix, options)
        n_documents, n_words = counts.shape
        if max(counts.shape) > MOST_LINES:
            raise ValueError(f"a matrix has {MOST_LINES:,} rows and columns at most")
        if not n_words or table.names is None or len(table.names) != n_words:
            raise ValueError(f"the matrix has {n_words:,} columns, and needs a name for each")
        words = Spool(place.folder).save(chosen_words(matrix.name, table, options))
        fields = Fields.of(matrix.name, matrix.documents, n_documents, options)
        entries_each = counts.n_entries // max(n_documents, 1) + 1
        size = min(max(GROUP_ENTRIES // entries_each, 1), CHUNK_DOCUMENTS)
        return cls(
            common=_Common(matrix.name, words, fields, advice),
            n_documents=n_documents,
            size=size,
            entries_each=entries_each,
            reader=counts.by_rows(size, place),
            has_ids=matrix.documents.names is not None,
        )

    def ranges(self) -> Iterator[MatrixRange]:
        for first in range(0, self.n_documents, self.size):
            span = range(first, min(first + self.size, self.n_documents))
            yield MatrixRange(self.common, span, self.reader.part(span))

    def groups(self) -> Iterator[Group]:
        """None of their documents is read yet."""
        for rows in self.ranges():
            characters = ENTRY_CHARACTERS * self.entries_each * len(rows)
            yield Group(rows.span.start, rows, characters)

    @property
    def portion(self) -> Portion:
        return Portion(self.digest, self.n_documents, self.has_ids)

    def digested(self, runner: Runner) -> Self:
        """The same with a digest of the words and the counts, which compression does not change."""
        digest = hashlib.sha256()
        for words in _loaded(self.common.words):
            digest.update("\n".join([words.key, *words.tokens]).encode(errors="surrogatepass"))
        for own in runner.map(MatrixRange.digest, self.ranges(), "Checking", holds_gil=True):
            digest.update(own)
        return replace(self, digest=digest.hexdigest())


def documents_of(name: object, describe: Describe, options: InputOptions) -> Iterator[Document]:
    """All documents, read by this process."""
    with IN_TURN.scratch() as folder:
        with faults_of(name):
            matrix = Matrix.of(describe(folder), options, Workplace(IN_TURN, folder))
        for rows in matrix.ranges():
            yield from rows
