"""A table of rows, either dense or packed to its nonzeros.

A table never changes once it is shared.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse

from psartm.kernels import rows as kernels
from psartm.kernels.addresses import LENGTH, TOPICS, VALUES
from psartm.kernels.counting import summed
from psartm.kernels.lanes import aligned_empty, aligned_zeros, padded
from psartm.tables.crew import ALONE, Crew
from psartm.util.iterables import starts_of

MAX_WIDTH = 2**16 - 16  # Topic numbers are stored as uint16.
PACKED_PARTS = "values", "topics", "lengths"
_NO_TOPICS = np.empty(0, np.uint16)
# Kernels compute in float32, and add up in integers.
VALUE_TYPES = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.int64)
_TOPIC_TYPES = (_NO_TOPICS.dtype,)


@dataclass(frozen=True, eq=False)
class Dense:
    """A table that stores every value."""

    values: np.ndarray  # (rows, padded(width)), with zeros in the padding.
    width: int

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.values[rows], self.width)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def refs(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The addresses of some rows, or of all rows. See `kernels.addresses`."""
        numbers = np.arange(len(self)) if rows is None else rows.astype(np.int64)
        refs = np.zeros((len(numbers), 3), np.int64)
        refs[:, VALUES] = _address(self.values, VALUE_TYPES) + numbers * self.values.strides[0]
        refs[:, LENGTH] = self.values.shape[1]
        return refs

    def take(self, rows: np.ndarray) -> Self:
        values = aligned_empty(len(rows), self.width, self.values.dtype)
        return type(self)(self.values.take(rows, axis=0, out=values, mode="clip"), self.width)

    def padded(self) -> np.ndarray:
        return self.values

    def array(self) -> np.ndarray:
        return self.values[:, : self.width]

    def filled_rows(self) -> np.ndarray:
        return np.asarray(self.values.any(axis=1))

    def packed(self) -> "Packed":
        starts = np.zeros(len(self) + 1, np.int64)
        kernels.count_nonzeros(self.values, starts[1:])
        n = np.cumsum(starts, out=starts)[-1]
        values = np.empty(n + 1, self.values.dtype)
        topics = np.empty(n + 1, np.uint16)
        kernels.pack(self.values, values, topics)
        return Packed(starts, topics[:n], values[:n], self.width)

    def stored(self) -> dict[str, np.ndarray]:
        """The arrays that a file keeps. `restored` makes the table from them again."""
        return {"values": self.array()}


@dataclass(frozen=True, eq=False)
class Packed:
    """A table that stores only its nonzeros, in CSR form. It has the same methods as `Dense`."""

    starts: np.ndarray  # (rows + 1,) int64. Row r has the entries starts[r] : starts[r + 1].
    topics: np.ndarray  # The column of each entry, as uint16, in rising order within a row.
    values: np.ndarray
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice) -> Self:
        first, last, _ = rows.indices(len(self))
        entries = slice(self.starts[first], self.starts[last])
        starts = self.starts[first : last + 1] - entries.start
        return type(self)(starts, self.topics[entries], self.values[entries], self.width)

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.topics.nbytes + self.values.nbytes

    def refs(self, rows: np.ndarray | None = None) -> np.ndarray:
        chosen = slice(None) if rows is None else rows
        starts = self.starts[:-1][chosen]
        refs = np.empty((len(starts), 3), np.int64)
        refs[:, VALUES] = _address(self.values, VALUE_TYPES) + starts * self.values.itemsize
        refs[:, TOPICS] = _address(self.topics, _TOPIC_TYPES) + starts * self.topics.itemsize
        refs[:, LENGTH] = self.starts[1:][chosen] - starts
        return refs

    def take(self, rows: np.ndarray) -> "Table":
        return gathered(self.refs(rows), self)

    def padded(self) -> np.ndarray:
        return unpacked(self.refs(), self.width, self.values.dtype).values

    def array(self) -> np.ndarray:
        return self.padded()[:, : self.width]

    def filled_rows(self) -> np.ndarray:
        return np.diff(self.starts) > 0

    def packed(self) -> Self:
        return self

    def stored(self) -> dict[str, np.ndarray]:
        lengths = np.diff(self.starts).astype(np.uint16)
        return dict(zip(PACKED_PARTS, (self.values, self.topics, lengths), strict=True))

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.topics, self.values

    def sorted(self) -> Self:
        """A copy in the usual form, if the topics of this table are out of order or repeat."""
        shape = len(self), self.width
        return type(self)(
            *summed(self.refs(), np.arange(len(self)), shape, self.values.dtype), self.width
        )

    def only(self, kept: np.ndarray) -> Self:
        """A copy with the entries for which `kept` is True."""
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return type(self)(starts, self.topics[kept], self.values[kept], self.width)

    def cut_at(self, column: int) -> tuple[Self, Self]:
        """The columns before this one, and the others."""
        matrix = self.matrix()
        return self.of(matrix[:, :column]), self.of(matrix[:, column:])

    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.values, self.topics, self.starts), (len(self), self.width))

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        starts = matrix.indptr.astype(np.int64)
        topics = matrix.indices.astype(np.uint16)
        return cls(starts, topics, matrix.data, matrix.shape[1])


Table = Dense | Packed


def _address(array: np.ndarray, allowed: Sequence[np.dtype]) -> int:
    """Where an array begins. A kernel gets only this number, and cannot check what is there."""
    if array.dtype not in allowed:
        raise TypeError(f"A table of {array.dtype} cannot go to a kernel.")
    if not array.flags.c_contiguous:
        raise TypeError("A table with gaps between its values cannot go to a kernel.")
    return array.ctypes.data


