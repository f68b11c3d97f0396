"""The owners' side of a sparse sampler: going through their lists of topics, and changing those.

    p(a, k) ~ (n_ak f_k + alpha_k f_k) / (n_a + sum alpha), without the token itself

The first term is enumerated over the few topics that an owner has. The second is seldom chosen.
"""

import numpy as np

from psartm.kernels.compiler import helper
from psartm.kernels.lanes import prefetch
from psartm.kernels.sampling.counts import SLOT_BITS, Counts, Lists, Tokens, place_in, word_phi
from psartm.util.iterables import starts_of

AHEAD = 3  # Tokens.


def room_for_sums(tokens: Tokens, lists: Lists) -> np.ndarray:
    """Room for the running sums over the lists of any one document's owners."""
    rooms = starts_of(np.diff(lists.starts)[tokens.owners])
    return np.empty(np.diff(rooms[tokens.owner_starts]).max(initial=0) + 1)


@helper
def owners_of(tokens: Tokens, i: int) -> tuple[int, int]:
    d = tokens.documents[i]
    return tokens.owner_starts[d], tokens.owner_starts[d + np.uint32(1)]


@helper
def look_ahead(tokens: Tokens, lists: Lists, i: int) -> None:
    """Start to load the list that a later token is counted in. The lists lie far apart."""
    later = min(i + np.uint64(AHEAD), np.uint64(len(tokens.states) - 1))
    slot = tokens.owner_starts[tokens.documents[later]] + max(tokens.states[later] >> SLOT_BITS, 0)
    start = lists.starts[tokens.owners[np.uint64(slot)]]
    prefetch(lists.topics, start)
    prefetch(lists.counts, start)


@helper
def enumerate_lists(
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
    n = np.uint64(0)
    total = 0.0
    weights = 0.0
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
def listed_entry(owners: np.ndarray, first: int, lists: Lists, index: int) -> tuple[int, int]:
    """For an entry of the running sums, return its owner's slot and its index in the lists."""
    slot = 0
    while True:
        owner = owners[np.uint64(first + slot)]
        length = lists.ends[owner] - lists.starts[owner]
        if index < length:
            return slot, lists.starts[owner] + index
        slot = slot + 1
        index = index - length


@helper
def any_owner(
    owners: np.ndarray, first: int, last: int, lists: Lists, alphas: float, u: float
) -> int:
    """Draw a slot for the second term, in proportion to 1 / (n_a + sum alpha)."""
    for slot in range(last - first - 1):
        u -= 1 / (lists.totals[owners[first + slot]] + alphas)
        if u < 0:
            return slot
    return last - first - 1


@helper
def take(lists: Lists, owner: int, k: int) -> int:
    """Remove one token of topic k from the owner's list, and return how many are left."""
    place = np.uint64(place_in(lists, owner, k))
    left = lists.counts[place] - 1
    lists.counts[place] = left
    lists.totals[owner] -= 1
    if not left:
        lists.ends[owner] -= 1
        end = np.uint64(lists.ends[owner])
        lists.topics[place] = lists.topics[end]
        lists.counts[place] = lists.counts[end]
    return left


@helper
def give(lists: Lists, owner: int, place: int, k: int) -> None:
    if place == lists.ends[owner]:
        lists.topics[place] = k
        lists.counts[place] = 0
        lists.ends[owner] += 1
    lists.counts[np.uint64(place)] += 1
    lists.totals[owner] += 1
