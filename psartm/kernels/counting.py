"""Adding sparse tables of counts together."""

from typing import Any

import numpy as np

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, topics_at, values_at
from psartm.kernels.compiler import kernel
from psartm.kernels.lanes import lowest_bit

# A table in CSR form: row starts, uint16 topics that rise within a row, and the values.
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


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
    found = room_for(shape[0], int(size), dtype)
    marks = np.zeros(shape[1] // 64 + 1, np.uint64)
    _sum_rows(refs.take(order, axis=0), ends, np.zeros(shape[1], dtype), marks, found)
    return trimmed(found)


def room_for(n_rows: int, size: int, dtype: Any = np.int32) -> Arrays:
    """Arrays for a kernel to fill. It may write one entry more than it keeps."""
    return np.zeros(n_rows + 1, np.int64), np.empty(size + 1, np.uint16), np.empty(size + 1, dtype)


def trimmed(found: Arrays) -> Arrays:
    return found[0], found[1][: found[0][-1]], found[2][: found[0][-1]]


@kernel
def _merge(a: Arrays, b: Arrays, found: Arrays) -> None:
    """Fill `found` with a + b, row by row."""
    a_starts, a_topics, a_values = a
    b_starts, b_topics, b_values = b
    starts, topics, values = found
    n = i = np.uint64(0)
    one = np.uint64(1)
    for row in range(len(starts) - 1):
        end = np.uint64(a_starts[row + 1])
        for j in range(np.uint64(b_starts[row]), np.uint64(b_starts[row + 1])):
            topic = b_topics[j]
            value = b_values[j]
            while i < end and a_topics[i] < topic:
                topics[n] = a_topics[i]
                values[n] = a_values[i]
                n = n + one
                i = i + one
            if i < end and a_topics[i] == topic:
                value = value + a_values[i]
                i = i + one
            topics[n] = topic
            values[n] = value
            n += np.uint64(value != 0)
        while i < end:
            topics[n] = a_topics[i]
            values[n] = a_values[i]
            n = n + one
            i = i + one
        starts[row + 1] = n


@kernel
def _sum_rows(
    refs: np.ndarray, ends: np.ndarray, row: np.ndarray, marks: np.ndarray, found: Arrays
) -> None:
    """Add each row up in `row` (T,). `marks` has a bit for each topic, to find them in order."""
    starts, topics, values = found
    n = np.uint64(0)
    first = 0
    one = np.uint64(1)
    for r, end in enumerate(ends):
        for i in range(first, end):
            own = topics_at(refs[i, TOPICS])
            added = values_at(refs[i, VALUES], values)
            for j in range(np.uint64(refs[i, LENGTH])):
                topic = np.uint64(own[j])
                row[topic] += added[j]
                marks[topic >> np.uint64(6)] |= one << (topic & np.uint64(63))
        for word in range(np.uint64(len(marks) if first < end else 0)):
            mask = marks[word]
            marks[word] = 0
            while mask:
                topic = (word << np.uint64(6)) + lowest_bit(mask)
                topics[n] = topic
                values[n] = row[topic]
                row[topic] = 0
                n = n + np.uint64(values[n] != 0)
                mask = mask & (mask - one)
        starts[r + 1] = n
        first = end
