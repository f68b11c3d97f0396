"""Rows that a worker holds: of one version of the table, or of its own running sums."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.addresses import LENGTH
from psartm.tables.table import Packed, Table, require_type, unpacked

# A kernel computes 16 topics of a dense row at a time. So a packed row is faster only when its
# fraction of nonzeros is well below 1/16.
PACKED_SHARE = 1 / 24


class Rows(NamedTuple):
    """Some rows of a table, ready for a kernel.

    `refs` holds their addresses (see `kernels.addresses`), and `holders` keeps their memory alive.
    """

    refs: np.ndarray
    holders: tuple[Table, ...]

    @classmethod
    def of(cls, table: Table, rows: np.ndarray) -> "Rows":
        return cls(table.refs(rows), (table,))

    @property
    def dtype(self) -> np.dtype:
        return self.holders[0].values.dtype if self.holders else np.dtype(np.int32)

    def for_computing(self) -> "Rows":
        """The same rows. Those that have many nonzeros are unpacked, because that is faster."""
        if not self.holders or not isinstance(like := self.holders[0], Packed):
            return self
        full = np.flatnonzero(self.refs[:, LENGTH] > PACKED_SHARE * like.width)
        table = unpacked(self.refs[full], like.width, like.values.dtype)
        refs = self.refs.copy()
        refs[full] = table.refs()
        return Rows(refs, (*self.holders, table))


class RowStore:
    """Rows that arrive in pieces. It copies no piece, and finds each row by its address."""

    def __init__(self, n_rows: int) -> None:
        self.pieces: list[Table] = []
        self.nbytes = 0
        self.present = np.zeros(n_rows, bool)
        self._refs = np.empty((n_rows, 3), np.int64)

    def put(self, rows: np.ndarray, piece: Table) -> None:
        if self.pieces:
            require_type(piece, self.pieces[0].values.dtype)
        self._refs[rows] = piece.refs()
        self.present[rows] = True
        self.pieces.append(piece)
        self.nbytes += piece.nbytes

    def get(self, rows: np.ndarray) -> Rows:
        return Rows(self._refs.take(rows, axis=0), tuple(self.pieces))


class RowCache(RowStore):
    """The rows of one version that a worker has pulled or has asked for."""

    def __init__(self, n_rows: int) -> None:
        super().__init__(n_rows)
        self._asked = np.zeros(n_rows, bool)
        self._has_asked_all = False
        self.n_missing = 0  # The rows that were asked for, and have not arrived.

    def ask(self, rows: np.ndarray) -> np.ndarray:
        """Mark the rows as asked for, and return the new ones. The caller must pull those."""
        if self._has_asked_all:
            return rows[:0]
        new = rows[~self._asked.take(rows)]
        self._asked[new] = True
        self.n_missing += len(new)
        return new

    def ask_all(self) -> None:
        self._has_asked_all = True
        self.n_missing = len(self._asked)

    def put(self, rows: np.ndarray, piece: Table) -> None:
        super().put(rows, piece)
        self.n_missing -= len(rows)

    @property
    def is_complete(self) -> bool:
        return not self.n_missing

    def holds(self, rows: np.ndarray) -> bool:
        return self.is_complete or bool(self.present.take(rows).all())
