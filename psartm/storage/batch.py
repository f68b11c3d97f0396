"""A batch: the token counts of some documents, which a worker processes in one step."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.kernels.entries import tidied


class Card(NamedTuple):
    """What is known about a document besides its tokens."""

    position: int  # The document's position in the input, from 0.
    id: str
    metadata: Mapping[str, object]
    date: str = ""  # It has the form 2024, 2024-03 or 2024-03-05.
    snippet: str = ""  # The start of the document's text.


class Batch(NamedTuple):
    """The counts of D documents, as a CSR matrix whose columns are the batch's own R tokens.

    An entry is one nonzero count, and there are N of them. A row is a token's number in the
    vocabulary, and so also its row in phi.
    """

    indptr: np.ndarray  # (D + 1,) int64: document d holds the entries indptr[d] : indptr[d + 1].
    words: np.ndarray  # (N,) int32: each entry's index into `rows`, sorted within a document.
    counts: np.ndarray  # (N,) float32: each entry's count.
    rows: np.ndarray  # (R,) int32: the vocabulary rows that occur in the batch, sorted.

    @classmethod
    def from_entries(cls, indptr: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> Self:
        """Make a batch from each entry's vocabulary row and count. Negative rows are left out.

        The same counts always give the same arrays, in whatever order the entries come.
        """
        return cls(*tidied(indptr, rows, counts))

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array) -> Self:
        return cls.from_entries(matrix.indptr, matrix.indices, matrix.data)

    @property
    def n_documents(self) -> int:
        return len(self.indptr) - 1

    @property
    def owners(self) -> np.ndarray:
        """For each entry, the number of its document."""
        return np.repeat(np.arange(self.n_documents), np.diff(self.indptr))

    def check(self, n_rows: int) -> None:
        """Raise ValueError if the arrays are not a valid batch, because kernels check no bounds.

        This also finds a part of a file that never reached the disk, and so reads as zeros.
        """
        indptr, words, counts, rows = self
        if (
            [array.dtype for array in self] != [np.int64, np.int32, np.float32, np.int32]
            or not (indptr[0] == 0 and indptr[-1] == len(words) == len(counts))
            or (np.diff(indptr) < 0).any()
            or (np.diff(rows, prepend=-1, append=n_rows) <= 0).any()
            or (len(words) and (words.view(np.uint32).max() >= len(rows) or not counts.min() > 0))
            or np.count_nonzero(words[1:] <= words[:-1]) >= self.n_documents
        ):
            raise ValueError("its arrays do not fit together")

    def widened(self, rows: np.ndarray) -> Self:
        """A copy that also lists the given vocabulary rows. The new rows have no entries."""
        wider = np.union1d(self.rows, rows).astype(np.int32)
        places = np.searchsorted(wider, self.rows).astype(np.int32)
        return self._replace(words=places[self.words], rows=wider)

    def only(self, kept: np.ndarray) -> Self:
        """A copy with only the rows for which `kept` (R,) is True."""
        entries = np.flatnonzero(kept.take(self.words) if kept.any() else ())
        places = np.cumsum(kept, dtype=np.int32) - 1
        indptr = np.searchsorted(entries, self.indptr)
        words = places[self.words[entries]]
        return type(self)(indptr, words, counts=self.counts[entries], rows=self.rows[kept])

    def emptied(self, is_chosen: np.ndarray) -> Self:
        """A copy in which the chosen documents have no entries. It lists the same rows."""
        lengths = np.diff(self.indptr)
        entries = np.flatnonzero(np.repeat(~is_chosen, lengths))
        indptr = np.append(0, np.cumsum(np.where(is_chosen, 0, lengths)))
        return self._replace(indptr=indptr, words=self.words[entries], counts=self.counts[entries])

    def part(self, documents: slice, more_rows: Sequence[int] = ()) -> Self:
        """Some consecutive documents, with only their own rows and any of `more_rows`."""
        indptr = self.indptr[documents.start : documents.stop + 1]
        entries = slice(indptr[0], indptr[-1])
        own = type(self)(indptr - indptr[0], self.words[entries], self.counts[entries], self.rows)
        is_used = np.bincount(own.words, minlength=len(self.rows)) > 0
        return own.only(is_used | np.isin(self.rows, more_rows))

    def documents(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each document's vocabulary rows and counts."""
        rows = self.rows[self.words]
        for start, stop in pairwise(self.indptr):
            yield rows[start:stop], self.counts[start:stop]

    def matrix(self) -> sparse.csr_array:
        """The counts as a SciPy matrix of the shape (D, R)."""
        shape = self.n_documents, len(self.rows)
        return sparse.csr_array((self.counts, self.words, self.indptr), shape)
