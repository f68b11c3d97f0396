"""What a family is told of an edit, so that it can carry its own arrays over."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import sparse

from psartm.storage.model import Model


class Rearrangement(Protocol):
    """T old topics become N new ones, each of which is a group of *members*."""

    leaders: np.ndarray  # (N,): the member whose role each new topic takes.
    keeps_row: np.ndarray  # (W,) bool

    def combined(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce the last axis from T to N, by applying the operation within each group."""

    def mixing(self, weights: np.ndarray) -> sparse.csr_array:
        """(T, N): each member's weight, as a share of the weights in its group."""


# It gives the new values of those arrays that have one for each topic or row.
ArrayEditor = Callable[[Model, Rearrangement], dict[str, np.ndarray]]


def summed_counts(counts: np.ndarray, edit: Rearrangement) -> np.ndarray:
    """Counts (W, T) of the first rows, as they are after the edit."""
    return edit.combined(np.add, counts[edit.keeps_row[: len(counts)]])
