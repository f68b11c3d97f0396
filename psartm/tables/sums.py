"""Sums that come out the same however they are ordered or grouped."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from psartm.kernels import rows as kernels
from psartm.kernels.addresses import LENGTH
from psartm.kernels.counting import summed
from psartm.kernels.fixed_point import Sums
from psartm.tables.cache import RowStore
from psartm.tables.crew import ALONE, Crew
from psartm.tables.table import (
    Dense,
    Packed,
    Table,
    blank,
    gathered,
    nothing,
    placed,
    require_type,
    stacked,
)
from psartm.util.iterables import starts_of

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

    @classmethod
    def uniform(cls, totals: np.ndarray) -> Self:
        """64-bit sums, with the same scale for every row whose total is below 2**32."""
        exponents = np.minimum(62 - np.frexp(totals)[1], 30)
        return cls(np.ldexp(np.float32(1), exponents), np.dtype(np.int64))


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

    def __init__(self, n_rows: int, width: int, dtype: np.dtype, crew: Crew = ALONE) -> None:
        self._sums: Table = nothing(n_rows, width, dtype)
        self._crew = crew

    def add(self, rows: np.ndarray, table: Table) -> None:
        require_type(table, self._sums.values.dtype)
        if isinstance(self._sums, Packed):
            if len(rows) == len(self._sums) and isinstance(table, Dense):
                self._sums = table
                return
            self._sums = Dense(self._sums.padded(), table.width)
        refs = table.refs()
        values = self._sums.values
        starts = starts_of(refs[:, LENGTH])
        self._crew.over(lambda span: kernels.add_rows(refs[span], values, rows[span]), starts)

    def total(self) -> Table:
        return self._sums

    def copy(self) -> Table:
        """The total so far, which later additions do not change."""
        return replace(self._sums, values=self._sums.values.copy())


class PackedSums:
    """The sum of packed rows. They wait in a list, because adding many at once is much faster.

    Several threads may add at the same time. The rows of each addition must be rising.
    """

    def __init__(self, n_rows: int, width: int, dtype: np.dtype, crew: Crew = ALONE) -> None:
        self._n_rows = n_rows
        self._width = width
        self._dtype = dtype
        self._crew = crew
        self._parts: deque[Delta] = deque()
        self._most_bytes = WAITING_BYTES
        self.nbytes = 0  # Threads may miss each other's changes, so it is only an estimate.

    def add(self, rows: np.ndarray, table: Table) -> None:
        require_type(table, self._dtype)
        packed = table.packed()
        self._parts.append(Delta(rows, packed))
        self.nbytes += packed.nbytes
        if self.nbytes > self._most_bytes:
            self.nbytes = 0
            taken = []
            with suppress(IndexError):  # Each part is taken by one thread only.
                while True:
                    taken.append(self._parts.popleft())
            total = filled(self._sum_of(taken))
            self._parts.append(total)
            self.nbytes += total.table.nbytes
            self._most_bytes = max(WAITING_BYTES, 3 * total.table.nbytes)

    def total(self) -> Packed:
        """The sum of a server's deltas. Each is in order already, so a single one needs no work."""
        if len(self._parts) == 1:
            return placed(self._parts[0].table.packed(), self._parts[0].places, self._n_rows)
        return self._sum_of(self._parts)

    copy = total

    def of_rows(self, rows: np.ndarray) -> Packed:
        """The sums of some rows."""
        numbers = np.full(self._n_rows, -1, np.int32)
        numbers[rows] = np.arange(len(rows))
        pieces = []
        for own, table in self._parts:
            targets = numbers.take(own)
            chosen = np.flatnonzero(targets >= 0)
            pieces.append((table.refs(chosen), targets[chosen]))
        return self._summed(pieces, len(rows))

    def _sum_of(self, parts: Collection[Delta]) -> Packed:
        def of_span(span: slice) -> Packed:
            pieces = []
            for own, table in parts:
                first, end = own.searchsorted((span.start, span.stop))
                pieces.append((table[first:end].refs(), own[first:end] - span.start))
            return self._summed(pieces, span.stop - span.start)

        # The largest part shows well enough where the work is.
        places, largest = max(parts, key=lambda part: part.table.nbytes, default=self._nothing)
        starts = placed(largest.packed(), places, self._n_rows).starts * len(parts)
        return stacked(self._crew.over(of_span, starts), self._crew)

    @property
    def _nothing(self) -> Delta:
        return Delta(np.empty(0, np.int32), nothing(0, self._width, self._dtype))

    def _summed(self, pieces: list[tuple[np.ndarray, np.ndarray]], n_rows: int) -> Packed:
        """Each piece has the addresses of some rows, and the rows that they are added to."""
        pieces.append((self._nothing.table.refs(), self._nothing.places))
        refs, targets = map(np.concatenate, zip(*pieces, strict=True))
        return Packed(*summed(refs, targets, (n_rows, self._width), self._dtype), self._width)


