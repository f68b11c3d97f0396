"""A worker's copy of the rows that it has needed of one version of a table."""

import numpy as np

from psartm.kernels.lanes import aligned_zeros


class RowCache:
    def __init__(self, n_rows: int, width: int) -> None:
        self.table = aligned_zeros(n_rows, width)
        self._asked = np.zeros(n_rows, bool)
        self._present = np.zeros(n_rows, bool)

    def ask(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that nobody has asked for yet. The caller must fetch them."""
        new = rows[~self._asked[rows]]
        self._asked[new] = True
        return new

    def fill(self, rows: np.ndarray, values: np.ndarray) -> None:
        self.table[rows, : values.shape[1]] = values
        self._present[rows] = True

    def holds(self, rows: np.ndarray) -> bool:
        return bool(self._present[rows].all())
