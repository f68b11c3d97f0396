"""The classifier's table, as a model stores it and as updates and edits change it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from psartm.kernels.classifying import Weights
from psartm.kernels.elementary import logs
from psartm.storage.model import ModelHead
from psartm.storage.vocabulary import UNKNOWN, Vocabulary
from psartm.util.errors import InputError
from psartm.util.iterables import lengths_of

PREFIX = "classifier_"  # The names of its arrays in a model start with this.
MOST_LABELS = 10_000


@dataclass(frozen=True, eq=False)
class Classifier:
    """A linear classifier with a weight for each pair of a word and a label that occur together.

    A weight is ln(1 + p(word | label) / p(word)), from the counts, plus a learned correction. So a
    label with a single document can be predicted too. The pairs form a CSR matrix (W, L).
    """

    vocabulary: Vocabulary
    modality: str  # The modality of the labels.
    n_documents: float  # Those of all trainings so far, for the idf.
    starts: np.ndarray  # (W + 1,) int64
    labels: np.ndarray  # (pairs,) uint16
    counts: np.ndarray  # (pairs,) float32: the word's tf-idf in the label's documents.
    corrections: np.ndarray  # (pairs,) float32
    squares: np.ndarray  # (W,) float32: each word's squared gradients so far.

    @classmethod
    def empty(cls, vocabulary: Vocabulary, modality: str) -> Self:
        n_rows = len(vocabulary)
        nothing = np.empty(0, np.float32)
        return cls(
            vocabulary=vocabulary,
            modality=modality,
            n_documents=0,
            starts=np.zeros(n_rows + 1, np.int64),
            labels=np.empty(0, np.uint16),
            counts=nothing,
            corrections=nothing,
            squares=np.zeros(n_rows, np.float32),
        )

    @classmethod
    def of(cls, model: ModelHead) -> Self | None:
        """The model's classifier, if it has one."""
        if not has_classifier(model):
            return None
        try:
            stored = {field.name: model.arrays[PREFIX + field.name] for field in fields(cls)[1:]}
            modality = list(model.vocabulary.modalities)[stored.pop("modality").item()]
            found = cls(model.vocabulary, modality, stored.pop("n_documents").item(), **stored)
            found._check()
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"The model's classifier is damaged: {error}.") from error
        return found

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays that a model stores."""
        stored = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        stored["modality"] = list(self.vocabulary.modalities).index(self.modality)
        return {PREFIX + name: np.atleast_1d(values) for name, values in stored.items()}

    @property
    def label_rows(self) -> range:
        return self.vocabulary.modalities[self.modality]

    @cached_property
    def rows(self) -> np.ndarray:
        """(pairs,): the row of each pair's word."""
        return np.repeat(np.arange(len(self.vocabulary)), lengths_of(self.starts))

    @cached_property
    def first_weights(self) -> np.ndarray:
        """(pairs,): the weights without their corrections."""
        words, labels = (np.bincount(own, self.counts) for own in (self.rows, self.labels))
        expected = words[self.rows] * labels[self.labels] / (labels.cumsum()[-1:] + 1e-300)
        return logs(1 + self.counts / (expected + 1e-300)).astype(np.float32)

    def weights(self) -> Weights:
        is_known = np.bincount(self.labels, self.counts, len(self.label_rows)) > 0
        values = self.first_weights + self.corrections
        return Weights(self.starts.view(np.uint64), self.labels, values, is_known)

    def scaled(self, factor: float) -> Self:
        """The classifier whose weights are so many times these."""
        weights = self.weights().values * np.float32(factor)
        return replace(self, corrections=weights - self.first_weights)

    def matrix(self) -> sparse.csr_array:
        """The counts, (W, L)."""
        shape = len(self.vocabulary), len(self.label_rows)
        return sparse.csr_array((self.counts, self.labels, self.starts), shape)

    def moved(self, vocabulary: Vocabulary) -> Self:
        """The classifier for another vocabulary, which may add, drop and merge tokens.

        Merged labels get the sum of their counts, and the mean of their corrections.
        """
        places = self.vocabulary.rows_in(vocabulary)
        rows = places[self.rows]
        labels = places[self.label_rows][self.labels]
        kept = (rows != UNKNOWN) & (labels != UNKNOWN)
        known = places != UNKNOWN
        squares = np.bincount(places[known], self.squares[known], len(vocabulary))
        other = replace(self, vocabulary=vocabulary, squares=squares.astype(np.float32))
        counts = self.counts[kept]
        labels = labels[kept] - other.label_rows.start
        return other._with_pairs(rows[kept], labels, counts, self.corrections[kept], counts + 1e-30)

    def plus(self, counts: sparse.csr_array) -> Self:
        """The classifier with more counts (W, L). A new pair has no correction yet."""
        new = counts.tocoo()
        zeros = np.zeros(counts.nnz, np.float32)
        return self._with_pairs(
            rows=np.r_[self.rows, new.row],
            labels=np.r_[self.labels, new.col],
            counts=np.r_[self.counts, new.data],
            corrections=np.r_[self.corrections, zeros],
            votes=np.r_[np.ones_like(self.counts), zeros],
        )

    def _with_pairs(
        self,
        rows: np.ndarray,
        labels: np.ndarray,
        counts: np.ndarray,
        corrections: np.ndarray,
        votes: np.ndarray,
    ) -> Self:
        """A copy with these pairs, in any order. `votes` weigh the corrections of equal pairs."""
        width = len(self.label_rows)
        keys, places = np.unique(rows.astype(np.int64) * width + labels, return_inverse=True)
        shares = votes / np.maximum(np.bincount(places, votes), 1e-300)[places]
        return replace(
            self,
            starts=keys.searchsorted(np.arange(len(self.vocabulary) + 1) * width),
            labels=(keys % width).astype(np.uint16),
            counts=np.bincount(places, counts).astype(np.float32),
            corrections=np.bincount(places, shares * corrections).astype(np.float32),
        )

    def _check(self) -> None:
        """Raise ValueError if the arrays do not fit together, because kernels check no bounds."""
        self.matrix().check_format()
        numbers = self.counts, self.corrections, self.squares
        types = [array.dtype for array in (self.starts, self.labels, *numbers)]
        sizes = [self.starts[-1], self.starts[-1], len(self.vocabulary)]
        if (
            types != [np.int64, np.uint16, *[np.float32] * 3]
            or [array.shape for array in numbers] != [(size,) for size in sizes]
            or (lengths_of(self.starts) < 0).any()
            or not all(np.isfinite(array).all() for array in (*numbers, self.n_documents))
            or min(self.n_documents, self.counts.min(initial=0), self.squares.min()) < 0
        ):
            raise ValueError("its arrays do not fit together")


def has_classifier(model: ModelHead) -> bool:
    return f"{PREFIX}modality" in model.arrays
