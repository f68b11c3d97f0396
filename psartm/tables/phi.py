"""The topics of a finished model."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from psartm.kernels.products import matmul
from psartm.tables.cache import Rows
from psartm.tables.table import Dense, Table, require_type

VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Phi:
    """p(w | t) within each modality, (W, T) float32. A dead topic's column is zeros.

    It is a table, or a sparse table plus smoothing. Its users need not know which.
    """

    table: Table
    modalities: Mapping[str, range]  # The rows of each modality.
    smoothing: np.ndarray | None = None  # (M, T): what every row of a modality gets in addition.

    def __post_init__(self) -> None:
        require_type(self.table, np.float32)

    def rows(self, rows: np.ndarray) -> Table:
        """Some rows, with their smoothing added."""
        table = self.table.take(rows)
        if self.smoothing is None:
            return table
        table = Dense(table.padded(), table.width)
        values = table.array()
        for span, added in zip(self.modalities.values(), self.smoothing, strict=True):
            is_own = (span.start <= rows) & (rows < span.stop)
            if is_own.any():
                np.add(values, added.astype(np.float32), values, where=is_own[:, None])
        return table

    def columns(self, modality: str, rows: range) -> np.ndarray:
        """(T, rows): some rows of a modality, transposed."""
        table = self.table[rows.start : rows.stop]
        if isinstance(table, Dense) and self.smoothing is None:
            return np.ascontiguousarray(table.array().T)
        packed = table.packed()
        values = np.zeros((table.width, len(rows)), np.float32)
        if self.smoothing is not None:
            values[:] = self.smoothing[list(self.modalities).index(modality), :, None]
        values[packed.topics, np.arange(len(rows)).repeat(np.diff(packed.starts))] += packed.values
        return values

    def for_computing(self, rows: np.ndarray) -> Rows:
        """Some rows for a kernel. They are copied only if they must be smoothed or unpacked."""
        if self.smoothing is None:
            return Rows.of(self.table, rows).for_computing()
        return Rows.of(self.rows(rows), np.arange(len(rows)))

    def array(self, modality: str | None = None) -> np.ndarray:
        """The dense rows of a modality, or of all modalities."""
        span = self.modalities[modality] if modality else range(len(self.table))
        return self.rows(np.arange(span.start, span.stop)).array()

    def blocks(self, modality: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few row numbers and their dense values at a time, to save memory."""
        rows = np.array(self.modalities[modality])
        n_blocks = min(len(rows), 1 + len(rows) * self.table.width // VALUES_AT_ONCE)
        for own in np.array_split(rows, n_blocks):
            yield own, self.rows(own).array()

    def row_blocks(self, modality: str | None = None) -> Iterator[slice]:
        """The rows of a modality, or of all, in runs that store a bounded number of values."""
        span = self.modalities[modality] if modality else range(len(self.table))
        step = 1 + VALUES_AT_ONCE * len(self.table) // max(1, self.table.values.size)
        for first in span[::step]:
            yield slice(first, min(first + step, span.stop))

    def top(self, modality: str, n: int) -> sparse.csr_array:
        """(T, W): the n likeliest tokens of each topic, the likeliest first, without smoothing.

        Of equal tokens, the earlier comes first. A dead topic has none.
        """
        span = self.modalities[modality]
        width = self.table.width
        limits = np.full(width, -np.inf, np.float32)
        size = n
        rows, topics, values = self._above(slice(0, 0), limits)
        first = span.start
        while first < span.stop:  # The limits rise, so ever fewer values need a look.
            end = min(first + size, span.stop)
            new = self._above(slice(first, end), limits)
            first = end
            rows, topics, values = map(
                np.concatenate, zip((rows, topics, values), new, strict=True)
            )
            order = np.lexsort((-values, topics))
            ranks = np.arange(len(order)) - np.searchsorted(topics[order], topics[order])
            last = order[ranks == n - 1]
            limits[topics[last]] = values[last]
            rows, topics, values = (array[order[ranks < n]] for array in (rows, topics, values))
            size *= 4
        starts = np.searchsorted(topics, np.arange(width + 1))
        return sparse.csr_array((values, rows, starts), (width, len(self.table)))

    def top_rows(self, modality: str, n: int) -> list[np.ndarray]:
        """For each topic, the rows of its n likeliest tokens."""
        top = self.top(modality, n)
        return np.split(top.indices.astype(np.int64), top.indptr[1:-1])

    def top_probabilities(self, modality: str, n: int) -> list[np.ndarray]:
        """For each topic, p(w | t) of its n likeliest tokens."""
        top = self.top(modality, n)
        stored = np.split(top.data, top.indptr[1:-1])
        return [self.smoothed(modality, topic, own) for topic, own in enumerate(stored)]

    def smoothed(self, modality: str, topic: int, stored: np.ndarray) -> np.ndarray:
        """p(w | t) for some values of the table."""
        if self.smoothing is None:
            return stored
        return stored + np.float32(self.smoothing[list(self.modalities).index(modality), topic])

    def above(self, modality: str, limits: np.ndarray) -> sparse.csr_array:
        """(T, W): the values that are above their topic's limit (T,), without smoothing."""
        span = self.modalities[modality]
        rows, topics, values = self._above(slice(span.start, span.stop), limits)
        return sparse.csr_array((values, (topics, rows)), (self.table.width, len(self.table)))

    def filled_rows(self) -> np.ndarray:
        """For each row, whether it has a nonzero value before smoothing."""
        return self.table.filled_rows()

    def mixer(self, modality: str) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function that maps thetas (D, T) to p(token | d) in a modality, (D, tokens)."""
        columns = self.array(modality).T.copy()
        return lambda thetas: matmul(thetas, columns)

    def _above(self, rows: slice, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, the topics and the values of the nonzeros above their topic's limit."""
        table = self.table[rows]
        if isinstance(table, Dense):
            is_above = (table.array() > limits) & (table.array() != 0)
            own, topics = np.divmod(np.flatnonzero(is_above), table.width)
            return own + rows.start, topics, table.values[own, topics]
        entries = np.flatnonzero(table.values > limits[table.topics])
        own = np.searchsorted(table.starts, entries, side="right") - 1
        return own + rows.start, table.topics[entries], table.values[entries]
