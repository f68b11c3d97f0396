"""Giving each document its nearest landmarks."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.ingest.document import Placed, Vector
from psartm.kernels.clustering import unit_rows
from psartm.kernels.products import matmul
from psartm.storage.landmarks import Landmarks
from psartm.util.errors import InputError
from psartm.util.iterables import starts_of

NEAREST = 16  # A document holds so many landmarks, but at most a quarter of them all.
VECTORS_AT_ONCE = 1000
# The counts are multiples of a power of two, which is this many halvings below the mass. So their
# sums are exact, and do not depend on how an input is divided.
COUNT_BITS = 16


class Vectors(NamedTuple):
    """The vectors of D documents."""

    n_documents: int
    owners: np.ndarray  # (V,): the documents that have a vector in `values`, in rising order.
    values: np.ndarray  # (V, F) float32
    placed: dict[int, Placed]  # The documents that came with their landmarks.

    @classmethod
    def of(cls, vectors: Sequence[Vector]) -> Self:
        given = list(enumerate(vectors))
        raw = {d: vector for d, vector in given if isinstance(vector, np.ndarray)}
        placed = {d: vector for d, vector in given if isinstance(vector, Placed)}
        check_sizes(*{len(vector) for vector in raw.values()})
        values = np.stack(list(raw.values())) if raw else np.empty((0, 0), np.float32)
        return cls(len(vectors), np.fromiter(raw, int), values, placed)

    @property
    def size(self) -> int:
        """The number of coordinates, F. It is 0 if there are no `values`."""
        return self.values.shape[1]

    def counts(self, landmarks: Landmarks) -> sparse.csr_array:
        """(D, K) float32: the count of each landmark in each document."""
        check_sizes(self.size, len(landmarks.mean))
        found = dict(self.placed)
        for first in range(0, len(self.owners), VECTORS_AT_ONCE):
            some = slice(first, first + VECTORS_AT_ONCE)
            nearest = _nearest(self.values[some], landmarks)
            found.update(zip(self.owners[some].tolist(), nearest, strict=True))
        nothing = Placed(np.empty(0, np.int32), np.empty(0, np.float32))
        numbers, counts = zip(
            *(found.get(d, nothing) for d in range(self.n_documents)), strict=True
        )
        indptr = starts_of(np.array(list(map(len, numbers)))).astype(np.int32)
        arrays = np.concatenate(counts), np.concatenate(numbers), indptr
        return sparse.csr_array(arrays, (self.n_documents, len(landmarks.vectors)))


def check_sizes(*sizes: int) -> None:
    """Refuse vectors of different lengths. A size of 0 stands for no vector."""
    distinct = sorted(set(sizes) - {0})
    if len(distinct) > 1:
        raise InputError(
            f"Some vectors have {distinct[0]:,} numbers, and others {distinct[-1]:,}. All vectors "
            "of a topic model must come from one embedding model."
        )


def directions(values: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """(V, F) float32: unit vectors from the mean. In float64 no square overflows."""
    return unit_rows(values.astype(np.float64) - mean)


def likely_vector(placed: Placed, landmarks: Landmarks) -> np.ndarray:
    """What is left of a stored document's vector. It serves to place it among other landmarks."""
    blend = matmul(placed.counts[None], landmarks.vectors[placed.numbers])
    return landmarks.mean + np.float32(landmarks.radius) * unit_rows(blend)[0]


def _nearest(values: np.ndarray, landmarks: Landmarks) -> list[Placed]:
    """A landmark counts by how much nearer it is than the nearest one that is left out.

    So the counts do not jump when two landmarks change places.
    """
    cosines = matmul(directions(values, landmarks.mean), landmarks.vectors.T)
    n_nearest = min(NEAREST, max(1, len(landmarks.vectors) // 4))
    limits = np.partition(cosines, -n_nearest - 1, axis=1)[:, -n_nearest - 1]
    owners, numbers = np.nonzero(cosines > limits[:, None])
    leads = cosines[owners, numbers].astype(np.float64) - limits[owners]
    counts = landmarks.mass * leads / np.bincount(owners, leads)[owners]
    step = math.ldexp(1, math.frexp(landmarks.mass)[1] - COUNT_BITS)
    counts = (np.ceil(counts / step) * step).astype(np.float32)
    cuts = np.searchsorted(owners, np.arange(1, len(values)))
    return list(map(Placed, np.split(numbers.astype(np.int32), cuts), np.split(counts, cuts)))
