"""The two steps that go word by word: filling the cells with phi, and collecting their counts."""

import numpy as np

from psartm.kernels.active.arrays import Cells, Entries, Slots
from psartm.kernels.active.moves import gather, store_whole
from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, floats_at, topics_at
from psartm.kernels.compiler import kernel
from psartm.kernels.counting import Arrays
from psartm.kernels.lanes import (
    LANES,
    aligned,
    load,
    prefetch,
    splat,
    store,
)
from psartm.util.iterables import lengths_of, starts_of

_AHEAD = 32  # Entries. Their cells lie far apart, so the processor must be told of them early.
_ONE = np.uint64(1)
_LANES = np.uint64(LANES)


def cell_starts(indptr: np.ndarray, slot_starts: np.ndarray) -> np.ndarray:
    return starts_of(-(-lengths_of(indptr) // LANES) * LANES * lengths_of(slot_starts))


def cells_of_phi(entries: Entries, slots: Slots, smoothing: np.ndarray) -> Cells:
    starts = cell_starts(entries.indptr, slots.starts)
    n = entries.indptr[-1] - entries.indptr[0]
    cells = Cells(
        starts=starts,
        values=aligned(np.empty, starts[-1], np.float32),
        word_ends=np.zeros(len(entries.phi) + 1, np.int64),
        places=np.zeros(n + _AHEAD, np.int64),
        documents=np.empty(n, np.uint32),
    )
    _sort_by_word(entries, slots.starts, cells)
    _fill(entries, slots, smoothing, smoothing.copy(), cells)
    return cells


def collected(entries: Entries, slots: Slots, cells: Cells, used: np.ndarray) -> Arrays:
    """The whole counts in the cells, by row. A topic may appear several times in a row.

    `used` (D,) is the number of each document's first slots that may have a count.
    """
    room = int(np.diff(entries.indptr) @ used) + LANES
    starts = np.zeros(len(entries.phi) + 1, np.int64)
    topics = np.empty(room, np.uint16)
    values = np.empty(room, np.int32)
    _collect(slots, cells, used, (starts, topics, values))
    for array in topics, values:
        array.resize(starts[-1], refcheck=False)
    return starts, topics, values


@kernel
def _sort_by_word(entries: Entries, slot_starts: np.ndarray, cells: Cells) -> None:
    indptr = entries.indptr
    ends = cells.word_ends
    for e in range(np.uint64(indptr[0]), np.uint64(indptr[-1])):
        ends[np.uint64(entries.words[e] + 1)] += 1
    for r in range(1, len(ends)):
        ends[r] += ends[r - 1]
    for d in range(len(indptr) - 1):
        cell = cells.starts[d]
        width = slot_starts[d + 1] - slot_starts[d]
        for e in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            word = np.uint64(entries.words[e])
            i = np.uint64(ends[word])
            cells.places[i] = cell
            cells.documents[i] = d
            ends[word] += 1
            cell += width
        for spare in range(cell, cells.starts[d + 1], LANES):
            store(cells.values, spare, splat(np.float32(0)))


@kernel
def _fill(
    entries: Entries, slots: Slots, smoothing: np.ndarray, rows: np.ndarray, cells: Cells
) -> None:
    """Unpack each row on top of its smoothing, and copy the active topics' values from there."""
    first = np.uint64(0)
    for r in range(len(entries.phi)):
        end = np.uint64(cells.word_ends[r])
        if first == end:
            continue
        values = floats_at(entries.phi[r, VALUES])
        topics = topics_at(entries.phi[r, TOPICS])
        length = np.uint64(entries.phi[r, LENGTH])
        row = rows[entries.modalities[r]]
        empty = smoothing[entries.modalities[r]]
        for j in range(length):
            row[topics[j]] += values[j]
        for i in range(first, end):
            prefetch(cells.values, cells.places[i + np.uint64(_AHEAD)])
            prefetch(cells.values, cells.places[i + np.uint64(_AHEAD)] + LANES)
            d = np.uint64(cells.documents[i])
            cell = cells.places[i]
            for slot in range(slots.starts[d], slots.starts[d + _ONE], LANES):
                store(cells.values, cell, gather(row, slots.topics, slot))
                cell += LANES
        if length * _LANES > len(row):
            for t in range(len(row)):
                row[t] = empty[t]
        else:
            for j in range(length):
                row[topics[j]] = empty[topics[j]]
        first = end


@kernel
def _collect(slots: Slots, cells: Cells, used: np.ndarray, found: Arrays) -> None:
    starts, topics, values = found
    n = 0
    first = np.uint64(0)
    for r in range(len(starts) - 1):
        end = np.uint64(cells.word_ends[r])
        for i in range(first, end):
            prefetch(cells.values, cells.places[i + np.uint64(_AHEAD)])
            d = np.uint64(cells.documents[i])
            for j in range(0, used[d], LANES):
                counts = load(cells.values, cells.places[i] + j)
                n += store_whole(counts, slots.topics, slots.starts[d] + j, values, topics, n)
        starts[r + 1] = n
        first = end
