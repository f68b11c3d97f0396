"""Measuring how much the vectors of documents say about their words."""

import math

import numpy as np
from scipy import sparse

from psartm.kernels.elementary import logs
from psartm.kernels.nearest import nearest_rows
from psartm.kernels.products import sparse_matmul

NEIGHBOURS = 8
STRANGERS = 8  # A document's neighbours are compared with those of so many other documents.
STANDARD_ERRORS = 4  # A lead of less may be chance.
FULL_LEAD = 0.9  # The vectors of a good model of sentences have more, on short texts and long ones.


def weight_of(points: np.ndarray, words: sparse.csr_array) -> float:
    """What the vectors should weigh, from 0 to 1.

    points: (D, F), unit vectors of documents in random order.  words: (D, W), their counts.

    A document wins if it shares more words with its own neighbours than with those of a stranger.
    The lead is the share of wins less that of losses: about the share of the documents whose vector
    means something. The others do harm, so the weight falls faster than the lead.
    """
    distinct = _distinct(words)
    if len(distinct) <= STANDARD_ERRORS**2:
        return 0
    outcomes = _outcomes(points[distinct], _tf_idf(words[distinct]))
    scores = outcomes.sum(axis=0)
    if scores.sum() <= STANDARD_ERRORS * math.sqrt((scores * scores).sum()):
        return 0
    lead = int(scores.sum()) / np.count_nonzero(outcomes)
    share = min(lead / FULL_LEAD, 1)
    return float(share * share)


def _distinct(words: sparse.csr_array) -> np.ndarray:
    """The documents that have words, without copies. Copies share theirs under any vectors."""
    firsts: dict[bytes, int] = {}
    entries = np.column_stack([words.indices, words.data])
    for document, own in enumerate(np.split(entries, words.indptr[1:-1])):
        if len(own):
            firsts.setdefault(own.tobytes(), document)
    return np.fromiter(firsts.values(), int)


def _tf_idf(words: sparse.csr_array) -> sparse.csr_array:
    """Rows of length 1."""
    n_documents = words.shape[0]
    owners = np.repeat(np.arange(n_documents), np.diff(words.indptr))
    idf = logs((n_documents + 1) / np.bincount(words.indices)[words.indices])
    values = np.sqrt(words.data) * idf
    values /= np.sqrt(np.bincount(owners, values * values))[owners]
    return sparse.csr_array((values, words.indices, words.indptr), words.shape)


def _outcomes(points: np.ndarray, words: sparse.csr_array) -> np.ndarray:
    """(STRANGERS, D): 1 for a win, -1 for a loss, and 0 for a tie."""
    documents = np.arange(len(points))
    neighbours, _ = nearest_rows(points, min(NEIGHBOURS, len(points) // 8))
    owners = documents.repeat(neighbours.shape[1])
    links = sparse.csr_array(
        (np.ones(len(owners)), (owners, neighbours.ravel())), (len(points), len(points))
    )
    around = sparse_matmul(links, words).sorted_indices()

    def shared_with(hosts: np.ndarray) -> np.ndarray:
        products = words.multiply(around[hosts]).tocoo()
        return np.bincount(products.row, products.data, len(points))

    own = shared_with(documents)
    outcomes = []
    for shift in range(1, STRANGERS + 1):
        strangers = np.roll(documents, shift)
        # A document that is among the stranger's neighbours would be compared with itself.
        is_fair = (neighbours[strangers] != documents[:, None]).all(axis=1)
        outcomes.append(np.where(is_fair, np.sign(own - shared_with(strangers)), 0))
    return np.array(outcomes, int)
