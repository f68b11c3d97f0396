"""Collapsed Gibbs sampling for LDA and the author-topic model, with the variant MCATM.

See `owners` for the two terms of a draw. The second one is drawn exactly, through sums over blocks
of about sqrt(T) topics.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.elementary import log
from psartm.kernels.randomness import uniform
from psartm.kernels.sampling.counts import (
    SLOT_BITS,
    TOPIC_MASK,
    UNASSIGNED,
    Counts,
    Lists,
    Tokens,
    forget_word,
    place_in,
    recount,
    row_of,
    scored,
    word_phi,
)
from psartm.kernels.sampling.draws import first_above
from psartm.kernels.sampling.owners import (
    any_owner,
    enumerate_lists,
    give,
    listed_entry,
    look_ahead,
    owners_of,
    room_for_sums,
    take,
)


class Blocks(NamedTuple):
    """The second term, alpha_k f_k, summed over each block of topics in two parts."""

    shift: int  # Topic k is in block k >> shift.
    shared: np.ndarray  # The part that all words have: the sums of alpha beta / (n_k + V beta).
    own: np.ndarray  # The current word's part: the sums of alpha n_kw / (n_k + V beta).


def gibbs(
    tokens: Tokens, lists: Lists, counts: Counts, random: np.ndarray, delayed: bool = False
) -> float:
    """Sweep a batch, and return the sum of ln p(w | the other tokens).

    If `delayed`, no draw changes the counts during the sweep. That is MCATM.
    """
    n_topics = len(counts.word)
    shift = n_topics.bit_length() // 2
    blocks = Blocks(shift, *np.zeros((2, (n_topics >> shift) + 1)))
    return _gibbs(tokens, lists, counts, random, blocks, room_for_sums(tokens, lists), delayed)


@kernel
def _gibbs(
    tokens: Tokens,
    lists: Lists,
    counts: Counts,
    random: np.ndarray,
    blocks: Blocks,
    sums: np.ndarray,
    delayed: bool,
) -> float:
    """Redraw tokens.states, and keep `lists`, `counts` and `blocks` in step with them."""
    alphas = shared = logs = 0.0
    for k in range(len(counts.word)):
        mass = counts.alpha[k] * counts.beta * counts.inverses[k]
        blocks.shared[k >> blocks.shift] += mass
        alphas = alphas + counts.alpha[k]
        shared = shared + mass
    product = 1.0
    for word in range(len(tokens.refs)):
        own = _unpack_word(tokens, word, counts, blocks)
        for i in range(np.uint64(tokens.starts[word]), np.uint64(tokens.starts[word + 1])):
            look_ahead(tokens, lists, i)
            first, last = owners_of(tokens, i)
            old = tokens.states[i]
            if old != UNASSIGNED:
                take(lists, tokens.owners[first + (old >> SLOT_BITS)], old & TOPIC_MASK)
                own, shared = _recount(counts, blocks, old & TOPIC_MASK, -1, own, shared)
            n, listed, weights = enumerate_lists(
                tokens.owners, first, last, lists, counts, alphas, sums
            )
            total = listed + weights * (own + shared)
            product, logs = scored(product, logs, total / (last - first))
            u = uniform(random) * total
            if u < listed:
                slot, place = listed_entry(tokens.owners, first, lists, first_above(sums, 0, n, u))
                k = np.int64(lists.topics[place])
            else:
                slot = any_owner(
                    tokens.owners, first, last, lists, alphas, (u - listed) / (own + shared)
                )
                k = _any_topic(counts, blocks, uniform(random) * (own + shared))
                place = place_in(lists, tokens.owners[first + slot], k)
            tokens.states[i] = k | slot << SLOT_BITS
            if delayed:
                slot = np.int64(old >> SLOT_BITS)
                k = np.int64(old & TOPIC_MASK)
                place = place_in(lists, tokens.owners[first + slot], k)
            give(lists, tokens.owners[first + slot], place, k)
            own, shared = _recount(counts, blocks, k, 1, own, shared)
        forget_word(tokens, word, counts)
    return logs + log(product)


@helper
def _unpack_word(tokens: Tokens, word: int, counts: Counts, blocks: Blocks) -> float:
    """Unpack a word's counts into `counts.word` and `blocks.own`. Return the sum of the latter."""
    topics, values, n = row_of(tokens, word, counts)
    for block in range(len(blocks.own)):
        blocks.own[block] = 0
    own = 0.0
    for j in range(n):
        k = topics[j]
        counts.word[k] = values[j]
        mass = counts.alpha[k] * counts.inverses[k] * values[j]
        blocks.own[np.uint64(k >> blocks.shift)] += mass
        own += mass
    return own


@helper
def _recount(
    counts: Counts, blocks: Blocks, topic: int, change: int, own: float, shared: float
) -> tuple[float, float]:
    k = np.uint64(topic)
    block = np.uint64(topic >> blocks.shift)
    word = counts.word[k]
    inverse = counts.inverses[k]
    recount(counts, k, change)
    more_own = counts.alpha[k] * (counts.word[k] * counts.inverses[k] - word * inverse)
    more_shared = counts.alpha[k] * counts.beta * (counts.inverses[k] - inverse)
    blocks.own[block] += more_own
    blocks.shared[block] += more_shared
    return own + more_own, shared + more_shared


@helper
def _any_topic(counts: Counts, blocks: Blocks, u: float) -> int:
    """Draw a topic from the second term: first its block, and then the topic in the block."""
    last = len(counts.word) - 1
    block = 0
    while block < last >> blocks.shift and u >= blocks.own[block] + blocks.shared[block]:
        u -= blocks.own[block] + blocks.shared[block]
        block += 1
    last = min(last, (block + 1 << blocks.shift) - 1)
    for k in range(block << blocks.shift, last):
        u -= counts.alpha[np.uint64(k)] * word_phi(counts, np.uint64(k))
        if u < 0:
            return k
    return last
