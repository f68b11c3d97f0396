"""Measuring how much the vectors of documents say about their words."""

import math

import numpy as np
from scipy import sparse

from psartm.kernels.clustering import unit_rows
from psartm.kernels.elementary import logs
from psartm.kernels.nearest import nearest_rows
from psartm.kernels.products import sparse_matmul

NEIGHBOURS = 8
STRANGERS = 8  # A document's neighbours are compared with those of so many other documents.
STANDARD_ERRORS = 4  # A lead of less may be chance.
# Vectors that reach half of their bar are often wrong, and would mislead the topics. So their
# weight is a high power of that share.
POWER = 6
LEAST_WEIGHT = 0.01
SKETCH_SIZE = 512


def weight_of(points: np.ndarray, counts: sparse.csr_array) -> float:
    """What the vectors should weigh, from 0 to 1.

    points: (D, F), unit vectors of documents in random order.  counts: (D, W), their words.

    A document wins if it shares more words with its own neighbours than with those of a stranger.
    The vectors must win more often than chance explains. For their full weight, they must also
    foretell one half of the words somewhat better than the other half does. So the bar is higher
    for long texts, whose words need less help.
    """
    distinct = _distinct(counts)
    if len(distinct) <= STANDARD_ERRORS**2:
        return 0
    words = _tf_idf(counts[distinct])
    neighbours = _neighbours(points[distinct])
    scores = _outcomes(neighbours, words).sum(axis=0)
    if scores.sum() <= STANDARD_ERRORS * math.sqrt((scores * scores).sum()):
        return 0
    hidden = words[:, 1::2]
    by_vectors = _lead(neighbours, hidden)
    bar = math.sqrt(_lead(_neighbours(_sketch(words[:, ::2])), hidden))
    if by_vectors >= bar:
        return 1
    weight = math.prod([by_vectors / bar] * POWER)  # `pow` differs between systems.
    return weight if weight >= LEAST_WEIGHT else 0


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


def _sketch(words: sparse.csr_array) -> np.ndarray:
    """(D, SKETCH_SIZE): unit vectors with about the cosines of the documents."""
    entries = words.tocoo()
    rounds, columns = np.divmod(entries.col, SKETCH_SIZE)
    sketch = np.zeros((words.shape[0], SKETCH_SIZE))
    np.add.at(sketch, (entries.row, columns), np.where(rounds % 2, -entries.data, entries.data))
    return unit_rows(sketch)


def _neighbours(points: np.ndarray) -> np.ndarray:
    """In a small sample they are few, so that they can all be on the document's subject."""
    return nearest_rows(points, min(NEIGHBOURS, len(points) // NEIGHBOURS))[0]


def _lead(neighbours: np.ndarray, words: sparse.csr_array) -> float:
    """The share of wins less that of losses, or 0 if there are more losses."""
    outcomes = _outcomes(neighbours, words)
    return max(int(outcomes.sum()), 0) / max(int(np.count_nonzero(outcomes)), 1)


def _outcomes(neighbours: np.ndarray, words: sparse.csr_array) -> np.ndarray:
    """(STRANGERS, D): 1 for a win, -1 for a loss, and 0 for a tie."""
    n_documents = len(neighbours)
    documents = np.arange(n_documents)
    owners = documents.repeat(neighbours.shape[1])
    links = sparse.csr_array(
        (np.ones(len(owners)), (owners, neighbours.ravel())), (n_documents, n_documents)
    )
    around = sparse_matmul(links, words).sorted_indices()

    def shared_with(hosts: np.ndarray) -> np.ndarray:
        products = words.multiply(around[hosts]).tocoo()
        return np.bincount(products.row, products.data, n_documents)

    own = shared_with(documents)
    outcomes = []
    for shift in range(1, STRANGERS + 1):
        strangers = np.roll(documents, shift)
        # A document that is among the stranger's neighbours would be compared with itself.
        is_fair = (neighbours[strangers] != documents[:, None]).all(axis=1)
        outcomes.append(np.where(is_fair, np.sign(own - shared_with(strangers)), 0))
    return np.array(outcomes, int)
