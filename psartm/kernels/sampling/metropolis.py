"""The Metropolis-Hastings samplers of the author-topic model. Both keep the exact posterior.

They propose an author together with a topic. In place of f_k, a proposal may have g_k, which is f_k
without this batch. No draw changes g, so its tables are made only once.

MHATM takes the token's author and one other, and proposes from both terms of their p(a, k), with g
in the second (see `owners`). ErgodicATM computes no sum over topics. It makes two proposals,
both with a uniform author: a topic from t_ak = (n_ak + alpha) / (n_a + T alpha), then one from g.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.elementary import log
from psartm.kernels.randomness import uniform
from psartm.kernels.sampling.counts import (
    SLOT_BITS,
    TOPIC_MASK,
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
from psartm.kernels.sampling.draws import Alias, build_alias, draw_alias, first_above, new_alias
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

SCORED = 2000  # Only about this many tokens of a batch are scored, since that needs all authors.


class Outside(NamedTuple):
    """The proposal alpha g_k, in a part for the word's counts and a part for beta."""

    word: np.ndarray  # The word's counts without the batch.
    inverses: np.ndarray  # 1 / (n_k + V beta), without the batch.
    topics: np.ndarray  # The topics in which the word has such counts,
    sums: np.ndarray  # and the running sums of their weights.
    shared: Alias


class Masses(NamedTuple):
    """The sums of the two parts of `Outside`, for the current word."""

    n_own: int  # The number of its topics.
    own: float
    shared: float


class Work(NamedTuple):
    """The owners among which MHATM draws the current token, and the sums over their lists."""

    slots: np.ndarray
    owners: np.ndarray
    sums: np.ndarray


class Pair(NamedTuple):
    """An owner's slot, a topic, and the owner's n_ak without the current token."""

    slot: int
    topic: int
    held: int


def metropolis(
    tokens: Tokens,
    lists: Lists,
    counts: Counts,
    random: np.ndarray,
    outside_sizes: np.ndarray,
    is_ergodic: bool,
) -> float:
    """Sweep a batch, and return an estimate of the sum of ln p(w | the other tokens).

    `outside_sizes` (T,) is n_k + V beta without the batch. Every token must have a topic already,
    and alpha must be symmetric.
    """
    n = len(counts.word)
    most = np.diff(tokens.owner_starts).max()
    outside = Outside(
        np.zeros(n), 1 / outside_sizes, np.empty(n, np.uint16), np.empty(n), new_alias(n)
    )
    outside.shared.chances[:] = counts.alpha * counts.beta * outside.inverses
    work = Work(np.empty(most, np.int64), np.empty(most, np.uint32), room_for_sums(tokens, lists))
    stride = 1 + len(tokens.states) // SCORED
    logs = _sweep(tokens, lists, counts, random, outside, work, stride, is_ergodic)
    return logs * len(tokens.states) / max(1, len(tokens.states[::stride]))


@kernel
def _sweep(
    tokens: Tokens,
    lists: Lists,
    counts: Counts,
    random: np.ndarray,
    outside: Outside,
    work: Work,
    stride: int,
    is_ergodic: bool,
) -> float:
    """Redraw tokens.states, and keep `lists` and `counts` in step. Score each `stride`-th token."""
    shared = build_alias(outside.shared, len(counts.word))
    alphas = _alphas(counts)
    product = 1.0
    logs = 0.0
    until_scored = 0
    for word in range(len(tokens.refs)):
        masses = _unpack_word(tokens, word, counts, outside, shared)
        for i in range(np.uint64(tokens.starts[word]), np.uint64(tokens.starts[word + 1])):
            look_ahead(tokens, lists, i)
            first, last = owners_of(tokens, i)
            owners = tokens.owners[first:last]
            state = np.int64(tokens.states[i])
            slot = state >> SLOT_BITS
            k = state & TOPIC_MASK
            pair = Pair(slot, k, np.int64(take(lists, owners[np.uint64(slot)], k)))
            recount(counts, k, -1)
            if not until_scored:
                m = len(owners)
                _, listed, weights = enumerate_lists(owners, 0, m, lists, counts, alphas, work.sums)
                chance = (listed + weights * (masses.own + shared)) / m
                product, logs = scored(product, logs, chance)
                until_scored = stride
            until_scored -= 1
            if is_ergodic:
                pair = _by_author(pair, owners, lists, counts, random)
                pair = _by_word(pair, owners, lists, counts, outside, masses, random)
            else:
                pair = _by_two_authors(pair, owners, lists, counts, outside, masses, work, random)
            owner = owners[np.uint64(pair.slot)]
            k = pair.topic
            tokens.states[i] = k | pair.slot << SLOT_BITS
            give(lists, owner, place_in(lists, owner, k), k)
            recount(counts, k, 1)
        forget_word(tokens, word, counts)
        for j in range(masses.n_own):
            outside.word[outside.topics[j]] = 0
    return logs + log(product)


