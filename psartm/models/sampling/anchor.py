"""Keeping each author near the topics of her documents.

Among co-authors, the data say little about who wrote what. With a small alpha the posterior then
gives a topic to one of them alone. An author with many papers on one theme can thus lose all of it
to co-authors who have one paper each, and keep only the general words.

So the sampled counts s are compared with e, the counts that equal shares of each document give:

    trust = sum_k e_k min(e_k, s_k) / sum_k e_k ^ 2,     n_ak = trust * s_k + (1 - trust) * e_k

The trust is near 1 if the author has kept the main topics of her documents.
"""

import numpy as np
from scipy import sparse

from psartm.kernels.sampling.estimates import mixed, overlaps
from psartm.tables.table import Packed

# Equal shares are pushed as whole numbers of grains. An author with many documents needs no fine
# ones, and her sums might not fit in 32 bits.
GRAINS = 16
MANY_DOCUMENTS = 256
SWEEPS = 5  # Equal shares change slowly, so they are counted only once in so many sweeps.


def counts_shares(pass_number: int) -> bool:
    return pass_number % SWEEPS == 1


def grains_of(documents: np.ndarray) -> np.ndarray:
    """The grains of a token, for authors with these numbers of documents."""
    return np.where(documents < MANY_DOCUMENTS, GRAINS, 1)


def equal_shares(authors: sparse.csr_array, counts: Packed, grains: np.ndarray) -> Packed:
    """e (A, T) in whole grains, from the documents' authors (D, A) and from n_dk (D, T)."""
    shares = sparse.diags_array(1 / np.maximum(np.diff(authors.indptr), 1)) @ counts.matrix()
    shares = (authors.T.tocsr() > 0) @ shares
    shares.data = np.rint(shares.data * grains.repeat(np.diff(shares.indptr)))
    return Packed.of(shares.astype(np.int32))


def anchored(sampled: Packed, equal: Packed, grains: np.ndarray) -> Packed:
    """The counts n_ak, as float32. A row that is empty in `equal` stays as it is."""
    trust = np.empty(len(sampled))
    units = 1 / grains
    overlaps(sampled.arrays, equal.arrays, units, np.zeros(sampled.width), trust)
    arrays = mixed(sampled.arrays, trust, equal.arrays, (1 - trust) * units, 0.0)
    return Packed(*arrays, sampled.width)
