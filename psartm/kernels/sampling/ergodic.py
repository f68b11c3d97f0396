"""ErgodicATM: Metropolis-Hastings steps on the pair (author, topic), with no loop over the topics.

A token gets one round for each of its authors. Each round makes two proposals, both with a uniform
author. The first draws a topic from t_ak = (n_ak + alpha) / (n_a + T alpha). The second draws it
from m_kw + beta, where m leaves this batch out. An author's counts are those from outside the
batch, plus the author's tokens within it.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.elementary import log
from psartm.kernels.randomness import GOLDEN_GAMMA, uniform
from psartm.kernels.sampling.counts import (
    SLOT_BITS,
    TOPIC_MASK,
    Counts,
    Tokens,
    forget_word,
    recount,
    row_of,
    scored_sample,
    word_phi,
)
from psartm.kernels.sampling.draws import first_above
from psartm.util.iterables import starts_of

MOST_ROUNDS = 1


class Authors(NamedTuple):
    """Each author's counts from outside the batch, and the author's tokens within it."""

    # Author a's counts from outside are the entries starts[a] : starts[a + 1], by rising topic.
    starts: np.ndarray
    topics: np.ndarray
    sums: np.ndarray  # sums[j] is the sum of the counts before entry j.
    bag_starts: np.ndarray  # Author a's tokens are bags[bag_starts[a] : bag_ends[a]].
    bag_ends: np.ndarray
    bags: np.ndarray
    places: np.ndarray  # (N,): where each token is in `bags`.
    # An open hash table. A key is 1 + the bits of (author, topic), and 0 marks a free index.
    keys: np.ndarray
    held: np.ndarray  # For each key, its number of tokens in the batch.


class Word(NamedTuple):
    """The current word's counts from outside the batch."""

    outside: np.ndarray  # m_kw (T,)
    sums: np.ndarray  # The running sums of m_kw along the word's packed row.


def ergodic(
    tokens: Tokens,
    outside: tuple[np.ndarray, ...],
    rooms: np.ndarray,
    counts: Counts,
    random: np.ndarray,
) -> float:
    """Sweep a batch, and return an estimate of the sum of ln p(w | the other tokens).

    `outside` holds the starts, topics and values of the owners' packed rows, without this batch.
    `rooms` holds, for each owner, the number of tokens in its documents of this batch.
    """
    (starts, topics, values), n = outside, len(tokens.states)
    bag_starts, slots = starts_of(rooms), 1 << (3 * n).bit_length()
    authors = Authors(
        starts,
        topics,
        starts_of(values),
        bag_starts,
        bag_starts.copy(),
        np.empty(bag_starts[-1], np.int32),
        np.empty(n, np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int32),
    )
    word = Word(np.zeros(len(counts.word), np.int32), np.zeros(len(counts.word) + 1, np.int64))
    stride, scale = scored_sample(tokens)
    return scale * _ergodic(tokens, authors, counts, word, random, stride)


@kernel
def _ergodic(
    tokens: Tokens, authors: Authors, counts: Counts, word: Word, random: np.ndarray, stride: int
) -> float:
    """Redraw tokens.states, and keep the counts in step. Score every `stride`-th token."""
    for i, state in enumerate(tokens.states):
        first = tokens.owner_starts[tokens.documents[i]]
        _give(authors, tokens.owners[first + (state >> SLOT_BITS)], i, state & TOPIC_MASK)
    logs, inverses = 0.0, counts.inverses.sum()
    for w in range(len(tokens.refs)):
        _unpack_word(tokens, w, counts, word)
        for i in range(tokens.starts[w], tokens.starts[w + 1]):
            d = tokens.documents[i]
            owners = tokens.owners[tokens.owner_starts[d] : tokens.owner_starts[d + 1]]
            slot = np.int64(tokens.states[i] >> SLOT_BITS)
            k = np.int64(tokens.states[i] & TOPIC_MASK)
            _take(authors, owners[slot], i, k)
            recount(counts, k, -1)
            if i % stride == 0:
                logs += log(_probability(tokens, w, owners, authors, counts, inverses))
            slot, k = _rounds(tokens, w, owners, slot, k, authors, counts, word, random)
            tokens.states[i] = k | slot << SLOT_BITS
            _give(authors, owners[slot], i, k)
            recount(counts, k, 1)
        forget_word(tokens, w, counts)
        topics, _, n = row_of(tokens, w, counts)
        for j in range(n):
            word.outside[topics[j]] = 0
    return logs


@helper
def _rounds(
    tokens: Tokens,
    w: int,
    owners: np.ndarray,
    slot: int,
    k: int,
    authors: Authors,
    counts: Counts,
    word: Word,
    random: np.ndarray,
) -> tuple[int, int]:
    """Run one token's rounds of proposals, and return its new slot and topic."""
    topics, _, length = row_of(tokens, w, counts)
    n, n_topics, beta = np.int64(length), len(counts.word), counts.beta
    f, t = word_phi(counts, k), 0.0  # 0 means that t_ak has not been looked up yet.
    for _ in range(min(len(owners), MOST_ROUNDS)):
        other = int(uniform(random) * len(owners))
        new = _topic_of(authors, owners[other], tokens, counts, uniform(random))
        if uniform(random) * f < word_phi(counts, new):
            slot, k, f, t = other, new, word_phi(counts, new), 0.0

        other = int(uniform(random) * len(owners))
        u = uniform(random) * (word.sums[n] + n_topics * beta)
        if u < word.sums[n]:
            new = np.int64(topics[first_above(word.sums, 1, n + 1, u) - 1])
        else:
            new = min(int((u - word.sums[n]) / beta), n_topics - 1)
        t = t or _theta(authors, owners[slot], k, counts)
        new_t, new_f = _theta(authors, owners[other], new, counts), word_phi(counts, new)
        ours, theirs = t * f * (word.outside[new] + beta), new_t * new_f * (word.outside[k] + beta)
        if uniform(random) * ours < theirs:
            slot, k, f, t = other, new, new_f, new_t
    return slot, k


