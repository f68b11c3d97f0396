"""Landmarks: the points among which the vectors of documents are placed.

A document holds its nearest landmarks as the tokens of one more modality. So vectors need no table
of their own, and are not stored.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from psartm.storage import hdf5

VECTORS = "vectors"  # The name of the landmarks' modality.
_GROUP = "vocabulary/landmarks"


@dataclass(frozen=True, eq=False)
class Landmarks:
    """K directions, as seen from the mean of the documents' vectors."""

    vectors: np.ndarray  # (K, F) float32: a unit vector for each row of the modality.
    mean: np.ndarray  # (F,) float32
    radius: float  # The mean distance of a document's vector from `mean`.
    weight: float  # Up to 1. It is less if the vectors were found to say little about the words.
    mass: float  # What the counts of a document's landmarks add up to. It includes `weight`.

    @cached_property
    def digest(self) -> str:
        content = b"".join(array.tobytes() for array in self._arrays().values())
        return hashlib.sha256(content).hexdigest()[:12]

    @cached_property
    def tokens(self) -> list[str]:
        """They hold the digest, so that no vocabulary takes other landmarks for its own."""
        return [f"{self.digest}-{number}" for number in range(len(self.vectors))]

    def write(self, file: hdf5.Writer) -> None:
        for name, array in self._arrays().items():
            file.append(f"{_GROUP}/{name}", array)

    @classmethod
    def read(cls, file: hdf5.Reader) -> Self | None:
        if _GROUP not in file.file:
            return None
        stored = file.group(_GROUP)
        vectors = stored["vectors"]
        mean = stored["mean"]
        if vectors.ndim != 2 or mean.shape != vectors.shape[1:] or len(vectors) < 2:
            raise ValueError("its landmarks do not fit together")
        return cls(vectors, mean, *stored["scales"].tolist())

    def _arrays(self) -> dict[str, np.ndarray]:
        scales = np.array([self.radius, self.weight, self.mass])
        return {"vectors": self.vectors, "mean": self.mean, "scales": scales}
