"""Changes to a sparse table of integer counts. A change may fill an entry that was zero."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from psartm.kernels import counting
from psartm.tables.sums import Accumulator, Delta, PackedSums, filled
from psartm.tables.table import Packed


def plus(a: Packed, b: Packed) -> Packed:
    if not len(a.values):
        return b
    return Packed(*counting.added(a.arrays, b.arrays), a.width)


# A batch step calls it with its changes, which have a row for each row of the batch. Their topics
# may be in any order, and may repeat.
SparseSums = Callable[[Packed], None]


class SparseAccumulator(Accumulator[SparseSums]):
    """Sums integer counts at any position."""

    dtype = np.dtype(np.int32)

    def __init__(self, n_rows: int, width: int) -> None:
        self._sums = PackedSums(n_rows, width, self.dtype)

    @property
    def nbytes(self) -> int:
        return self._sums.nbytes

    def sums_for(self, rows: np.ndarray) -> SparseSums:
        return partial(self._sums.add, rows)

    def deltas(self, shards: Sequence[np.ndarray], for_wire: bool) -> list[Delta | None]:
        sums = self._sums.of_rows(np.concatenate(shards))
        ends = np.cumsum([0, *map(len, shards)])
        deltas = (filled(sums[first:end]) for first, end in pairwise(ends))
        return [delta if len(delta.places) else None for delta in deltas]
