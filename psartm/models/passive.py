"""Passive modalities: labels and authors that learn from the topics, and do not shape them.

The E-step fits theta to a batch without them, which is the very batch of a corpus without those
fields. Their tokens are then divided among the topics with that theta held fixed. So their rows of
phi become the likeliest p(token | topic), and nothing flows back.
"""

from typing import NamedTuple, Self

import numpy as np

from psartm.storage.batch import Batch


class Selection(NamedTuple):
    """All documents of a batch, with only some of its rows."""

    batch: Batch
    places: np.ndarray  # The place of each of its rows among those of the whole batch.

    @classmethod
    def of(cls, batch: Batch, kept: np.ndarray) -> Self:
        return cls(batch.only(kept), np.flatnonzero(kept))


class Split(NamedTuple):
    """A batch in two selections: the tokens that decide theta, and the passive ones."""

    shaping: Selection
    passive: Selection

    @classmethod
    def of(cls, batch: Batch, is_passive: np.ndarray) -> Self:
        """`is_passive` has a value for each row of the batch."""
        return cls(Selection.of(batch, ~is_passive), Selection.of(batch, is_passive))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for own in self for array in (*own.batch, own.places))
