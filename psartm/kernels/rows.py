"""Copying rows between dense tables, packed tables and the addresses in `refs`."""

import numpy as np

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, topics_at, values_at
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import LANES


@kernel
def add_rows(refs: np.ndarray, table: np.ndarray, places: np.ndarray) -> None:
    """Add the rows at refs (R, 3) to table[places], which is dense and has the same dtype."""
    for i, place in enumerate(places):
        values = values_at(refs[i, VALUES], table)
        row = table[place]
        if refs[i, TOPICS]:
            topics = topics_at(refs[i, TOPICS])
            for j in range(refs[i, LENGTH]):
                row[topics[j]] += values[j]
        else:
            for t in range(len(row)):
                row[t] += values[t]


@kernel
def copy_rows(refs: np.ndarray, values: np.ndarray, topics: np.ndarray) -> None:
    """Copy the rows at refs (R, 3) end to end into `values`, and any topics into `topics`."""
    end = np.uint64(0)
    for i in range(len(refs)):
        length = np.uint64(refs[i, LENGTH])
        source = values_at(refs[i, VALUES], values)
        for j in range(length):
            values[end + j] = source[j]
        if refs[i, TOPICS]:
            listed = topics_at(refs[i, TOPICS])
            for j in range(length):
                topics[end + j] = listed[j]
        end += length


@kernel
def count_nonzeros(table: np.ndarray, lengths: np.ndarray) -> None:
    """Overwrite lengths (R,) with the number of nonzeros in each row of table (R, P)."""
    for w in range(len(table)):
        lengths[w] = _nonzeros(table[w], np.uint64(0), np.uint64(table.shape[1]))


@kernel
def pack(table: np.ndarray, values: np.ndarray, topics: np.ndarray) -> None:
    """Write the nonzeros of table (R, P) into values and topics. Both need one spare element."""
    end = np.uint64(0)
    for w in range(len(table)):
        row = table[w]
        for first in range(np.uint64(0), np.uint64(len(row)), np.uint64(LANES)):
            if _nonzeros(row, first, np.uint64(LANES)):
                for t in range(first, first + np.uint64(LANES)):
                    # Zeros are stored too, and then overwritten. That avoids a branch.
                    values[end] = row[t]
                    topics[end] = t
                    end += np.uint64(row[t] != 0)


@helper
def _nonzeros(row: np.ndarray, first: np.uint64, n: np.uint64) -> int:
    found = np.int32(0)
    for j in range(n):
        found = np.int32(found + np.int32(row[first + j] != 0))
    return found
