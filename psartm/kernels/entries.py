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
    indptr = np.ascontiguousarray(indptr, np.int64)
    rows = np.ascontiguousarray(rows, np.int32)
    n_marks = (int(rows.max(initial=0)) + 1) // 64 + 1
    marks = np.zeros(n_marks, np.uint64), np.zeros(n_marks // 64 + 1, np.uint64)
    room = np.empty(64 * n_marks), np.empty(n_marks + 1, np.uint64), np.zeros(n_marks, np.uint64)
    found = _room_for(indptr, len(rows))
    _tidy(indptr, rows, np.ascontiguousarray(counts, np.float32), marks, room, found)
    starts, words, sums = trimmed(found)
    used = np.empty(min(len(words), 64 * n_marks), np.int32)
    return starts, words, sums, used[: _localize(room[2], room[0].view(np.int32), used, words)]


def summed(
    indptr: np.ndarray, numbers: np.ndarray, counts: np.ndarray | None, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Add up the entries of one number in each document, and keep the order of first appearance.

    Without counts (N,) float64, each entry counts 1. `columns` int32 replaces each number, and a
    negative one leaves it out. The result is an indptr, the columns, their float32 sums, and the
    number of entries that were left out.
    """
    size = int(np.diff(indptr).max(initial=0)) + 1
    room = np.zeros(len(columns)), np.zeros(len(columns), np.int32), np.empty(size, np.uint32)
    found = _room_for(indptr, len(numbers))
    left_out = _sum(indptr, numbers, np.ones(1) if counts is None else counts, columns, room, found)
    return *trimmed(found), left_out


def column_sums(
    columns: np.ndarray, counts: np.ndarray, n_columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's sum as float64, and its number of entries as int32."""
    sums = np.zeros(n_columns)
    sizes = np.zeros(n_columns, np.int32)
    _sum_columns(columns, counts, sums, sizes)
    return sums, sizes


def totals_by_kind(
    words: np.ndarray, counts: np.ndarray, kinds: np.ndarray, n_kinds: int
) -> np.ndarray:
    """The sum of the counts for each kind, added in order. kinds: (R,) int32, by word."""
    totals = np.zeros(n_kinds)
    _sum_kinds(words, counts, kinds, totals)
    return totals


def taken(indptr: np.ndarray, values: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """The values of these documents, one after another."""
    starts = indptr[documents] * values.itemsize
    stops = indptr[documents + 1] * values.itemsize
    found = np.empty((stops - starts).sum(), np.uint8)
    _take(np.ascontiguousarray(values).view(np.uint8), starts, stops, found)
    return found.view(values.dtype)


def _room_for(indptr: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A kernel may write one entry more than it keeps."""
    return np.zeros_like(indptr), np.empty(size + 1, np.int32), np.empty(size + 1, np.float32)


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
    low, high = marks
    totals, filled, all_marks = room
    starts, sorted_rows, sums = found
    n = np.uint64(0)
    one = np.uint64(1)
    six = np.uint64(6)
    last = np.uint64(63)
    for d in range(len(indptr) - 1):
        for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            place = np.uint64(max(rows[i] + 1, 0) * (counts[i] != 0))
            word = place >> six
            bit = place & last
            # The row's total so far counts only if it is marked, so `totals` needs no clearing.
            before = np.float64(totals[place]).view(np.uint64) * (low[word] >> bit & one)
            totals[place] = np.uint64(before).view(np.float64) + counts[i]
            low[word] |= one << bit
            high[word >> six] |= one << (word & last)
        n_filled = np.uint64(0)
        for group in range(np.uint64(len(high))):
            mask = high[group]
            high[group] = 0
            while mask:
                word = (group << six) + lowest_bit(mask)
                filled[n_filled] = word
                all_marks[word] |= low[word]
                n_filled = n_filled + one
                mask = mask & (mask - one)
        at = np.uint64(0)
        while at < n_filled:
            word = filled[at]
            mask = low[word]
            place = (word << six) + lowest_bit(mask)
            sorted_rows[n] = place - one
            sums[n] = totals[place]
            low[word] = mask & (mask - one)
            n += np.uint64(place != 0)
            at += np.uint64(low[word] == 0)
        starts[d + 1] = n
    all_marks[0] &= ~one


@kernel
def _localize(marks: np.ndarray, places: np.ndarray, used: np.ndarray, rows: np.ndarray) -> int:
    """List the marked rows in `used`, and return their number. Each of `rows` becomes an index."""
    n = 0
    one = np.uint64(1)
    for word in range(np.uint64(len(marks))):
        mask = marks[word]
        while mask:
            row = (word << np.uint64(6)) + lowest_bit(mask) - one
            places[row] = n
            used[n] = row
            n = n + 1
            mask = mask & (mask - one)
    for i in range(np.uint64(len(rows))):
        rows[i] = places[np.uint32(rows[i])]
    return n


@kernel
def _sum(
    indptr: np.ndarray,
    numbers: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """`counts` may hold one value for all entries. `totals` and `sizes` start as zeros."""
    totals, sizes, distinct = room
    starts, kept, sums = found
    n = np.uint64(0)
    left_out = 0
    step = np.uint64(len(counts) > 1)
    for d in range(len(indptr) - 1):
        n_distinct = np.uint64(0)
        for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            number = np.uint32(numbers[i])
            distinct[n_distinct] = number
            n_distinct += np.uint64(sizes[number] == 0)
            sizes[number] += 1
            totals[number] += counts[i * step]
        for number in distinct[:n_distinct]:
            kept[n] = columns[number]
            sums[n] = totals[number]
            left_out += sizes[number] * (columns[number] < 0)
            n += np.uint64(columns[number] >= 0)
            totals[number] = 0
            sizes[number] = 0
        starts[d + 1] = n
    return left_out


@kernel
def _sum_columns(
    columns: np.ndarray, counts: np.ndarray, sums: np.ndarray, sizes: np.ndarray
) -> None:
    for i in range(np.uint64(len(columns))):
        column = np.uint32(columns[i])
        sizes[column] += 1
        sums[column] += counts[i]


@kernel
def _sum_kinds(
    words: np.ndarray, counts: np.ndarray, kinds: np.ndarray, totals: np.ndarray
) -> None:
    # The current kind's total stays in a register.
    current = 0
    total = 0.0
    for i in range(np.uint64(len(words))):
        kind = kinds[np.uint32(words[i])]
        if kind != current:
            totals[current] = total
            current = kind
            total = totals[kind]
        total += counts[i]
    totals[current] = total


@kernel
def _take(values: np.ndarray, starts: np.ndarray, stops: np.ndarray, found: np.ndarray) -> None:
    n = 0
    for d in range(len(starts)):
        source = values[starts[d] : stops[d]]
        target = found[n:]
        for i in range(np.uint64(len(source))):
            target[i] = source[i]
        n += len(source)
