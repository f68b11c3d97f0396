"""The similarity of topics, as the cosine of their words' probabilities."""

import numpy as np
from scipy import sparse

from psartm.kernels.products import sparse_matmul
from psartm.storage.model import Model
from psartm.tables.table import Packed, Table

# Only this many top words of a topic are used. The others add almost nothing to a cosine.
WORDS = 200
DUPLICATE = 0.9  # Two topics with a greater cosine are duplicates.
LEADING = 0.03  # A word leads a topic if it has this much of the topic's length as a vector.
STRONG = 0.5  # A strong word has this share of the probability of its topic's first word.
CANDIDATES = 8
TOPICS_AT_ONCE = 256


def topic_directions(model: Model, n_words: int = WORDS) -> sparse.csr_array:
    """The topics as unit vectors, (T, words). A dead topic's row is empty."""
    top = model.phi.top(model.main_modality, n_words).sorted_indices()
    top.data /= np.repeat(np.sqrt(top.multiply(top) @ np.ones(top.shape[1])), np.diff(top.indptr))
    return top[:, model.vocabulary.span(model.main_modality)]


def nearest(
    ours: sparse.csr_array, theirs: sparse.csr_array, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each of our topics, the n most similar of theirs and their cosines, both (T, n)."""
    numbers = []
    cosines = []
    columns = theirs.T.tocsr()
    for first in range(0, ours.shape[0], TOPICS_AT_ONCE):
        own = (ours[first : first + TOPICS_AT_ONCE] @ columns).toarray()
        best = np.sort(np.argpartition(-own, min(n, own.shape[1]) - 1)[:, :n])
        order = np.argsort(-np.take_along_axis(own, best, 1), kind="stable")
        numbers.append(np.take_along_axis(best, order, 1))
        cosines.append(np.take_along_axis(own, numbers[-1], 1))
    return np.concatenate(numbers), np.concatenate(cosines)


def column_squares(phi: Table) -> np.ndarray:
    if isinstance(phi, Packed):
        return np.bincount(phi.topics, phi.values**2, phi.width)
    return np.square(phi.array()).sum(axis=0, dtype=np.float64)


def leading_words(phi: Table, lengths: np.ndarray) -> sparse.csr_array:
    """Some rows, with only the values that matter to a cosine. A topic of length 0 keeps none."""
    return at_least(phi, np.where(lengths > 0, LEADING * lengths, np.inf))


def at_least(phi: Table, limits: np.ndarray) -> sparse.csr_array:
    """Some rows, without the values below their topic's limit (T,)."""
    limits = limits.astype(np.float32)
    if isinstance(phi, Packed):
        return phi.only(phi.values >= limits[phi.topics]).matrix()
    return sparse.csr_array(phi.array() * (phi.array() >= limits))


def twins_of(phi: sparse.csr_array, least: float = DUPLICATE) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the number of its closest duplicate and their cosine, or else 0 and 0.

    A duplicate has a cosine above `least`.
    """
    phi = phi.astype(np.float64)
    lengths = np.sqrt(np.bincount(phi.indices, phi.data**2, phi.shape[1]))
    phi.data /= lengths[phi.indices]
    # Two duplicates nearly always share a strong word. So only such pairs are compared, and the
    # frequent words that most topics have a little of cost no time.
    strongest = phi.max(axis=0).toarray().ravel()
    strong = phi.copy()
    strong.data *= strong.data >= STRONG * strongest[strong.indices]
    strong.eliminate_zeros()
    topics = phi.T.tocsr()
    strong_by_topic = strong.T.tocsr()
    twins = np.zeros(len(lengths), int)
    cosines = np.zeros(len(lengths))
    for first in range(0, len(lengths), TOPICS_AT_ONCE):
        own = slice(first, first + TOPICS_AT_ONCE)
        pairs = sparse_matmul(strong_by_topic[own], strong).tocoo()
        rows = pairs.row + first
        # The likeliest partners of each topic come first.
        order = np.lexsort((pairs.col, -pairs.data, rows))
        order = order[(rows != pairs.col)[order]]
        order = order[
            np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < CANDIDATES
        ]
        ours = rows[order]
        theirs = pairs.col[order]
        exact = topics[ours].multiply(topics[theirs]) @ np.ones(phi.shape[0])
        rising = np.argsort(exact, kind="stable")
        for i in rising[exact[rising] > least]:
            twins[ours[i]] = theirs[i]
            cosines[ours[i]] = exact[i]
    return twins, cosines
