"""Sorting, adding up and moving the entries of documents.

Document d holds the entries indptr[d] : indptr[d + 1].
"""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.counting import trimmed
from psartm.kernels.lanes import lowest_bit


def tidied(
    indptr: np.ndarray, rows: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Sort each document's entries by row, and add up those of one row.

    Entries with a negative row or a count of 0 are left out. The result is a new indptr, each
    entry's index into the rows that occur, the sums as float32, and those rows in order.
    """
    indptr, rows = np.ascontiguousarray(indptr, np.int64), np.ascontiguousarray(rows, np.int32)
    n_marks = (int(rows.max(initial=0)) + 1) // 64 + 1
    marks = np.zeros(n_marks, np.uint64), np.zeros(n_marks // 64 + 1, np.uint64)
    room = np.empty(64 * n_marks), np.empty(n_marks + 1, np.uint64), np.zeros(n_marks, np.uint64)
    found = np.zeros_like(indptr), np.empty(len(rows) + 1, np.int32), np.empty(len(rows) + 1, "f4")
    _tidy(indptr, rows, np.ascontiguousarray(counts), marks, room, found)
    starts, words, sums = trimmed(found)
    used = np.empty(min(len(words), 64 * n_marks), np.int32)
    return starts, words, sums, used[: _localize(room[2], room[0].view(np.int32), used, words)]


def taken(indptr: np.ndarray, values: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """The values of these documents, one after another. A value's size is a multiple of 4 bytes."""
    width = values.itemsize // 4
    starts, stops = indptr[documents] * width, indptr[documents + 1] * width
    found = np.empty((stops - starts).sum(), np.uint32)
    _take(np.ascontiguousarray(values).view(np.uint32), starts, stops, found)
    return found.view(values.dtype)


@kernel
def _tidy(
    indptr: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    marks: tuple[np.ndarray, np.ndarray],
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fill `found` with an indptr, rows and sums.

    A document's rows are found in order through `marks`: one bit for each row, and one bit for
    each 64 of those. Row r has the place r + 1, and all entries that are left out have the place 0.
    The last array of `room` gets the marks of all documents. The inner loops have no branches.
    """
    (low, high), (totals, filled, all_marks), (starts, sorted_rows, sums) = marks, room, found
    n, one, six, last = np.uint64(0), np.uint64(1), np.uint64(6), np.uint64(63)
    for d in range(len(indptr) - 1):
        for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            place = np.uint64(max(rows[i] + 1, 0) * (counts[i] != 0))
            word, bit = place >> six, place & last
            # The row's total so far counts only if it is marked, so `totals` needs no clearing.
            before = np.float64(totals[place]).view(np.uint64) * (low[word] >> bit & one)
            totals[place] = np.uint64(before).view(np.float64) + counts[i]
            low[word] |= one << bit
            high[word >> six] |= one << (word & last)
        n_filled = np.uint64(0)
        for group in range(np.uint64(len(high))):
            mask, high[group] = high[group], 0
            while mask:
                filled[n_filled] = word = (group << six) + lowest_bit(mask)
                all_marks[word] |= low[word]
                n_filled, mask = n_filled + one, mask & (mask - one)
        at = np.uint64(0)
        while at < n_filled:
            word = filled[at]
            mask = low[word]
            place = (word << six) + lowest_bit(mask)
            sorted_rows[n], sums[n] = place - one, totals[place]
            low[word] = mask & (mask - one)
            n += np.uint64(place != 0)
            at += np.uint64(low[word] == 0)
        starts[d + 1] = n
    all_marks[0] &= ~one


@kernel
def _localize(marks: np.ndarray, places: np.ndarray, used: np.ndarray, rows: np.ndarray) -> int:
    """List the marked rows in `used`, and return their number. Each of `rows` becomes an index."""
    n, one = 0, np.uint64(1)
    for word in range(np.uint64(len(marks))):
        mask = marks[word]
        while mask:
            row = (word << np.uint64(6)) + lowest_bit(mask) - one
            places[row], used[n] = n, row
            n, mask = n + 1, mask & (mask - one)
    for i in range(np.uint64(len(rows))):
        rows[i] = places[np.uint32(rows[i])]
    return n


@kernel
def _take(values: np.ndarray, starts: np.ndarray, stops: np.ndarray, found: np.ndarray) -> None:
    n = 0
    for d in range(len(starts)):
        source, target = values[starts[d] : stops[d]], found[n:]
        for i in range(np.uint64(len(source))):
            target[i] = source[i]
        n += len(source)
