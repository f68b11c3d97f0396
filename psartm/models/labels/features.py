"""Documents as vectors of tf-idf."""

import numpy as np
from scipy import sparse

from psartm.kernels.classifying import Features
from psartm.kernels.elementary import logs
from psartm.storage.batch import Batch
from psartm.storage.vocabulary import Vocabulary


def idf_of(vocabulary: Vocabulary, n_documents: float) -> np.ndarray:
    """(W,): the smoothed inverse document frequency of each token. It is at least 1."""
    return 1 + logs(np.maximum((1 + n_documents) / (1 + vocabulary.document_frequency), 1))


def vectors_of(batch: Batch, idf: np.ndarray) -> sparse.csr_array:
    """(D, W): each document's damped counts times their idf, scaled to length 1."""
    rows = batch.rows[batch.words]
    owners = batch.owners
    values = np.where(batch.counts > 1, 1 + logs(batch.counts), batch.counts) * idf[rows]
    values /= np.sqrt(np.bincount(owners, values * values))[owners]
    arrays = values.astype(np.float32), rows, batch.indptr.astype(np.int32)
    return sparse.csr_array(arrays, (batch.n_documents, len(idf)))


def for_kernel(vectors: sparse.csr_array) -> Features:
    rows = vectors.indices.astype(np.int32, copy=False).view(np.uint32)
    return Features(vectors.indptr.astype(np.int64), rows, vectors.data)