def filled(table: Packed) -> Delta:
    """The rows that hold something. It copies none of their entries."""
    places = np.flatnonzero(table.filled_rows()).astype(np.int32)
    return Delta(places, replace(table, starts=np.append(0, table.starts[1:][places])))


SumsT = TypeVar("SumsT")


class Accumulator(ABC, Generic[SumsT]):
    """A worker's running sum over some batches. Its threads add to it at the same time."""

    dtype: np.dtype  # The type of the integers that it adds.

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    def reserve(self, rows: Sequence[np.ndarray], table: RowStore) -> None:
        """Make room for some lists of rows, like those of the table. Only the main thread may."""

    @abstractmethod
    def sums_for(self, rows: np.ndarray) -> SumsT:
        """The object through which a batch with these rows adds its counts."""

    @abstractmethod
    def deltas(self, shards: Sequence[np.ndarray], for_wire: bool) -> list[Delta | None]:
        """The sums for some shards, each given by its rows. A shard without any gets None.

        A table `for_wire` is packed if that makes it smaller.
        """


class FixedPointAccumulator(Accumulator[Sums]):
    """Sums real counts in fixed point.

    It has the same entries as the table that the batches read.
    """

    def __init__(self, fixed: FixedPoint) -> None:
        self._fixed = fixed
        self._store = RowStore(len(fixed.scales))
        self._locks = np.zeros(len(fixed.scales), np.int32)
        self._pieces: dict[bytes, Table] = {}  # The key is the bytes of the piece's row numbers.
        self.n_rows = 0
        self.dtype = fixed.dtype

    @property
    def nbytes(self) -> int:
        return self._store.nbytes

    def reserve(self, rows: Sequence[np.ndarray], table: RowStore) -> None:
        for listed in rows if self.n_rows < len(self._locks) else ():
            new = listed[~self._store.present.take(listed)]
            if len(new):
                piece = blank(table.get(new).refs, table.pieces[0], self._fixed.dtype)
                self._store.put(new, piece)
                self._pieces[new.tobytes()] = piece
                self.n_rows += len(new)

    def sums_for(self, rows: np.ndarray) -> Sums:
        refs = self._store.get(rows).refs
        kind = np.empty(0, self._fixed.dtype)
        return Sums(refs, self._fixed.scales.take(rows), rows, self._locks, kind)

    def deltas(self, shards: Sequence[np.ndarray], for_wire: bool) -> list[Delta | None]:
        return [self._delta(rows, for_wire) for rows in shards]

    def _delta(self, shard: np.ndarray, for_wire: bool) -> Delta | None:
        places = np.flatnonzero(self._store.present.take(shard)).astype(np.int32)
        rows = shard.take(places)
        if not len(rows):
            return None
        # Rows that were reserved together need no copy.
        table = self._pieces.get(rows.tobytes())
        if table is None:
            table = gathered(self._store.get(rows).refs, self._store.pieces[0])
        if for_wire and isinstance(table, Dense):
            sample = table.array()[:: -(-len(table) // SAMPLED_ROWS)]
            if np.count_nonzero(sample) < SPARSE_DELTA * sample.size:
                table = table.packed()
        return Delta(places, table)
