"""Collapsed Gibbs sampling for LDA and the author-topic model, with the variants MCATM and MHATM.

    p(a, k) ~ (n_ak f_k + alpha_k f_k) / (n_a + sum alpha), without the token itself

The first term is enumerated over the few topics that an owner has. The second term is seldom
chosen. `gibbs` draws from it exactly, through sums over blocks of about sqrt(T) topics.
`metropolis` draws from tables that are made once, and then corrects the draw. It also enumerates
only two of the owners.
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
    scored_sample,
    word_phi,
)
from psartm.kernels.sampling.draws import Alias, build_alias, draw_alias, first_above, new_alias


class Blocks(NamedTuple):
    """The second term, alpha_k f_k, summed over each block of topics in two parts."""

    shift: int  # Topic k is in block k >> shift.
    shared: np.ndarray  # The part that all words have: the sums of alpha beta / (n_k + V beta).
    own: np.ndarray  # The current word's part: the sums of alpha n_kw / (n_k + V beta).


class Outside(NamedTuple):
    """The proposal g_k, which is f_k without this batch. No draw changes it, so it stays valid."""

    word: np.ndarray
    inverses: np.ndarray
    topics: np.ndarray  # The topics in which the word has counts,
    sums: np.ndarray  # and the running sums of their weights.
    shared: Alias  # The part of the smoothing.


class Chosen(NamedTuple):
    """The owners among which MHATM draws the current token."""

    slots: np.ndarray
    owners: np.ndarray


def gibbs(
    tokens: Tokens, lists: Lists, counts: Counts, random: np.ndarray, delayed: bool = False
) -> float:
    """Sweep a batch, and return the sum of ln p(w | the other tokens).

    If `delayed`, no draw changes the counts during the sweep. That is MCATM.
    """
    n_topics = len(counts.word)
    shift = n_topics.bit_length() // 2
    blocks = Blocks(shift, *np.zeros((2, (n_topics >> shift) + 1)))
    return _gibbs(tokens, lists, counts, random, blocks, _scratch(tokens, lists), delayed)


def metropolis(
    tokens: Tokens, lists: Lists, counts: Counts, random: np.ndarray, outside_sizes: np.ndarray
) -> float:
    """Sweep a batch by MHATM, and return an estimate of the same sum.

    `outside_sizes` (T,) is n_k + V beta without the batch.
    """
    n, most = len(counts.word), np.diff(tokens.owner_starts).max()
    outside = Outside(
        np.zeros(n), 1 / outside_sizes, np.empty(n, np.uint16), np.empty(n), new_alias(n)
    )
    chosen, sums = (
        Chosen(np.empty(most, np.int64), np.empty(most, np.uint32)),
        _scratch(tokens, lists),
    )
    stride, scale = scored_sample(tokens)
    return scale * _metropolis(tokens, lists, counts, random, outside, chosen, sums, stride)


def _scratch(tokens: Tokens, lists: Lists) -> np.ndarray:
    """Room for the running sums over the lists of any one document's owners."""
    rooms = np.append(0, np.cumsum(np.diff(lists.starts)[tokens.owners]))
    return np.empty(np.diff(rooms[tokens.owner_starts]).max(initial=0) + 1)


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
        alphas, shared = alphas + counts.alpha[k], shared + mass
    product = 1.0
    for word in range(len(tokens.refs)):
        own = _unpack_word(tokens, word, counts, blocks)
        for i in range(np.uint64(tokens.starts[word]), np.uint64(tokens.starts[word + 1])):
            first, last = _owners_of(tokens, i)
            old = tokens.states[i]
            if old != UNASSIGNED:
                _take(lists, tokens.owners[first + (old >> SLOT_BITS)], old & TOPIC_MASK)
                own, shared = _recount(counts, blocks, old & TOPIC_MASK, -1, own, shared)
            n, listed, weights = _enumerate(tokens.owners, first, last, lists, counts, alphas, sums)
            total = listed + weights * (own + shared)
            product, logs = scored(product, logs, total / (last - first))
            u = uniform(random) * total
            if u < listed:
                slot, place = _listed(tokens.owners, first, lists, first_above(sums, 0, n, u))
                k = np.int64(lists.topics[place])
            else:
                slot = _any_owner(
                    tokens.owners, first, last, lists, alphas, (u - listed) / (own + shared)
                )
                k = _any_topic(counts, blocks, uniform(random) * (own + shared))
                place = place_in(lists, tokens.owners[first + slot], k)
            tokens.states[i] = k | slot << SLOT_BITS
            if delayed:
                slot, k = np.int64(old >> SLOT_BITS), np.int64(old & TOPIC_MASK)
                place = place_in(lists, tokens.owners[first + slot], k)
            _give(lists, tokens.owners[first + slot], place, k)
            own, shared = _recount(counts, blocks, k, 1, own, shared)
        forget_word(tokens, word, counts)
    return logs + log(product)


