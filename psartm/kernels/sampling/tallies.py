"""Counts that follow from the tokens' states: those of documents, and the changes of a sweep."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.counting import Arrays, room_for, trimmed
from psartm.kernels.lanes import lowest_bit
from psartm.kernels.sampling.counts import SLOT_BITS, TOPIC_MASK, UNASSIGNED, Tokens
from psartm.util.iterables import starts_of


def document_counts(tokens: Tokens, lengths: np.ndarray, n_topics: int) -> Arrays:
    """n_dk, from the documents' lengths (D,). Tokens without a topic are left out."""
    found = room_for(len(lengths), len(tokens.states))
    bags = np.empty(len(tokens.states), np.int32)
    row = np.zeros(n_topics, np.int32)
    marks = np.zeros(n_topics // 64 + 1, np.uint64)
    if len(tokens.states) and tokens.states[0] != UNASSIGNED:
        _count(tokens, starts_of(lengths), bags, row, marks, found)
    return trimmed(found)


def word_changes(tokens: Tokens, old: np.ndarray, n_rows: int) -> Arrays:
    """For each token with a new topic, a 1 there and a -1 at its old one. Rows are not sorted."""
    found = room_for(n_rows, 2 * np.count_nonzero((tokens.states ^ old) & TOPIC_MASK) + 1)
    _by_word(tokens, old, found)
    return trimmed(found)


def owner_changes(tokens: Tokens, old: np.ndarray, n_owners: int) -> Arrays:
    """The same for each token with a new owner or topic, with a row for each owner."""
    found = room_for(n_owners, 2 * np.count_nonzero(tokens.states != old))
    _by_owner(tokens, old, np.zeros(n_owners, np.int64), found)
    return trimmed(found)


@kernel
def _count(
    tokens: Tokens,
    ends: np.ndarray,
    bags: np.ndarray,
    row: np.ndarray,
    marks: np.ndarray,
    found: Arrays,
) -> None:
    """`ends` first holds where each document's bag starts. `marks` has a bit for each topic."""
    for i, d in enumerate(tokens.documents):
        bags[np.uint64(ends[d])] = tokens.states[i] & TOPIC_MASK
        ends[d] += 1
    starts, topics, values = found
    n = np.uint64(0)
    first = 0
    one = np.uint64(1)
    for d in range(len(starts) - 1):
        for i in range(np.uint64(first), np.uint64(ends[d])):
            topic = np.uint64(bags[i])
            row[topic] += 1
            marks[topic >> np.uint64(6)] |= one << (topic & np.uint64(63))
        for word in range(np.uint64(len(marks))):
            mask = marks[word]
            marks[word] = 0
            while mask:
                topic = (word << np.uint64(6)) + lowest_bit(mask)
                topics[n] = topic
                values[n] = row[topic]
                row[topic] = 0
                n = n + one
                mask = mask & (mask - one)
        starts[d + 1] = n
        first = ends[d]


@kernel
def _by_word(tokens: Tokens, old: np.ndarray, found: Arrays) -> None:
    starts, topics, values = found
    n = np.uint64(0)
    for word in range(len(tokens.refs)):
        for i in range(np.uint64(tokens.starts[word]), np.uint64(tokens.starts[word + 1])):
            before = old[i] & TOPIC_MASK
            now = tokens.states[i] & TOPIC_MASK
            topics[n] = now
            values[n] = 1
            n += np.uint64(before != now)
            topics[n] = before
            values[n] = -1
            n += np.uint64((before != now) & (old[i] != UNASSIGNED))
        starts[word + 1] = n
    starts[len(tokens.refs) + 1 :] = n


@kernel
def _by_owner(tokens: Tokens, old: np.ndarray, places: np.ndarray, found: Arrays) -> None:
    """A counting sort. The first round counts each owner's entries, and the second writes them."""
    starts, topics, values = found
    for is_writing in False, True:
        for i, now in enumerate(tokens.states):
            if now != old[i]:
                first = tokens.owner_starts[tokens.documents[i]]
                for state, change in (now, 1), (old[i], -1):
                    if state != UNASSIGNED:
                        owner = tokens.owners[np.uint64(first + (state >> SLOT_BITS))]
                        if is_writing:
                            place = np.uint64(starts[owner] + places[owner] - 1)
                            topics[place] = state & TOPIC_MASK
                            values[place] = change
                        places[owner] += -1 if is_writing else 1
        for owner in range(0 if is_writing else len(places)):
            starts[owner + 1] = starts[owner] + places[owner]
