"""The M-step on packed rows: blending counts, adding up columns, splitting topics, and ranking."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.counting import Arrays, room_for, trimmed
from psartm.kernels.lanes import LANES, greatest, load, maximum, splat, store, zero_below
from psartm.kernels.randomness import random_bits

VOTES = 6  # Each word votes for this many topics.
_ZERO = np.float32(0)
_TINY = np.float32(1e-30)
_ONE = np.uint64(1)
_PLACE = np.uint32(2**16 - 1)


def blended(
    old: Arrays, decay: float, new: Arrays, gains: np.ndarray, spread: np.ndarray, cuts: np.ndarray
) -> Arrays:
    """decay * old + gains * new, without the values below `cuts`. Both of these are (R,).

    A row's count in the prior column of `new` goes to the topics in proportion to old * spread,
    where spread is (T,).
    """
    found = room_for(len(gains), len(old[1]) + len(new[1]), np.float32)
    _blend(old, np.float32(decay), new, gains, spread, cuts, found)
    return trimmed(found)


def ranked(raw: Arrays, inverses: np.ndarray, prior: np.ndarray, base: float) -> Arrays:
    """The rows raw * inverses, in the order that the E-step needs.

    A row begins with its prior column, base + sum(phi_wt * prior_t). The VOTES topics with
    the greatest phi_wt * prior_t follow, and then the others.
    """
    n_rows = len(raw[0]) - 1
    found = room_for(n_rows, len(raw[1]) + n_rows, np.float32)
    keys = np.empty(len(inverses) + LANES, np.float32)
    _rank(raw, inverses, prior, max(np.float32(base), _TINY), keys, found)
    return trimmed(found)


def divided(table: Arrays, heirs: Arrays, keys: np.ndarray, contrast: float) -> Arrays:
    """Divide each value among the topics in its topic's row of `heirs`, in nearly equal parts.

    The parts vary by the row's key in keys (R,). The topics of the result are not sorted.
    """
    found = room_for(len(keys), int(np.diff(heirs[0])[table[1]].sum()), np.float32)
    _divide(table, heirs, keys, np.float32(contrast), found)
    return trimmed(found)


@kernel
def add_columns(table: Arrays, scale: float, totals: np.ndarray) -> None:
    """Add to totals (T, 2) int64: each value times `scale` as a whole number, and 1 for each."""
    _, topics, values = table
    for e in range(len(topics)):
        totals[topics[e], 0] += np.int64(values[e] * scale)
        totals[topics[e], 1] += 1


@kernel
def _blend(
    old: Arrays,
    decay: np.float32,
    new: Arrays,
    gains: np.ndarray,
    spread: np.ndarray,
    cuts: np.ndarray,
    found: Arrays,
) -> None:
    old_starts, old_topics, old_values = old
    new_starts, new_topics, new_values = new
    starts, topics, values = found
    n = np.uint64(0)
    for r in range(len(gains)):
        i, old_end = np.uint64(old_starts[r]), np.uint64(old_starts[r + 1])
        j, new_end = np.uint64(new_starts[r]), np.uint64(new_starts[r + 1])
        gain = gains[r]
        cut = cuts[r]
        rest = _ZERO
        if j < new_end and new_topics[new_end - _ONE] == len(spread):
            new_end = new_end - _ONE
            weight = _TINY
            for e in range(i, old_end):
                weight += old_values[e] * spread[old_topics[e]]
            rest = min(gain * np.float32(new_values[new_end]) / weight, np.float32(1e30))
        while i < old_end and j < new_end:  # This loop has no branch that could be mispredicted.
            a = old_topics[i]
            b = new_topics[j]
            value = old_values[i] * (decay + rest * spread[a]) * np.float32(a <= b)
            value += gain * np.float32(new_values[j]) * np.float32(b <= a)
            topics[n] = min(a, b)
            values[n] = value
            n = n + np.uint64(value >= cut)
            i = i + np.uint64(a <= b)
            j = j + np.uint64(b <= a)
        for e in range(i, old_end):
            value = old_values[e] * (decay + rest * spread[old_topics[e]])
            topics[n] = old_topics[e]
            values[n] = value
            n += np.uint64(value >= cut)
        for e in range(j, new_end):
            topics[n] = new_topics[e]
            values[n] = gain * np.float32(new_values[e])
            n += np.uint64(values[n] >= cut)
        if n == starts[r] and old_starts[r] < old_starts[r + 1]:  # No word may lose all topics.
            best = old_starts[r]
            for e in range(old_starts[r], old_starts[r + 1]):
                best = e if old_values[e] > old_values[best] else best
            topics[n] = old_topics[best]
            values[n] = cut
            n += _ONE
        starts[r + 1] = n


@kernel
def _rank(
    raw: Arrays,
    inverses: np.ndarray,
    prior: np.ndarray,
    base: np.float32,
    keys: np.ndarray,
    found: Arrays,
) -> None:
    """A key is a vote whose lower bits are replaced by its place, so no two keys are equal."""
    raw_starts, raw_topics, raw_values = raw
    starts, topics, values = found
    for r in range(len(starts) - 1):
        first = np.uint64(raw_starts[r])
        length = np.uint64(raw_starts[r + 1] - raw_starts[r])
        n = np.uint64(starts[r] + 1)
        mass = _ZERO
        for j in range(length):
            topic = raw_topics[first + j]
            vote = raw_values[first + j] * inverses[topic] * prior[topic]
            bits = np.float32(vote + _TINY).view(np.uint32) & ~_PLACE
            keys[j] = np.uint32(bits | j).view(np.float32)
            mass = mass + vote
        store(keys, np.int64(length), splat(_ZERO))
        limit = np.float32(np.inf)
        for _ in range(VOTES if length > VOTES else 0):
            best = splat(_ZERO)
            for i in range(0, np.int64(length), LANES):
                best = maximum(best, zero_below(load(keys, i), splat(limit), load(keys, i)))
            bits = np.float32(greatest(best)).view(np.uint32)
            e = first + np.uint64(bits & _PLACE)
            limit = np.uint32(bits - 1).view(np.float32)
            topics[n] = raw_topics[e]
            values[n] = raw_values[e] * inverses[raw_topics[e]]
            n += _ONE
        for j in range(length):
            topic = raw_topics[first + j]
            topics[n] = topic
            values[n] = raw_values[first + j] * inverses[topic]
            n += np.uint64(keys[j] <= limit)
        topics[starts[r]] = len(inverses)
        values[starts[r]] = base + mass
        starts[r + 1] = n


@kernel
def _divide(
    table: Arrays, heirs: Arrays, keys: np.ndarray, contrast: np.float32, found: Arrays
) -> None:
    old_starts, old_topics, old_values = table
    starts, topics, values = found
    n = 0
    for r, key in enumerate(keys):
        for e in range(old_starts[r], old_starts[r + 1]):
            first = n
            whole = _ZERO
            for heir in heirs[1][heirs[0][old_topics[e]] : heirs[0][old_topics[e] + 1]]:
                noise = np.float32(np.int32(random_bits(key, heir) >> np.uint64(40)) / 2**24)
                topics[n] = heir
                values[n] = np.float32(1) + contrast * noise
                whole = whole + values[n]
                n = n + 1
            for i in range(first, n):
                values[i] = old_values[e] * (values[i] / whole)
        starts[r + 1] = n
