"""Sums that come out the same however they are ordered or grouped."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from psartm.kernels import rows as kernels
from psartm.kernels.counting import summed
from psartm.kernels.fixed_point import Sums
from psartm.tables.cache import RowStore
from psartm.tables.table import Dense, Packed, Table, blank, gathered, nothing, placed

SCORE_SCALE = 2**64
# With 32 bits, a batch's count is lost if it is below 2**-30 of its row's total in the corpus. With
# up to this many batches, a topic loses at most 2**-16 of the row in that way.
MOST_NARROW_BATCHES = 2**14
SPARSE_DELTA = 0.25  # A delta is packed if its fraction of nonzeros is below this.
WAITING_BYTES = 2**26  # Packed rows are added up when more than this is waiting.
SAMPLED_ROWS = 64


class FixedPoint(NamedTuple):
    """How real counts are rounded to integers, whose sum does not depend on their order."""

    scales: np.ndarray  # (W,) float32: the power of two that turns each row's counts into integers.
    dtype: np.dtype

    @classmethod
    def fitting(cls, totals: np.ndarray, n_batches: int) -> Self:
        """Choose the scales from `totals` (W,), the greatest sum that each row can reach."""
        bits, dtype = (30, np.int32) if n_batches <= MOST_NARROW_BATCHES else (50, np.int64)
        return cls(
            np.ldexp(np.float32(1), np.minimum(bits - np.frexp(totals)[1], 120)), np.dtype(dtype)
        )


def fixed_scores(scores: Mapping[str, float]) -> dict[str, int]:
    """Round scores to integers. Python's integers do not overflow, so one scale serves all."""
    return {name: round(float(value) * SCORE_SCALE) for name, value in scores.items()}


def real_scores(scores: Mapping[str, int]) -> dict[str, float]:
    return {name: value / SCORE_SCALE for name, value in scores.items()}


class Delta(NamedTuple):
    """A worker's sums for one shard. The server that receives it may change it."""

    places: np.ndarray  # The place of each row in the shard, in rising order.
    table: Table


class DenseSums:
    """The sum of some deltas, in a dense table that changes in place."""

    def __init__(self, n_rows: int, width: int, dtype: np.dtype) -> None:
        self._sums: Table = nothing(n_rows, width, dtype)

    def add(self, rows: np.ndarray, table: Table) -> None:
        if isinstance(self._sums, Packed):
            if len(rows) == len(self._sums) and isinstance(table, Dense):
                self._sums = table
                return
            self._sums = Dense(self._sums.padded(), table.width)
        kernels.add_rows(table.refs(), self._sums.values, rows)

    def total(self) -> Table:
        return self._sums


class PackedSums:
    """The sum of packed rows. They wait in a list, because adding many at once is much faster.

    Several threads may add at the same time.
    """

    def __init__(self, n_rows: int, width: int, dtype: np.dtype) -> None:
        self._n_rows, self._width, self._dtype = n_rows, width, dtype
        self._parts: deque[tuple[np.ndarray, Packed]] = deque()
        self._most_bytes = WAITING_BYTES

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for _, table in self._parts.copy())

    def add(self, rows: np.ndarray, table: Table) -> None:
        self._parts.append((rows, table.packed()))
        if self.nbytes > self._most_bytes:
            taken = []
            with suppress(IndexError):  # Each part is taken by one thread only.
                while True:
                    taken.append(self._parts.popleft())
            rows = self._rows_of(taken)
            self._parts.append((rows, total := self._sum_of(taken, rows)))
            self._most_bytes = max(WAITING_BYTES, 3 * total.nbytes)

    def touched(self) -> np.ndarray:
        return self._rows_of(self._parts)

    def total(self) -> Packed:
        """The sum of a server's deltas. Each is in order already, so a single one needs no work."""
        if len(self._parts) == 1:
            return placed(self._parts[0][1], self._parts[0][0], self._n_rows)
        return self.of_rows(np.arange(self._n_rows))

    def of_rows(self, rows: np.ndarray) -> Packed:
        """The sums of some rising rows."""
        return self._sum_of(self._parts, rows)

    def _rows_of(self, parts: Iterable[tuple[np.ndarray, Packed]]) -> np.ndarray:
        present = np.zeros(self._n_rows, bool)
        for rows, table in parts:
            present[rows[table.filled_rows()]] = True
        return np.flatnonzero(present).astype(np.int32)

    def _sum_of(self, parts: Iterable[tuple[np.ndarray, Packed]], rows: np.ndarray) -> Packed:
        numbers = np.full(self._n_rows, -1, np.int32)
        numbers[rows] = np.arange(len(rows))
        refs, targets = [np.empty((0, 3), np.int64)], [numbers[:0]]
        for own, table in parts:
            chosen = np.flatnonzero(numbers[own] >= 0)
            refs.append(table.refs(chosen))
            targets.append(numbers[own[chosen]])
        shape = len(rows), self._width
        arrays = summed(np.concatenate(refs), np.concatenate(targets), shape, self._dtype)
        return Packed(*arrays, self._width)


SumsT = TypeVar("SumsT")


class Accumulator(ABC, Generic[SumsT]):
    """A worker's running sum over some batches. Its threads add to it at the same time."""

    dtype: np.dtype  # The type of the integers that it adds.

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    def reserve(self, rows: np.ndarray, table: RowStore) -> None:
        """Make room for some rows of the table that is read. Only the main thread calls this."""

    @abstractmethod
    def sums_for(self, rows: np.ndarray) -> SumsT:
        """The object through which a batch with these rows adds its counts."""

    @abstractmethod
    def touched(self) -> np.ndarray:
        """The rows that may have a sum, in rising order."""

    @abstractmethod
    def table(self, rows: np.ndarray, for_wire: bool) -> Table:
        """The sums of some rows. A table `for_wire` is packed if that makes it smaller."""


class FixedPointAccumulator(Accumulator[Sums]):
    """Sums real counts in fixed point.

    It has the same entries as the table that the batches read.
    """

    def __init__(self, fixed: FixedPoint) -> None:
        self._fixed, self._store = fixed, RowStore(len(fixed.scales))
        self._locks = np.zeros(len(fixed.scales), np.int32)
        self._pieces: dict[bytes, Table] = {}  # The key is the bytes of the piece's row numbers.
        self.n_rows, self.dtype = 0, fixed.dtype

    @property
    def nbytes(self) -> int:
        return self._store.nbytes

    def reserve(self, rows: np.ndarray, table: RowStore) -> None:
        if self.n_rows < len(self._locks) and len(new := rows[~self._store.present.take(rows)]):
            piece = blank(table.get(new).refs, table.pieces[0], self._fixed.dtype)
            self._store.put(new, piece)
            self._pieces[new.tobytes()] = piece
            self.n_rows += len(new)

    def sums_for(self, rows: np.ndarray) -> Sums:
        refs, kind = self._store.get(rows).refs, np.empty(0, self._fixed.dtype)
        return Sums(refs, self._fixed.scales.take(rows), rows, self._locks, kind)

    def touched(self) -> np.ndarray:
        return np.flatnonzero(self._store.present).astype(np.int32)

    def table(self, rows: np.ndarray, for_wire: bool) -> Table:
        # Rows that were reserved together need no copy.
        if (table := self._pieces.get(rows.tobytes())) is None:
            table = gathered(self._store.get(rows).refs, self._store.pieces[0])
        if for_wire and isinstance(table, Dense):
            sample = table.array()[:: -(-len(table) // SAMPLED_ROWS)]
            if np.count_nonzero(sample) < SPARSE_DELTA * sample.size:
                return table.packed()
        return table
