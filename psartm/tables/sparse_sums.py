"""Changes to a sparse table of integer counts. A change may fill an entry that was zero."""

from collections.abc import Callable
from functools import partial

import numpy as np

from psartm.kernels import counting
from psartm.tables.sums import Accumulator
from psartm.tables.table import Packed, gathered, nothing, placed


def from_entries(
    rows: np.ndarray, topics: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> Packed:
    """Make a packed table from (row, topic, value) entries. Entries at one position add up."""
    return Packed(*counting.counted(rows, topics, values, shape), shape[1])


def plus(a: Packed, b: Packed) -> Packed:
    if not len(a.values):
        return b
    return Packed(*counting.added(*((x.starts, x.topics, x.values) for x in (a, b))), a.width)


# A batch step calls it with its changes, which have a row for each row of the batch.
SparseSums = Callable[[Packed], None]


class SparseAccumulator(Accumulator[SparseSums]):
    """Sums integer counts at any position. It keeps each batch's changes until the push."""

    dtype = np.dtype(np.int32)

    def __init__(self, n_rows: int, width: int) -> None:
        self._n_rows, self._width = n_rows, width
        self._changes: list[tuple[np.ndarray, Packed]] = []

    @property
    def nbytes(self) -> int:
        return sum(change.nbytes for _, change in self._changes)

    def sums_for(self, rows: np.ndarray) -> SparseSums:
        return partial(self._add, rows)

    def touched(self) -> np.ndarray:
        present = np.zeros(self._n_rows, bool)
        for rows, change in self._changes:
            present[rows[change.filled_rows()]] = True
        return np.flatnonzero(present).astype(np.int32)

    def table(self, rows: np.ndarray, for_wire: bool) -> Packed:
        numbers, parts = np.full(self._n_rows, -1), [nothing(len(rows), self._width, self.dtype)]
        numbers[rows] = np.arange(len(rows))
        for own, change in self._changes:
            chosen = np.flatnonzero(numbers[own] >= 0)
            part = gathered(change.refs(chosen), change).packed()
            parts.append(placed(part, numbers[own[chosen]], len(rows)))
        # Tables of similar sizes are added first, so that no entry is copied often.
        while len(parts) > 1:
            parts.append(plus(parts.pop(0), parts.pop(0)))
        return parts[0]

    def _add(self, rows: np.ndarray, change: Packed) -> None:
        self._changes.append((rows, change))
