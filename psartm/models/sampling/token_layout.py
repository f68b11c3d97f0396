"""A batch laid out token by token. It is the same in every sweep, so a worker keeps it."""

import numpy as np
from scipy import sparse

from psartm.storage.batch import Batch
from psartm.util.errors import InputError
from psartm.util.iterables import starts_of

MOST_OWNERS = 2**15 - 1  # One document may have at most this many authors.


def check_whole(counts: np.ndarray) -> None:
    fractional = counts[counts != np.rint(counts)]
    if fractional.size:
        raise InputError(
            f"A sampler gives each token a topic, so it needs whole counts, not {fractional[0]:g}. "
            "Use plain counts, or model.family = artm, or lda with model.method = vb."
        )


def tags_of(batch: Batch, rows: range) -> tuple[sparse.csr_array, np.ndarray]:
    """The batch's counts (D, A) in those `rows` that it has, and their indices in the batch."""
    own = (rows.start <= batch.rows) & (batch.rows < rows.stop)
    return batch.only(own).matrix(), np.flatnonzero(own)


class TokenLayout:
    """The tokens in the order of their words, and the owners of each document.

    The owners are the batch's authors, and then each document that has no author.
    """

    def __init__(self, batch: Batch, n_words: int, authors: range) -> None:
        self.batch = batch
        words = batch.only(batch.rows < n_words) if (batch.rows >= n_words).any() else batch
        by_word = words.matrix().tocsc()
        check_whole(by_word.data)
        repeats = by_word.data.astype(np.int64)
        self.documents = np.repeat(by_word.indices.astype(np.uint32), repeats)
        self.starts = starts_of(repeats)[by_word.indptr]
        self.lengths = np.bincount(self.documents, minlength=batch.n_documents)

        tags, self.authors = tags_of(batch, authors)
        n_tags = np.diff(tags.indptr)
        if n_tags.max() > MOST_OWNERS:
            raise InputError(f"A document has {MOST_OWNERS:,} authors at most.")
        alone = np.flatnonzero(n_tags == 0)
        self.n_alone = len(alone)
        stand_ins = len(self.authors) + np.arange(len(alone))
        self.owners = np.insert(tags.indices, tags.indptr[alone], stand_ins).astype(np.uint32)
        self.owner_starts = starts_of(np.maximum(n_tags, 1))

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in vars(self).values() if isinstance(part, np.ndarray))
