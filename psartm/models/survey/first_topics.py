"""The first topics: clusters of a sample's documents, which are near in its main directions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.clustering import joined, k_means, membership, unit_rows
from psartm.kernels.products import graph_matmul, sparse_matmul
from psartm.models.survey.directions import Directions, directions_of
from psartm.models.survey.grouping import clusters_of
from psartm.models.survey.sample import Size, Source
from psartm.storage.landmarks import VECTORS
from psartm.util.iterables import Mapper

FEW_CLUSTERS = 48
SAME_SUBJECT = 0.5  # A topic and a cluster have the same subject from this cosine on.


class Effort(NamedTuple):
    """How closely the corpus is looked at. There are only two levels, so many T share one."""

    n_directions: int
    size: Size


SMALL = Effort(64, Size(entries=2**21, least_documents=4000, most_documents=32_000))
LARGE = Effort(128, Size(entries=2**22, least_documents=8000, most_documents=64_000))


class Survey(NamedTuple):
    """The costly part of a start, which does not depend on the number of topics."""

    sample: sparse.csr_array  # (D, W): the counts, times the weights of their modalities.
    weights: np.ndarray  # (D,) float32: how much each document counts.
    directions: Directions
    meanings: np.ndarray  # (D, F) float32: the documents' vectors, or F is 0.


_SHARED: list[dict[object, Survey]] = []


@contextmanager
def sharing_starts() -> Iterator[None]:
    """Trainings within it, on one corpus and with one seed, make their survey only once."""
    _SHARED.append({})
    try:
        yield
    finally:
        _SHARED.pop()


def survey_of(source: Source, n_clusters: int, seed: int, mapper: Mapper) -> Survey:
    effort = SMALL if n_clusters <= FEW_CLUSTERS else LARGE
    key = source.corpus.fingerprint, source.weights.tobytes(), source.n_skipped, effort, seed
    kept = _SHARED[-1] if _SHARED else {}
    if key not in kept:
        kept.clear()
        kept[key] = _survey(source, effort, seed, mapper)
    return kept[key]


def cluster_counts(
    survey: Survey, n_clusters: int, taken: sparse.csr_array, seed: int, mapper: Mapper
) -> sparse.csr_array:
    """The counts (K, W) of up to `n_clusters` clusters, the largest first.

    The topics `taken` (G, W) exist already, so no cluster has the subject of one of them.
    """
    n_sought = n_clusters + min(taken.shape[0], max(n_clusters, FEW_CLUSTERS))
    points = survey.directions.points(n_sought)
    if survey.meanings.size:
        points = unit_rows(np.hstack([points, survey.meanings]))
    members, sums = clusters_of(points, survey.weights, n_sought, seed, mapper)
    counts = _counts_by(members, len(sums), survey.sample)
    if taken.shape[0]:
        is_free = ~_are_taken(counts, taken, len(sums) - n_clusters) & sums.any(axis=1)
        if not is_free.any():
            return counts[:0]
        rest = np.flatnonzero(is_free[members])
        centres = joined(sums[is_free], n_clusters)
        members = k_means(points[rest], centres, 1, survey.weights[rest], mapper).members
        counts = _counts_by(members, len(centres), survey.sample[rest])
    sizes = _row_totals(counts)
    return counts[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def _survey(source: Source, effort: Effort, seed: int, mapper: Mapper) -> Survey:
    vocabulary = source.corpus.vocabulary
    weights = source.weights
    sample = source.sample(effort.size, seed)
    # A long document matters more to the likelihood, but must not get a topic of its own.
    lengths = _row_totals(sample)
    document_weights = np.sqrt(lengths / lengths.mean()).astype(np.float32)

    words = sample
    meanings = np.zeros((sample.shape[0], 0), np.float32)
    landmarks = vocabulary.landmarks
    if landmarks and weights[-1]:
        words = sample[:, : vocabulary.n_input_rows]
        meanings = graph_matmul(sample[:, vocabulary.span(VECTORS)], landmarks.vectors)
        meanings = unit_rows(meanings) * np.float32(min(landmarks.weight * weights[-1], 1))
    directions = directions_of(words, document_weights, effort.n_directions, seed, mapper)
    return Survey(sample, document_weights, directions, meanings)


def _counts_by(members: np.ndarray, n_clusters: int, sample: sparse.csr_array) -> sparse.csr_array:
    return membership(members, n_clusters, np.ones(len(members))) @ sample


def _row_totals(matrix: sparse.csr_array) -> np.ndarray:
    return matrix @ np.ones(matrix.shape[1])


def _are_taken(clusters: sparse.csr_array, topics: sparse.csr_array, most: int) -> np.ndarray:
    """(K,): whether a cluster is one of the `most` that are closest to some topic.

    Each word counts less if many clusters have it, so that common words make no likeness.
    """
    totals = _row_totals(clusters.T)
    scales = sparse.diags_array(1 / np.sqrt(totals + totals[totals > 0].mean()))

    def directions(rows: sparse.csr_array) -> sparse.csr_array:
        scaled = rows @ scales
        lengths = np.sqrt(_row_totals(scaled.multiply(scaled)))
        return sparse.diags_array(1 / np.maximum(lengths, 1e-300)) @ scaled

    cosines = sparse_matmul(directions(topics), directions(clusters).T).toarray()
    closeness = np.zeros(clusters.shape[0])
    np.maximum.at(closeness, cosines.argmax(axis=1), cosines.max(axis=1))
    closest = np.argsort(-closeness, kind="stable")[: max(most, 0)]
    return np.isin(np.arange(len(closeness)), closest) & (closeness > SAME_SUBJECT)
