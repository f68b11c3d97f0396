"""A sample of a corpus's labelled documents. Its size is bounded, and every label is in it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.models.labels.features import vectors_of
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.util.iterables import lengths_of
from psartm.util.keyed import keyed_order

# A document has a pair for each of its words and each of its labels. Once the sample has this many
# pairs, it takes only the documents of labels that have fewer than FEWEST_EXAMPLES.
MOST_PAIRS = 2**24
FEWEST_EXAMPLES = 20


class Examples(NamedTuple):
    """D documents, each with at least one word and one label."""

    vectors: sparse.csr_array  # (D, W) float32: tf-idf.
    truth: sparse.csr_array  # (D, L) bool

    def counts(self) -> sparse.csr_array:
        """(W, L): the vectors added up by label. A document's labels get equal parts of it."""
        vectors = self.vectors
        parts = lengths_of(self.truth.indptr).astype(np.float32)
        values = vectors.data / np.repeat(parts, lengths_of(vectors.indptr))
        divided = sparse.csr_array((values, vectors.indices, vectors.indptr), vectors.shape)
        return (self.truth.T.tocsr() @ divided).T.tocsr()


def examples_in(corpus: Corpus, labels: range, idf: np.ndarray, seed: int) -> Examples:
    """Sample the documents. `labels` are rows, and only the tokens with an idf above 0 count."""
    wanted = np.minimum(corpus.vocabulary.document_frequency[labels], FEWEST_EXAMPLES)
    room = MOST_PAIRS
    parts = list[Examples]()
    for index in keyed_order(corpus.n_batches, "examples", seed):
        batch = corpus.batch(index)
        words = batch.only(idf[batch.rows] > 0)
        truth = _truth_in(batch, labels)
        pairs = lengths_of(words.indptr) * lengths_of(truth.indptr)
        is_taken = (pairs > 0) & ((pairs.cumsum() <= room) | _is_among_first(truth, wanted))
        if is_taken.any() or not parts:
            parts.append(Examples(vectors_of(words, idf)[is_taken], truth[is_taken]))
            wanted = wanted - parts[-1].truth.sum(axis=0)
        room = room - pairs.sum()
        if room <= 0 and wanted.max() <= 0:
            break
    return Examples._make(sparse.vstack(own, "csr") for own in zip(*parts, strict=True))


def _truth_in(batch: Batch, labels: range) -> sparse.csr_array:
    own = batch.only((labels.start <= batch.rows) & (batch.rows < labels.stop))
    arrays = own.counts > 0, own.rows[own.words] - labels.start, own.indptr.astype(np.int32)
    return sparse.csr_array(arrays, (batch.n_documents, len(labels)))


def _is_among_first(truth: sparse.csr_array, wanted: np.ndarray) -> np.ndarray:
    """(D,): whether a document is one of the first wanted[c] of some label c."""
    by_label = truth.tocsc()
    limits = np.repeat(by_label.indptr[:-1] + wanted, lengths_of(by_label.indptr))
    first = by_label.indices[np.arange(by_label.nnz) < limits]
    return np.bincount(first, minlength=truth.shape[0]) > 0
