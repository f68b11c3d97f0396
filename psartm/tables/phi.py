"""The topics of a finished model."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from psartm.kernels.products import matmul
from psartm.tables.cache import Rows
from psartm.tables.table import Dense, Table

VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Phi:
    """p(w | t) within each modality, (W, T) float32. A dead topic's column is zeros.

    It is a table, or a sparse table plus smoothing. Its users need not know which.
    """

    table: Table
    modalities: Mapping[str, range]  # The rows of each modality.
    smoothing: np.ndarray | None = None  # (M, T): what every row of a modality gets in addition.

    def rows(self, rows: np.ndarray) -> Table:
        """Some rows, with their smoothing added."""
        table = self.table.take(rows)
        if self.smoothing is None:
            return table
        values = (table := Dense(table.padded(), table.width)).array()
        for span, added in zip(self.modalities.values(), self.smoothing, strict=True):
            if (is_own := (span.start <= rows) & (rows < span.stop)).any():
                np.add(values, added.astype(np.float32), values, where=is_own[:, None])
        return table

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

    def columns(self, modality: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each topic, its tokens' places in the modality, and their unsmoothed values."""
        span = self.modalities[modality]
        return self.table[span.start : span.stop].columns()

    def top_rows(self, modality: str, n: int) -> list[np.ndarray]:
        """For each topic, the rows of its n likeliest tokens. A dead topic has none."""
        return [
            places[np.argsort(-values, kind="stable")[:n]] + self.modalities[modality].start
            for places, values in self.columns(modality)
        ]

    def filled_rows(self) -> np.ndarray:
        """For each row, whether it has a nonzero value before smoothing."""
        return self.table.filled_rows()

    def mixer(self, modality: str) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function that maps thetas (D, T) to p(token | d) in a modality, (D, tokens)."""
        columns = self.array(modality).T.copy()
        return lambda thetas: matmul(thetas, columns)
