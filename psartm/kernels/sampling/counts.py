"""What every sampler works on."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, topics_at, values_at
from psartm.kernels.compiler import helper
from psartm.kernels.elementary import log

UNASSIGNED, SLOT_BITS, TOPIC_MASK = -1, 16, 2**16 - 1


class Tokens(NamedTuple):
    """A batch, sorted by word."""

    starts: np.ndarray  # (R + 1,): word r has the tokens starts[r] : starts[r + 1].
    refs: np.ndarray  # (R, 3): its packed int32 row of n_kw, with these tokens in it.
    documents: np.ndarray  # (N,) uint32
    states: np.ndarray  # (N,) int32: the topic, and above it the owner's place in its document.
    owner_starts: np.ndarray  # (D + 1,): document d has the owners between two of these.
    owners: np.ndarray  # uint32


class Lists(NamedTuple):
    """Each owner's topics and counts, with room to grow."""

    starts: np.ndarray
    ends: np.ndarray
    topics: np.ndarray  # uint16
    counts: np.ndarray  # int32
    totals: np.ndarray  # n_a, float64


class Counts(NamedTuple):
    """By topic, in float64."""

    word: np.ndarray  # n_kw of the current word.
    sizes: np.ndarray  # n_k + V beta
    inverses: np.ndarray
    alpha: np.ndarray
    beta: float
    kind: np.ndarray  # Empty, and of the type of the table.


@helper
def word_share(counts: Counts, k: int) -> float:
    """f_k"""
    return (counts.word[k] + counts.beta) * counts.inverses[k]


@helper
def recount(counts: Counts, k: int, change: int) -> None:
    counts.word[k] += change
    counts.sizes[k] += change
    counts.inverses[k] = 1 / counts.sizes[k]


@helper
def row_of(tokens: Tokens, word: int, counts: Counts) -> tuple:
    """Its topics, its counts, and their number."""
    ref = tokens.refs[word]
    return topics_at(ref[TOPICS]), values_at(ref[VALUES], counts.kind), np.uint64(ref[LENGTH])


@helper
def forget_word(tokens: Tokens, word: int, counts: Counts) -> None:
    topics, _, n = row_of(tokens, word, counts)
    for j in range(n):
        counts.word[topics[j]] = 0
    for i in range(tokens.starts[word], tokens.starts[word + 1]):
        counts.word[tokens.states[i] & TOPIC_MASK] = 0


@helper
def place_in(lists: Lists, owner: int, k: int) -> int:
    """Where the owner's list has the topic, or its end."""
    j, end = np.uint64(lists.starts[owner]), np.uint64(lists.ends[owner])
    while j < end and lists.topics[j] != k:
        j += np.uint64(1)
    return np.int64(j)


@helper
def scored(product: float, logs: float, probability: float) -> tuple[float, float]:
    """A running product and the logarithms taken out of it. That spares most logarithms."""
    product *= probability
    return (1.0, logs + log(product)) if product < 1e-200 else (product, logs)
