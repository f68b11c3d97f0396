"""Sparse tables of integer counts: making one from single entries, and adding two."""

import numpy as np

from psartm.kernels.compiler import kernel

# A table in CSR form: row starts, uint16 topics that rise within a row, and int32 values.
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
    found = _room(shape[0], len(rows))
    _add_up(ends, by_row, topics, values, found)
    return _trimmed(found)


def added(a: Arrays, b: Arrays) -> Arrays:
    """The sum of two tables with the same number of rows, without zeros."""
    found = _room(len(a[0]) - 1, len(a[1]) + len(b[1]))
    _merge(a, b, found)
    return _trimmed(found)


def _room(n_rows: int, size: int) -> Arrays:
    return (
        np.zeros(n_rows + 1, np.int64),
        np.empty(size + 1, np.uint16),
        np.empty(size + 1, np.int32),
    )


def _trimmed(found: Arrays) -> Arrays:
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