def require_type(table: Table, dtype: Any) -> None:
    """Refuse a table whose rows a kernel would read as values of another type."""
    if table.values.dtype != dtype:
        raise TypeError(f"A table holds {table.values.dtype} in place of {np.dtype(dtype)}.")


def dense(array: np.ndarray) -> Dense:
    values = aligned_zeros(len(array), array.shape[1], array.dtype)
    values[:, : array.shape[1]] = array
    return Dense(values, array.shape[1])


def padded_row(row: np.ndarray) -> np.ndarray:
    """One value for each column, as a row of a dense float32 table."""
    return dense(row[None].astype(np.float32)).values[0]


def nothing(n_rows: int, width: int, dtype: Any) -> Packed:
    """A packed table of zeros."""
    return Packed(np.zeros(n_rows + 1, np.int64), _NO_TOPICS, np.empty(0, dtype), width)


def placed(table: Packed, places: np.ndarray, n_rows: int) -> Packed:
    """Put the table's rows at the given rising places of a larger table.

    The other rows are empty.
    """
    starts = np.zeros(n_rows + 1, np.int64)
    starts[places + 1] = np.diff(table.starts)
    return Packed(starts.cumsum(), table.topics, table.values, table.width)


def restored(stored: Mapping[str, np.ndarray], width: int) -> Table:
    """Make a table from its `stored` arrays. It checks them, because kernels check no bounds."""
    values = stored["values"]
    if "topics" not in stored:
        if values.shape[1:] != (width,):
            raise ValueError("a table has the wrong width")
        return dense(values)
    starts = starts_of(stored["lengths"])
    topics = stored["topics"]
    is_unsigned = topics.dtype == stored["lengths"].dtype == np.uint16
    if not (is_unsigned and starts[-1] == len(topics) == len(values) and (topics < width).all()):
        raise ValueError("the parts of a sparse table do not fit together")
    return Packed(starts, topics, values, width)


def unpacked(refs: np.ndarray, width: int, dtype: Any) -> Dense:
    """A dense copy of the rows that `refs` locates."""
    values = aligned_zeros(len(refs), width, dtype)
    kernels.add_rows(refs, values, np.arange(len(refs), dtype=np.int32))
    return Dense(values, width)


def gathered(refs: np.ndarray, like: Table) -> Table:
    """A copy of the rows that `refs` locates. All must have the form and the dtype of `like`."""
    dtype = like.values.dtype
    width = like.width
    if isinstance(like, Dense):
        values = aligned_empty(len(refs), width, dtype)
        kernels.copy_rows(refs, values.reshape(-1), _NO_TOPICS)
        return Dense(values, width)
    starts = starts_of(refs[:, LENGTH])
    table = Packed(starts, np.empty(starts[-1], np.uint16), np.empty(starts[-1], dtype), width)
    kernels.copy_rows(refs, table.values, table.topics)
    return table


def blank(refs: np.ndarray, like: Table, dtype: Any) -> Table:
    """Zeros with the same entries as the rows at `refs`, which have the form of `like`."""
    if isinstance(like, Dense):
        return Dense(aligned_zeros(len(refs), like.width, dtype), like.width)
    rows = gathered(refs, like)
    return replace(rows, values=np.zeros(len(rows.values), dtype))


def stacked(parts: Sequence[Packed], crew: Crew = ALONE) -> Packed:
    """Join one or more packed tables end to end."""
    if len(parts) == 1:
        return parts[0]
    ends = starts_of(np.array([len(part.values) for part in parts]))
    starts = np.concatenate(
        [[0], *(p.starts[1:] + end for p, end in zip(parts, ends, strict=False))]
    )
    topics = np.empty(ends[-1], np.uint16)
    values = np.empty(ends[-1], parts[0].values.dtype)

    def copy(span: slice) -> None:
        for i in range(span.start, span.stop):
            place = slice(ends[i], ends[i + 1])
            topics[place] = parts[i].topics
            values[place] = parts[i].values

    crew.over(copy, ends)
    return Packed(starts, topics, values, parts[0].width)


def joined(parts: Iterable[Table], n_rows: int, like: Table) -> Table:
    """Join the parts end to end. Dense parts are copied one at a time, to save memory."""
    if isinstance(like, Packed):
        return stacked([like[:0], *(part.packed() for part in parts)])
    values = aligned_empty(n_rows, like.width, like.values.dtype)
    end = 0
    for part in parts:
        values[end : end + len(part)] = part.padded()
        end += len(part)
    return Dense(values, like.width)


def built(
    places: Sequence[slice],
    width: int,
    pack: bool,
    fill: Callable[[int, np.ndarray], None],
    crew: Crew,
) -> Table:
    """A float32 table, made in blocks: fill(i, rows) overwrites the padded rows at places[i]."""
    starts = np.array([0, *(place.stop for place in places)])
    sizes = np.diff(starts)

    def fill_dense(span: slice) -> None:
        for i in range(span.start, span.stop):
            fill(i, values[places[i]])

    def packed(span: slice) -> list[Packed]:
        scratch = aligned_empty(sizes.max(initial=0), width)
        parts = []
        for i in range(span.start, span.stop):
            rows = scratch[: sizes[i]]
            fill(i, rows)
            parts.append(Dense(rows, width).packed())
        return parts

    if pack:
        parts = chain.from_iterable(crew.over(packed, starts * width))
        return stacked([nothing(0, width, np.float32), *parts], crew)
    values = aligned_empty(starts[-1], width)
    crew.over(fill_dense, starts * width)
    return Dense(values, width)


def dense_bytes(n_rows: int, width: int) -> int:
    return n_rows * padded(width) * 4