@kernel
def _metropolis(
    tokens: Tokens,
    lists: Lists,
    counts: Counts,
    random: np.ndarray,
    outside: Outside,
    chosen: Chosen,
    sums: np.ndarray,
    stride: int,
) -> float:
    """Redraw tokens.states, and keep `lists` and `counts` in step with them.

    The proposal q has g_k in its second term. Every token must have a topic already, and alpha must
    be symmetric. Every `stride`-th token is scored, and so is drawn among all its owners.
    """
    n_topics, alpha = len(counts.word), counts.alpha[0]
    for k in range(n_topics):
        outside.shared.chances[k] = alpha * counts.beta * outside.inverses[k]
    shared, product, logs = build_alias(outside.shared, n_topics), 1.0, 0.0
    alphas, until_scored = alpha * n_topics, 0
    for word in range(len(tokens.refs)):
        n_own, own = _unpack_word_outside(tokens, word, counts, outside)
        for i in range(np.uint64(tokens.starts[word]), np.uint64(tokens.starts[word + 1])):
            first, last = _owners_of(tokens, i)
            old_slot = np.int64(tokens.states[i] >> SLOT_BITS)
            old = np.int64(tokens.states[i] & TOPIC_MASK)
            left = _take(lists, tokens.owners[first + old_slot], old)
            recount(counts, old, -1)
            m = _choose(tokens.owners[first:last], old_slot, not until_scored, random, chosen)
            n, listed, weights = _enumerate(chosen.owners, 0, m, lists, counts, alphas, sums)
            total = listed + weights * (own + shared)
            if not until_scored:
                (product, logs), until_scored = scored(product, logs, total / m), stride
            u, until_scored = uniform(random) * total, until_scored - 1
            if u < listed:
                j, place = _listed(chosen.owners, 0, lists, first_above(sums, 0, n, u))
                k = np.int64(lists.topics[place])
            else:
                j = _any_owner(chosen.owners, 0, m, lists, alphas, (u - listed) / (own + shared))
                u = uniform(random) * (own + shared)
                if u < own:
                    k = np.int64(outside.topics[first_above(outside.sums, 0, n_own, u)])
                else:
                    k = draw_alias(outside.shared, n_topics, uniform(random))
                place = place_in(lists, chosen.owners[j], k)
            slot, held = (
                chosen.slots[j],
                lists.counts[place] * (place < lists.ends[chosen.owners[j]]),
            )
            ours, theirs = _ratio(counts, outside, old, left), _ratio(counts, outside, k, held)
            if theirs < ours and uniform(random) * ours >= theirs:
                slot, k = old_slot, old
                place = place_in(lists, tokens.owners[first + slot], k)
            tokens.states[i] = k | slot << SLOT_BITS
            _give(lists, tokens.owners[first + slot], place, k)
            recount(counts, k, 1)
        forget_word(tokens, word, counts)
        for j in range(n_own):
            outside.word[outside.topics[j]] = 0
    return logs + log(product)


@helper
def _choose(
    owners: np.ndarray, slot: int, takes_all: bool, random: np.ndarray, chosen: Chosen
) -> int:
    """Choose the token's owner and one other at random, or all owners. Return their number.

    Either of a pair would choose the other as often, so a draw within the pair keeps the posterior.
    """
    if takes_all or len(owners) <= 2:
        for j, owner in enumerate(owners):
            chosen.slots[j], chosen.owners[j] = j, owner
        return len(owners)
    other = int(uniform(random) * (len(owners) - 1))
    for j, own in enumerate((slot, other + (other >= slot))):
        chosen.slots[j], chosen.owners[j] = own, owners[own]
    return 2


