"""X as counts: a matrix (documents, words), or gensim's lists of (word number, count)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from psartm.estimators.frames import ids_in, index_of
from psartm.ingest.chunks import CHUNK_DOCUMENTS
from psartm.ingest.document import MAX_COUNT, ArrayBag, Document
from psartm.storage.batch import Batch
from psartm.storage.chunk import Chunk
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError

# Every number below the highest becomes a word, so one huge number would fill the memory.
MOST_WORDS = 10**8


class Counts(NamedTuple):
    """A matrix of counts, and what is known of its columns."""

    matrix: sparse.csr_array
    columns: list[str] | None  # The names of the columns, if X had any.
    has_width: bool = True  # It is False for lists of pairs, which have no fixed width.
    ids: Sequence[str | None] | None = None  # The names of the rows, if X had any.

    def chunks(self, modality: str, words: Sequence[str]) -> Iterator[Chunk]:
        for start in range(0, self.matrix.shape[0], CHUNK_DOCUMENTS):
            batch = Batch.from_matrix(self.matrix[start : start + CHUNK_DOCUMENTS])
            positions = range(start, start + batch.n_documents)
            labels = [Document(id=self._id(position)).card_at(position) for position in positions]
            yield Chunk(labels, [(modality, [words[row] for row in batch.rows])], batch.matrix())

    def documents(self, words: Sequence[str]) -> Iterator[Document]:
        for position, (start, stop) in enumerate(pairwise(self.matrix.indptr)):
            bag = ArrayBag(words, self.matrix.indices[start:stop], self.matrix.data[start:stop])
            yield Document({UNNAMED: bag}, self._id(position))

    def _id(self, position: int) -> str | None:
        return self.ids[position] if self.ids else None


def counts_of_matrix(data: Any) -> Counts:
    try:
        checked = check_array(data, accept_sparse="csr", ensure_non_negative=True, input_name="X")
    except ValueError as error:
        raise InputError(f"X is read as a matrix of counts (documents, words). {error}") from error
    matrix = sparse.csr_array(checked, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.data.max(initial=0) > MAX_COUNT:
        raise InputError(f"A count is at most {MAX_COUNT:g}, and X holds {matrix.data.max():g}.")
    columns = [str(name) for name in data.columns] if hasattr(data, "columns") else None
    if columns and len(set(columns)) < len(columns):
        raise InputError("Two columns of X have the same name.")
    return Counts(matrix.astype(np.float32), columns, ids=ids_in(index_of(data), "id"))


def counts_of_pairs(documents: Sequence[Any]) -> Counts:
    advice = "X is read as lists of (word number, count), as gensim has them"
    try:
        indptr = np.cumsum([0, *map(len, documents)])
        words, counts = np.array([pair for own in documents for pair in own], np.float64).T
    except (ValueError, TypeError) as error:
        raise InputError(f"{advice}, and holds something else.") from error
    if not ((words >= 0) & (words < MOST_WORDS) & (words == np.rint(words))).all():
        raise InputError(f"{advice}. A word number is whole, from 0 and below {MOST_WORDS:,}.")
    matrix = sparse.csr_array((counts, words.astype(np.int64), indptr))
    return counts_of_matrix(matrix)._replace(has_width=False)