@helper
def _by_two_authors(
    old: Pair,
    owners: np.ndarray,
    lists: Lists,
    counts: Counts,
    outside: Outside,
    masses: Masses,
    work: Work,
    random: np.ndarray,
) -> Pair:
    """Either of two authors would choose the other as often, so the choice needs no correction."""
    m = min(len(owners), 2)
    other = int(uniform(random) * (len(owners) - 1))
    work.slots[m - 1] = other + (other >= old.slot)
    work.slots[0] = old.slot
    for j in range(m):
        work.owners[j] = owners[np.uint64(work.slots[j])]
    alphas = _alphas(counts)
    rest = masses.own + masses.shared
    n, listed, weights = enumerate_lists(work.owners, 0, m, lists, counts, alphas, work.sums)
    u = uniform(random) * (listed + weights * rest)
    if u < listed:
        j, place = listed_entry(work.owners, 0, lists, first_above(work.sums, 0, n, u))
        new = Pair(work.slots[j], np.int64(lists.topics[place]), np.int64(lists.counts[place]))
    else:
        slot = work.slots[any_owner(work.owners, 0, m, lists, alphas, (u - listed) / rest)]
        new = _pair_of(slot, _from_outside(outside, masses, random), owners, lists)
    ours = _excess(old, counts, outside)
    theirs = _excess(new, counts, outside)
    return new if uniform(random) * ours < theirs else old


@helper
def _excess(pair: Pair, counts: Counts, outside: Outside) -> float:
    """The ratio of the target to MHATM's proposal."""
    f = word_phi(counts, pair.topic)
    g = _outside_phi(counts, outside, pair.topic)
    return (pair.held + counts.alpha[0]) * f / (pair.held * f + counts.alpha[0] * g)


@helper
def _by_author(
    old: Pair, owners: np.ndarray, lists: Lists, counts: Counts, random: np.ndarray
) -> Pair:
    slot = int(uniform(random) * len(owners))
    n_topics = len(counts.word)
    owner = owners[np.uint64(slot)]
    u = uniform(random) * (lists.totals[owner] + _alphas(counts)) - _alphas(counts)
    if u < 0:
        new = _pair_of(slot, min(int(-u / counts.alpha[0]), n_topics - 1), owners, lists)
    else:
        place = np.uint64(lists.starts[owner])
        left = min(int(u), int(lists.totals[owner]) - 1)
        while left >= lists.counts[place]:
            left = left - lists.counts[place]
            place = place + np.uint64(1)
        new = Pair(slot, np.int64(lists.topics[place]), np.int64(lists.counts[place]))
    ours = word_phi(counts, old.topic)
    theirs = word_phi(counts, new.topic)
    return new if uniform(random) * ours < theirs else old


@helper
def _by_word(
    old: Pair,
    owners: np.ndarray,
    lists: Lists,
    counts: Counts,
    outside: Outside,
    masses: Masses,
    random: np.ndarray,
) -> Pair:
    slot = int(uniform(random) * len(owners))
    new = _pair_of(slot, _from_outside(outside, masses, random), owners, lists)
    ours = _target(old, owners, lists, counts) * _outside_phi(counts, outside, new.topic)
    theirs = _target(new, owners, lists, counts) * _outside_phi(counts, outside, old.topic)
    return new if uniform(random) * ours < theirs else old


@helper
def _target(pair: Pair, owners: np.ndarray, lists: Lists, counts: Counts) -> float:
    total = lists.totals[owners[np.uint64(pair.slot)]] + _alphas(counts)
    return (pair.held + counts.alpha[0]) * word_phi(counts, pair.topic) / total


@helper
def _pair_of(slot: int, k: int, owners: np.ndarray, lists: Lists) -> Pair:
    owner = owners[np.uint64(slot)]
    place = place_in(lists, owner, k)
    return Pair(slot, k, np.int64(lists.counts[place] * (place < lists.ends[owner])))


@helper
def _alphas(counts: Counts) -> float:
    return counts.alpha[0] * len(counts.alpha)


@helper
def _outside_phi(counts: Counts, outside: Outside, k: int) -> float:
    return (outside.word[np.uint64(k)] + counts.beta) * outside.inverses[np.uint64(k)]


@helper
def _from_outside(outside: Outside, masses: Masses, random: np.ndarray) -> int:
    """Draw a topic from g."""
    u = uniform(random) * (masses.own + masses.shared)
    if u < masses.own:
        return np.int64(outside.topics[first_above(outside.sums, 0, masses.n_own, u)])
    return np.int64(draw_alias(outside.shared, len(outside.word), uniform(random)))


@helper
def _unpack_word(
    tokens: Tokens, word: int, counts: Counts, outside: Outside, shared: float
) -> Masses:
    """Unpack a word's counts into `counts.word`, and those without the batch into `outside`."""
    topics, values, length = row_of(tokens, word, counts)
    n = np.uint64(0)
    total = 0.0
    for i in range(tokens.starts[word], tokens.starts[word + 1]):
        outside.word[tokens.states[i] & TOPIC_MASK] -= 1
    for j in range(length):
        k = topics[j]
        counts.word[k] = values[j]
        outside.word[k] += values[j]
        total += counts.alpha[0] * outside.word[k] * outside.inverses[k]
        outside.topics[n] = k
        outside.sums[n] = total
        n += np.uint64(outside.word[k] > 0)
    return Masses(np.int64(n), total, shared)
