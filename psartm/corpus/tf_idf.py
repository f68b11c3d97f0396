"""Counts as tf-idf, each document of length 1."""

import numpy as np
from scipy import sparse

from psartm.corpus.batch import Batch
from psartm.kernels.elementary import logs


def idf_of(document_frequency: np.ndarray, n_documents: int) -> np.ndarray:
    """As if one more document held every word. A word that is in none counts nothing."""
    return (logs((1 + n_documents) / (1 + document_frequency)) + 1) * (document_frequency > 0)


def tf_idf(batch: Batch, idf: np.ndarray) -> sparse.csr_array:
    """(D, the batch's rows) float32. idf: of those rows."""
    values = batch.counts * idf[batch.words]
    lengths = np.sqrt(np.bincount(batch.owners, values * values, batch.n_documents))
    shares = values / np.maximum(lengths, 1e-300)[batch.owners]
    return batch._replace(counts=shares.astype(np.float32)).matrix()