@helper
def _ratio(counts: Counts, outside: Outside, k: int, held: int) -> float:
    """The ratio p / q of the target to the proposal, for a topic with `held` tokens."""
    f, g = word_phi(counts, k), (outside.word[k] + counts.beta) * outside.inverses[k]
    return (held + counts.alpha[k]) * f / (held * f + counts.alpha[k] * g)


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
def _unpack_word_outside(
    tokens: Tokens, word: int, counts: Counts, outside: Outside
) -> tuple[int, float]:
    """Unpack a word's counts, and list its part of the proposal. Return its length and sum."""
    (topics, values, length), n, total = row_of(tokens, word, counts), np.uint64(0), 0.0
    for i in range(tokens.starts[word], tokens.starts[word + 1]):
        outside.word[tokens.states[i] & TOPIC_MASK] -= 1
    for j in range(length):
        k = topics[j]
        counts.word[k] = values[j]
        outside.word[k] += values[j]
        total += counts.alpha[0] * outside.word[k] * outside.inverses[k]
        outside.topics[n], outside.sums[n] = k, total
        n += np.uint64(outside.word[k] > 0)
    return np.int64(n), total


@helper
def _recount(
    counts: Counts, blocks: Blocks, topic: int, change: int, own: float, shared: float
) -> tuple[float, float]:
    k, block = np.uint64(topic), np.uint64(topic >> blocks.shift)
    word, inverse = counts.word[k], counts.inverses[k]
    recount(counts, k, change)
    more_own = counts.alpha[k] * (counts.word[k] * counts.inverses[k] - word * inverse)
    more_shared = counts.alpha[k] * counts.beta * (counts.inverses[k] - inverse)
    blocks.own[block] += more_own
    blocks.shared[block] += more_shared
    return own + more_own, shared + more_shared


@helper
def _owners_of(tokens: Tokens, i: int) -> tuple[int, int]:
    d = tokens.documents[i]
    return tokens.owner_starts[d], tokens.owner_starts[d + np.uint32(1)]


@helper
def _enumerate(
    owners: np.ndarray,
    first: int,
    last: int,
    lists: Lists,
    counts: Counts,
    alphas: float,
    sums: np.ndarray,
) -> tuple[int, float, float]:
    """Write the running sums of the first term into `sums`.

    Return their number, their total, and the sum of the owners' weights 1 / (n_a + sum alpha).
    """
    n, total, weights = np.uint64(0), 0.0, 0.0
    for slot in range(np.uint64(first), np.uint64(last)):
        owner = owners[slot]
        weight = 1 / (lists.totals[owner] + alphas)
        weights += weight
        for j in range(np.uint64(lists.starts[owner]), np.uint64(lists.ends[owner])):
            total += weight * lists.counts[j] * word_phi(counts, lists.topics[j])
            sums[n] = total
            n += np.uint64(1)
    return np.int64(n), total, weights


@helper
def _listed(owners: np.ndarray, first: int, lists: Lists, index: int) -> tuple[int, int]:
    """For an entry of the running sums, return its owner's slot and its index in the lists."""
    slot = 0
    while True:
        owner = owners[np.uint64(first + slot)]
        length = lists.ends[owner] - lists.starts[owner]
        if index < length:
            return slot, lists.starts[owner] + index
        slot, index = slot + 1, index - length


@helper
def _any_owner(
    owners: np.ndarray, first: int, last: int, lists: Lists, alphas: float, u: float
) -> int:
    """Draw a slot for the second term, in proportion to 1 / (n_a + sum alpha)."""
    for slot in range(last - first - 1):
        u -= 1 / (lists.totals[owners[first + slot]] + alphas)
        if u < 0:
            return slot
    return last - first - 1


@helper
def _any_topic(counts: Counts, blocks: Blocks, u: float) -> int:
    """Draw a topic from the second term: first its block, and then the topic in the block."""
    last, block = len(counts.word) - 1, 0
    while block < last >> blocks.shift and u >= blocks.own[block] + blocks.shared[block]:
        u -= blocks.own[block] + blocks.shared[block]
        block += 1
    last = min(last, (block + 1 << blocks.shift) - 1)
    for k in range(block << blocks.shift, last):
        u -= counts.alpha[np.uint64(k)] * word_phi(counts, np.uint64(k))
        if u < 0:
            return k
    return last


@helper
def _take(lists: Lists, owner: int, k: int) -> int:
    """Remove one token of topic k from the owner's list, and return how many are left."""
    place = np.uint64(place_in(lists, owner, k))
    left = lists.counts[place] - 1
    lists.counts[place] = left
    lists.totals[owner] -= 1
    if not left:
        lists.ends[owner] -= 1
        end = np.uint64(lists.ends[owner])
        lists.topics[place], lists.counts[place] = lists.topics[end], lists.counts[end]
    return left


@helper
def _give(lists: Lists, owner: int, place: int, k: int) -> None:
    if place == lists.ends[owner]:
        lists.topics[place], lists.counts[place] = k, 0
        lists.ends[owner] += 1
    lists.counts[np.uint64(place)] += 1
    lists.totals[owner] += 1
