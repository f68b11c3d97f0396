"""The arrays that every sampler works on."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, topics_at, values_at
from psartm.kernels.compiler import helper
from psartm.kernels.elementary import log

UNASSIGNED = -1
SLOT_BITS = 16
TOPIC_MASK = 2**16 - 1


class Tokens(NamedTuple):
    """A batch, sorted by word."""

    starts: np.ndarray  # (R + 1,): word r has the tokens starts[r] : starts[r + 1].
    refs: np.ndarray  # (R, 3): each word's packed int32 row of n_kw. It counts these tokens too.
    documents: np.ndarray  # (N,) uint32: each token's document.
    # (N,) int32: each token's topic in the low 16 bits, and its owner's slot above them.
    states: np.ndarray
    # (D + 1,): document d has owners[owner_starts[d] : owner_starts[d + 1]].
    owner_starts: np.ndarray
    owners: np.ndarray  # uint32: the owners of all documents, end to end.


class Lists(NamedTuple):
    """Each owner's nonzero counts n_ak, in starts[a] : ends[a]. A list has room to grow."""

    starts: np.ndarray
    ends: np.ndarray
    topics: np.ndarray  # uint16
    counts: np.ndarray  # int32
    totals: np.ndarray  # float64: each owner's n_a.


class Counts(NamedTuple):
    """The word side of the counts. Each array is (T,) float64, and `inverses` is 1 / sizes."""

    word: np.ndarray  # n_kw of the current word.
    sizes: np.ndarray  # n_k + V beta
    inverses: np.ndarray
    alpha: np.ndarray
    beta: float
    kind: np.ndarray  # An empty array. Its dtype tells numba the type of the table's values.


@helper
def word_phi(counts: Counts, k: int) -> float:
    """f_k: the probability of the current word in topic k."""
    return (counts.word[k] + counts.beta) * counts.inverses[k]


@helper
def recount(counts: Counts, k: int, change: int) -> None:
    counts.word[k] += change
    counts.sizes[k] += change
    counts.inverses[k] = 1 / counts.sizes[k]


@helper
def row_of(tokens: Tokens, word: int, counts: Counts) -> tuple:
    """Return pointers to the word's topics and to its counts, and their number."""
    ref = tokens.refs[word]
    return topics_at(ref[TOPICS]), values_at(ref[VALUES], counts.kind), np.uint64(ref[LENGTH])


@helper
def forget_word(tokens: Tokens, word: int, counts: Counts) -> None:
    """Set `counts.word` back to zeros, touching only the topics that the word may have."""
    topics, _, n = row_of(tokens, word, counts)
    for j in range(n):
        counts.word[topics[j]] = 0
    for i in range(tokens.starts[word], tokens.starts[word + 1]):
        counts.word[tokens.states[i] & TOPIC_MASK] = 0


@helper
def place_in(lists: Lists, owner: int, k: int) -> int:
    """The index of topic k in the owner's list, or the list's end if k is not in it."""
    j = np.uint64(lists.starts[owner])
    end = np.uint64(lists.ends[owner])
    while j < end and lists.topics[j] != k:
        j += np.uint64(1)
    return np.int64(j)


@helper
def scored(product: float, logs: float, probability: float) -> tuple[float, float]:
    """Multiply a running product by a probability. Move it into `logs` before it underflows.

    That costs far less than a logarithm for each token.
    """
    product *= probability
    return (1.0, logs + log(product)) if product < 1e-200 else (product, logs)