@helper
def _unpack_word(tokens: Tokens, w: int, counts: Counts, word: Word) -> None:
    """Unpack word w's counts into `counts.word`, and those from outside the batch into `word`."""
    (topics, values, n), total = row_of(tokens, w, counts), 0
    for i in range(tokens.starts[w], tokens.starts[w + 1]):
        word.outside[tokens.states[i] & TOPIC_MASK] -= 1
    for j in range(n):
        k = topics[j]
        outside = word.outside[k] + values[j]
        total += outside
        counts.word[k], word.outside[k], word.sums[j + np.uint64(1)] = values[j], outside, total


@helper
def _sizes(authors: Authors, a: int) -> tuple[int, int]:
    """The author's number of tokens outside the batch, and inside it."""
    outside = authors.sums[authors.starts[a + 1]] - authors.sums[authors.starts[a]]
    return outside, authors.bag_ends[a] - authors.bag_starts[a]


@helper
def _topic_of(authors: Authors, a: int, tokens: Tokens, counts: Counts, u: float) -> int:
    """Draw a topic from t_ak, with u from [0, 1)."""
    (outside, inside), n_topics = _sizes(authors, a), len(counts.word)
    u *= outside + inside + n_topics * counts.alpha[0]
    if u < outside:
        first, last = authors.starts[a], authors.starts[a + 1]
        place = first_above(authors.sums, first + 1, last + 1, authors.sums[first] + int(u))
        return np.int64(authors.topics[place - 1])
    if u < outside + inside:
        token = authors.bags[authors.bag_starts[a] + int(u) - outside]
        return np.int64(tokens.states[token] & TOPIC_MASK)
    return min(int((u - outside - inside) / counts.alpha[0]), n_topics - 1)


@helper
def _theta(authors: Authors, a: int, k: int, counts: Counts) -> float:
    """t_ak: the probability of topic k for author a."""
    (outside, inside), n = _sizes(authors, a), np.int64(authors.held[_hash_index(authors, a, k)])
    if outside:
        place = first_above(authors.topics, authors.starts[a], authors.starts[a + 1], k - 1)
        if authors.topics[place] == k:
            n += authors.sums[place + 1] - authors.sums[place]
    return (n + counts.alpha[0]) / (outside + inside + len(counts.word) * counts.alpha[0])


@helper
def _hash_index(authors: Authors, a: int, k: int) -> int:
    """The index of (a, k) in the hash table, or the free index where it belongs."""
    key, mask = 1 + (np.int64(a) << SLOT_BITS | k), np.uint64(len(authors.keys) - 1)
    slot = np.uint64(key) * GOLDEN_GAMMA >> np.uint64(32) & mask
    while authors.keys[slot] and authors.keys[slot] != key:
        slot = slot + np.uint64(1) & mask
    return slot


@helper
def _give(authors: Authors, a: int, token: int, k: int) -> None:
    slot, end = _hash_index(authors, a, k), authors.bag_ends[a]
    authors.keys[slot] = 1 + (np.int64(a) << SLOT_BITS | k)
    authors.held[slot] += 1
    authors.bags[end], authors.places[token], authors.bag_ends[a] = token, end, end + 1


@helper
def _take(authors: Authors, a: int, token: int, k: int) -> None:
    authors.held[_hash_index(authors, a, k)] -= 1
    authors.bag_ends[a] -= 1
    place, moved = authors.places[token], authors.bags[authors.bag_ends[a]]
    authors.bags[place], authors.places[moved] = moved, place


@helper
def _probability(
    tokens: Tokens, w: int, owners: np.ndarray, authors: Authors, counts: Counts, inverses: float
) -> float:
    """p(w | the other tokens), as the mean over the document's authors."""
    (topics, _, n), phi_sum, total = row_of(tokens, w, counts), counts.beta * inverses, 0.0
    for j in range(n):
        phi_sum += counts.word[topics[j]] * counts.inverses[topics[j]]
    for a in owners:
        own, (outside, inside) = counts.alpha[0] * phi_sum, _sizes(authors, a)
        for j in range(authors.starts[a], authors.starts[a + 1]):
            own += (authors.sums[j + 1] - authors.sums[j]) * word_phi(counts, authors.topics[j])
        for token in authors.bags[authors.bag_starts[a] : authors.bag_ends[a]]:
            own += word_phi(counts, tokens.states[token] & TOPIC_MASK)
        total += own / (outside + inside + len(counts.word) * counts.alpha[0])
    return total / len(owners)
