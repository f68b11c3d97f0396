"""Choosing active topics: each word votes for its likeliest topics, and the most votes win."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.active.arrays import Columns, Entries, Slots
from psartm.kernels.active.rows import VOTES
from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, floats_at, topics_at
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import (
    LANES,
    count_up_to,
    lanes_from,
    load,
    lowest_bit,
    prefetch,
    splat,
    store,
)

_ZERO = np.float32(0)
_HALF = np.float32(0.5)
_LEAST_VOTE = np.float32(1e-20)  # A topic that has been listed must not look unlisted again.
_HALVINGS = 12  # The threshold between winners and losers is found to 2 ** -12 of its range.
_ROWS_AHEAD = 8


class Votes(NamedTuple):
    """The likeliest topics of each row of a batch. Both arrays are (R, VOTES)."""

    topics: np.ndarray  # uint16. A short row is filled up with the prior column.
    shares: np.ndarray  # float32: p(t | w) under the prior, times the modality's weight.


def votes_of(entries: Entries, columns: Columns) -> Votes:
    shape = len(entries.phi), VOTES
    votes = Votes(np.full(shape, len(columns.prior) - 1, np.uint16), np.zeros(shape, np.float32))
    _read_votes(entries, columns.prior, votes)
    return votes


def choose_topics(
    entries: Entries, votes: Votes, favours: np.ndarray, slots: Slots, width: int
) -> None:
    """Fill the slots with the winners, and divide each document's mass among them by their votes.

    `favours` (D, T) float32 are more votes, from regularizers. It may have no columns.
    """
    totals, listed = np.zeros((2, width + LANES), np.float32)
    _choose(entries, votes, favours, slots, totals[:width], np.empty(width + 1, np.uint16), listed)


@kernel
def _read_votes(entries: Entries, prior: np.ndarray, votes: Votes) -> None:
    refs = entries.phi
    for r in range(len(refs)):
        ahead = min(r + _ROWS_AHEAD, len(refs) - 1)
        prefetch(floats_at(refs[ahead, VALUES]), 0)
        prefetch(topics_at(refs[ahead, TOPICS]), 0)
        values = floats_at(refs[r, VALUES])
        topics = topics_at(refs[r, TOPICS])
        scale = entries.weights[r] / values[0]
        for j in range(min(VOTES, refs[r, LENGTH] - 1)):
            votes.topics[r, j] = topics[j + 1]
            votes.shares[r, j] = values[j + 1] * prior[topics[j + 1]] * scale


@kernel
def _choose(
    entries: Entries,
    votes: Votes,
    favours: np.ndarray,
    slots: Slots,
    totals: np.ndarray,
    candidates: np.ndarray,
    listed: np.ndarray,
) -> None:
    """`totals` has each topic's votes, and `listed` has them in the order of `candidates`."""
    prior_column = len(totals) - 1
    totals[prior_column] = 1  # So it is never listed.
    for d in range(len(entries.indptr) - 1):
        n = np.uint64(0)
        mass = _ZERO
        for e in range(np.uint64(entries.indptr[d]), np.uint64(entries.indptr[d + 1])):
            word = np.uint64(entries.words[e])
            count = entries.counts[e]
            mass += count * entries.weights[word]
            for j in range(VOTES):
                n = _vote(
                    votes.topics[word, j], count * votes.shares[word, j], n, totals, candidates
                )
        for t in range(favours.shape[1]):
            if favours[d, t] > 0:
                n = _vote(np.uint16(t), favours[d, t], n, totals, candidates)
        for i in range(n):
            listed[i] = totals[candidates[i]]
            totals[candidates[i]] = 0

        first = np.uint64(slots.starts[d] + 1)
        end = np.uint64(slots.starts[d + 1])
        low, high = _thresholds(listed, np.int64(n), np.int64(end - first), mass)
        slot = _take(listed, candidates, n, high, np.float32(np.inf), slots, first, end)
        slot = _take(listed, candidates, n, low, high, slots, slot, end)
        won = _ZERO
        for s in range(first, slot):
            won += slots.counts[s]
        for s in range(first, slot):
            slots.counts[s] *= mass / won
        for s in range(slot, end):
            slots.topics[s] = prior_column
            slots.counts[s] = 0
        slots.topics[slots.starts[d]] = prior_column
        slots.counts[slots.starts[d]] = 0


@helper
def _vote(
    topic: np.uint16, share: np.float32, n: np.uint64, totals: np.ndarray, candidates: np.ndarray
) -> np.uint64:
    """Add a vote, and return the new number of candidates. Storing always avoids a branch."""
    before = totals[topic]
    candidates[n] = topic
    totals[topic] = before + (share + _LEAST_VOTE)
    return n + np.uint64(before == 0)


@helper
def _thresholds(listed: np.ndarray, n: int, room: int, mass: np.float32) -> tuple[float, float]:
    """Two close numbers of votes. At most `room` candidates are above the second one."""
    low = _ZERO
    high = mass / np.float32(room)
    store(listed, n, splat(_ZERO))
    for _ in range(_HALVINGS if n > room else 0):
        middle = (low + high) * _HALF
        above = 0
        for i in range(0, n, LANES):
            above += LANES - count_up_to(load(listed, i), splat(middle))
        low, high = (middle, high) if above > room else (low, middle)
        if above == room:
            break
    return low, high


@helper
def _take(
    listed: np.ndarray,
    candidates: np.ndarray,
    n: np.uint64,
    above: np.float32,
    up_to: np.float32,
    slots: Slots,
    slot: np.uint64,
    end: np.uint64,
) -> np.uint64:
    """Put the candidates whose votes are in a range into the free slots. Return the next slot."""
    for i in range(0, np.int64(n), LANES):
        votes = load(listed, i)
        mask = lanes_from(splat(up_to), votes) & ~lanes_from(splat(above), votes)
        while mask and slot < end:
            j = np.uint64(i) + lowest_bit(mask)
            slots.topics[slot] = candidates[j]
            slots.counts[slot] = listed[j]
            slot = slot + np.uint64(1)
            mask = mask & (mask - np.uint64(1))
    return slot
