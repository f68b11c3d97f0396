"""Sparse tables of counts: making one from single entries, and adding some together."""

from typing import Any

import numpy as np

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, topics_at, values_at
from psartm.kernels.compiler import kernel
from psartm.kernels.lanes import lowest_bit

# A table in CSR form: row starts, uint16 topics that rise within a row, and the values.
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


def counted(
    rows: np.ndarray, topics: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> Arrays:
    """Make a table from entries, each array (N,). Equal positions add up, and zeros are left out.

    It uses two counting sorts, so its time is linear.
    """
    by_topic, by_row = np.empty((2, len(rows)), np.int32)
    rows, topics, values = (np.ascontiguousarray(a, np.int32) for a in (rows, topics, values))
    _sort(topics, np.arange(len(rows), dtype=np.int32), np.zeros(shape[1] + 1, np.int64), by_topic)
    _sort(rows, by_topic, ends := np.zeros(shape[0] + 1, np.int64), by_row)
    found = room_for(shape[0], len(rows))
    _add_up(ends, by_row, topics, values, found)
    return trimmed(found)


def added(a: Arrays, b: Arrays) -> Arrays:
    """The sum of two tables with the same number of rows, without zeros."""
    found = room_for(len(a[0]) - 1, len(a[1]) + len(b[1]))
    _merge(a, b, found)
    return trimmed(found)


def summed(refs: np.ndarray, rows: np.ndarray, shape: tuple[int, int], dtype: Any) -> Arrays:
    """Add up packed rows, each into the row that `rows` gives it. Zeros are left out.

    Their topics may be in any order, and may repeat. The time is that of their entries.
    """
    order = np.argsort(rows, kind="stable")
    ends = np.cumsum(np.bincount(rows, minlength=shape[0]))
    size = np.minimum(np.bincount(rows, refs[:, LENGTH]), shape[1]).sum()
    found, marks = room_for(shape[0], int(size), dtype), np.zeros(shape[1] // 64 + 1, np.uint64)
    _sum_rows(refs.take(order, axis=0), ends, np.zeros(shape[1], dtype), marks, found)
    return trimmed(found)


def room_for(n_rows: int, size: int, dtype: Any = np.int32) -> Arrays:
    """Arrays for a kernel to fill. It may write one entry more than it keeps."""
    return np.zeros(n_rows + 1, np.int64), np.empty(size + 1, np.uint16), np.empty(size + 1, dtype)


def trimmed(found: Arrays) -> Arrays:
    return found[0], found[1][: found[0][-1]], found[2][: found[0][-1]]


@kernel
def _sort(keys: np.ndarray, items: np.ndarray, places: np.ndarray, order: np.ndarray) -> None:
    """Overwrite order (N,) with the items, sorted stably by keys[item].

    `places` must start as zeros. Afterwards places[k] is where the items of key k end.
    """
    for key in keys:
        places[np.uint32(key + 1)] += 1
    for key in range(1, len(places)):
        places[key] += places[key - 1]
    for item in items:
        key = np.uint32(keys[np.uint32(item)])
        order[np.uint64(places[key])] = item
        places[key] += 1


@kernel
def _add_up(
    ends: np.ndarray, order: np.ndarray, topics: np.ndarray, values: np.ndarray, found: Arrays
) -> None:
    """Fill `found` from the entries, which `order` sorts by row and topic."""
    starts, kept, sums = found
    n, first = 0, 0
    for row in range(len(starts) - 1):
        last, total = -1, 0
        for item in order[first : ends[row]]:
            topic = topics[np.uint32(item)]
            is_new = topic != last
            n += is_new & (total != 0)
            last, total = topic, total * (not is_new) + values[np.uint32(item)]
            kept[np.uint64(n)], sums[np.uint64(n)] = topic, total
        n += total != 0
        starts[row + 1], first = n, ends[row]


@kernel
def _merge(a: Arrays, b: Arrays, found: Arrays) -> None:
    """Fill `found` with a + b, row by row."""
    (a_starts, a_topics, a_values), (b_starts, b_topics, b_values) = a, b
    starts, topics, values = found
    n = i = np.uint64(0)
    one = np.uint64(1)
    for row in range(len(starts) - 1):
        end = np.uint64(a_starts[row + 1])
        for j in range(np.uint64(b_starts[row]), np.uint64(b_starts[row + 1])):
            topic, value = b_topics[j], b_values[j]
            while i < end and a_topics[i] < topic:
                topics[n], values[n] = a_topics[i], a_values[i]
                n, i = n + one, i + one
            if i < end and a_topics[i] == topic:
                value, i = value + a_values[i], i + one
            topics[n], values[n] = topic, value
            n += np.uint64(value != 0)
        while i < end:
            topics[n], values[n] = a_topics[i], a_values[i]
            n, i = n + one, i + one
        starts[row + 1] = n


@kernel
def _sum_rows(
    refs: np.ndarray, ends: np.ndarray, row: np.ndarray, marks: np.ndarray, found: Arrays
) -> None:
    """Add each row up in `row` (T,). `marks` has a bit for each topic, to find them in order."""
    starts, topics, values = found
    n, first, one = np.uint64(0), 0, np.uint64(1)
    for r, end in enumerate(ends):
        for i in range(first, end):
            own, added = topics_at(refs[i, TOPICS]), values_at(refs[i, VALUES], values)
            for j in range(np.uint64(refs[i, LENGTH])):
                topic = np.uint64(own[j])
                row[topic] += added[j]
                marks[topic >> np.uint64(6)] |= one << (topic & np.uint64(63))
        for word in range(np.uint64(len(marks) if first < end else 0)):
            mask, marks[word] = marks[word], 0
            while mask:
                topic = (word << np.uint64(6)) + lowest_bit(mask)
                topics[n], values[n], row[topic] = topic, row[topic], 0
                n, mask = n + np.uint64(values[n] != 0), mask & (mask - one)
        starts[r + 1], first = n, end
