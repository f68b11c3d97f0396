"""Sums that come out the same however they are ordered or grouped."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from psartm.kernels import fixed_point

ROW_BITS = 50  # A row's corpus total stays below 2**50; the kernel rounds exactly up to 2**52.
SCORE_SCALE = 2**64


def row_scales(totals: np.ndarray) -> np.ndarray:
    """The power of two that turns each row's counts into integers, from its greatest sum."""
    return np.ldexp(1.0, ROW_BITS - np.frexp(totals)[1])


def fixed_scores(scores: Mapping[str, float]) -> dict[str, int]:
    """Python's integers do not overflow, so one scale serves every score."""
    return {name: round(float(value) * SCORE_SCALE) for name, value in scores.items()}


def real_scores(scores: Mapping[str, int]) -> dict[str, float]:
    return {name: value / SCORE_SCALE for name, value in scores.items()}


class Delta(NamedTuple):
    """Touched rows only: whole, or as their nonzeros and a bit mask where that is smaller."""

    rows: np.ndarray
    values: np.ndarray
    mask: np.ndarray | None = None

    def add_to(self, sums: np.ndarray, places: np.ndarray) -> None:
        """Add to a shard's sums, where row w lies at places[w]."""
        if self.mask is None:
            fixed_point.add_rows(sums, places[self.rows], self.values)
        else:
            fixed_point.add_packed(sums, places[self.rows], self.mask, self.values)


class Accumulator:
    """A worker's running sum over some batches. Its threads add to it at the same time."""

    def __init__(self, scales: np.ndarray, width: int) -> None:
        self._sums = np.empty((len(scales), width), np.int64)
        self._states = np.full(len(scales), fixed_point.BLANK, np.int32)
        self.arrays = fixed_point.Sums(self._sums, scales, self._states)  # For a kernel to add to.

    def add(self, rows: np.ndarray, counts: np.ndarray) -> None:
        fixed_point.fold(rows, counts, self.arrays)

    def touched(self) -> np.ndarray:
        return np.flatnonzero(self._states).astype(np.int32)

    def delta(self, rows: np.ndarray) -> Delta:
        width = self._sums.shape[1]
        mask = np.empty((len(rows), -(-width // fixed_point.MASK_BITS)), np.uint8)
        n_values = fixed_point.count_nonzero(self._sums, rows) + 1
        if mask.nbytes >= (len(rows) * width - n_values) * self._sums.itemsize:
            return Delta(rows, self._sums.take(rows, axis=0))
        values = np.zeros(n_values, np.int64)
        fixed_point.pack(self._sums, rows, mask, values)
        return Delta(rows, values, mask)
