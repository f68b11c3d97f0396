"""Finding the landmarks of an import, and counting them into its vocabulary."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.ingest.vectors.judging import weight_of
from psartm.ingest.vectors.placing import Vectors, check_sizes, directions
from psartm.ingest.vectors.sampling import Holding, Sample, sample_of
from psartm.kernels.clustering import k_means, lengths_of_rows, unit_rows
from psartm.storage.landmarks import VECTORS, Landmarks
from psartm.storage.vocabulary import Vocabulary
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper
from psartm.util.messages import warn

MASS = 0.4  # A document's landmarks weigh this share of the words of the mean document.
# A landmark stands for this many documents, as far as the bounds on the landmarks' number allow.
USUAL_DOCUMENTS = 50
FEWEST_DOCUMENTS = 5
FEWEST_LANDMARKS = 512
MOST_LANDMARKS = 2048
SAMPLE_PER_LANDMARK = 10
ROUNDS = 4
FEWEST_MEMBERS = 3  # A model is shared, so no landmark may give away a single document's vector.
# The vectors are judged on as many documents as have JUDGED_WORDS, within these bounds.
FEWEST_JUDGED = 300
MOST_JUDGED = 4000
JUDGED_WORDS = 400_000
FEWEST_TO_TELL = 100  # With fewer documents, even good vectors may fail.


class Found(NamedTuple):
    """The vocabulary of an import with its landmarks counted, and each holding's landmarks."""

    vocabulary: Vocabulary
    # What `keep` has returned, by each holding's first position. Empty if vectors are left out.
    counts: dict[int, Any]
    n_placed: int = 0  # The documents that hold landmarks.


class Survey(NamedTuple):
    """What an import knows of its vectors before it looks at them."""

    n_vectors: int = 0  # The documents that have a vector which is yet to be placed.
    size: int = 0  # The length of those vectors.

    @classmethod
    def of(cls, vectors: Vectors) -> Self:
        return cls(len(vectors.owners), vectors.size)

    def plus(self, other: Self) -> Self:
        check_sizes(self.size, other.size)
        return type(self)(self.n_vectors + other.n_vectors, self.size or other.size)


def found_in(
    holdings: Sequence[Holding],
    survey: Survey,
    vocabulary: Vocabulary,
    length: float,
    known: Landmarks | None,
    keep: Callable[[sparse.csr_array], Any],
    mapper: Mapper = map,
) -> Found:
    """Place the documents among the `known` landmarks, or else among new ones.

    `length` is the mean number of words in a document. `keep` gets the counts (D, K) of each
    holding, maybe in another process.
    """
    if VECTORS in vocabulary.input_modalities:
        raise InputError(f"The vectors need the modality {VECTORS!r}. Rename that field of tags.")
    landmarks = known
    if survey.n_vectors and (not known or survey.n_vectors >= FEWEST_JUDGED):
        n_landmarks = _n_landmarks(survey.n_vectors)
        n_judged = min(max(int(JUDGED_WORDS / max(length, 1)), FEWEST_JUDGED), MOST_JUDGED)
        sample = sample_of(holdings, SAMPLE_PER_LANDMARK * n_landmarks, n_judged, mapper)
        mean = sample.values.mean(axis=0, dtype=np.float64).astype(np.float32)
        weight = weight_of(directions(sample.values[:n_judged], mean), sample.words)
        if weight and not known:
            landmarks = _landmarks(sample, mean, n_landmarks, weight, MASS * weight * length)
        if not (weight and landmarks):
            warn(_left_out(survey.n_vectors))
            return Found(vocabulary, {})
    if not landmarks:
        return Found(vocabulary, {})
    return _counted(holdings, vocabulary, landmarks, keep, mapper)


def _left_out(n_vectors: int) -> str:
    advice = "Check that each vector belongs to its document."
    if n_vectors < FEWEST_TO_TELL:
        advice = "They may be too few to tell."
    return (
        "The vectors are left out, and the words alone decide: documents with near vectors do not "
        f"clearly share more words than others. {advice}"
    )


def _n_landmarks(n_vectors: int) -> int:
    usual = min(max(n_vectors // USUAL_DOCUMENTS, FEWEST_LANDMARKS), MOST_LANDMARKS)
    return max(1, min(usual, n_vectors // FEWEST_DOCUMENTS))


def _landmarks(
    sample: Sample, mean: np.ndarray, n_landmarks: int, weight: float, mass: float
) -> Landmarks | None:
    """None if the vectors are too alike to have two landmarks."""
    points = directions(sample.values, mean)
    # Equal vectors, such as those that stand for a category, must not take all the landmarks.
    _, firsts = np.unique(points.view(f"V{points[0].nbytes}").ravel(), return_index=True)
    members, sums = k_means(points, points[np.sort(firsts)[:n_landmarks]], ROUNDS)
    is_kept = np.bincount(members, minlength=len(sums)) >= FEWEST_MEMBERS
    if np.count_nonzero(is_kept) < 2:
        return None
    distances = lengths_of_rows(sample.values.astype(np.float64) - mean)
    return Landmarks(
        vectors=unit_rows(sums[is_kept]),
        mean=mean,
        radius=math.fsum(distances.tolist()) / len(distances),
        weight=weight,
        mass=mass,
    )


class _Part(NamedTuple):
    first: int
    kept: Any
    frequency: np.ndarray
    document_frequency: np.ndarray
    n_placed: int


def _counted(
    holdings: Sequence[Holding],
    vocabulary: Vocabulary,
    landmarks: Landmarks,
    keep: Callable[[sparse.csr_array], Any],
    mapper: Mapper,
) -> Found:
    if not vocabulary.landmarks:
        vocabulary = vocabulary.with_landmarks(landmarks)
    rows = np.array(vocabulary.modalities[VECTORS])
    counts = {}
    n_placed = 0
    for part in mapper(partial(_part, landmarks, keep), holdings):
        vocabulary.count_in(rows, part.frequency, part.document_frequency)
        counts[part.first] = part.kept
        n_placed += part.n_placed
    return Found(vocabulary, counts, n_placed)


def _part(landmarks: Landmarks, keep: Callable[[sparse.csr_array], Any], holding: Holding) -> _Part:
    counts = holding.vectors().counts(landmarks)
    return _Part(
        first=holding.first,
        kept=keep(counts),
        frequency=np.bincount(counts.indices, counts.data, counts.shape[1]),
        document_frequency=np.bincount(counts.indices, minlength=counts.shape[1]),
        n_placed=int(np.count_nonzero(np.diff(counts.indptr))),
    )
