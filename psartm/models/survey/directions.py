"""The main directions of a sample: a truncated SVD, by randomized subspace iteration."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.clustering import unit_rows
from psartm.kernels.factoring import cholesky, divided, left_singular
from psartm.kernels.products import STRIP, graph_matmul, matmul
from psartm.kernels.randomness import keyed_noise
from psartm.models.survey.sample import damped
from psartm.util.iterables import Mapper, lengths_of

ROUNDS = 10
BROAD_DIRECTIONS = 48
ROWS_AT_ONCE = 2048
# This share of the largest square is added to each square, so that a sample with fewer directions
# than were asked for does not blow up its rounding errors.
RIDGE = 1e-6


class Directions(NamedTuple):
    """F directions, the strongest first."""

    coordinates: np.ndarray  # (D, F) float32. The columns are orthonormal.
    squares: np.ndarray  # (F,): the squares of the singular values.

    def points(self, n_clusters: int) -> np.ndarray:
        """The documents as unit vectors (D, F).

        That many clusters need that many directions, so these count alike. The later ones fade
        gradually, because a sharp cut would fall elsewhere in another sample.
        """
        last = self.squares[min(n_clusters, len(self.squares) - 1)]
        ratios = self.squares / max(last, 1e-3 * self.squares[0], 1e-30)
        weights = np.where(ratios < 1, ratios * ratios, np.sqrt(ratios))
        return unit_rows(self.coordinates * weights.astype(np.float32))


def directions_of(
    sample: sparse.csr_array, weights: np.ndarray, n_directions: int, seed: int, mapper: Mapper
) -> Directions:
    """The directions of counts (D, W), whose documents have the `weights` (D,)."""
    matrix = _scaled(sample, weights)
    by_document = _in_parts(matrix)
    by_word = _in_parts(matrix.T.tocsr())

    noise = keyed_noise([""], matrix.shape[0] * n_directions, "directions", seed)
    basis = noise.reshape(-1, n_directions) - np.float32(0.5)
    shift = np.float32(0)
    for turn in range(ROUNDS):
        image = _times(by_document, _times(by_word, basis, mapper), mapper)
        image -= shift * basis
        upper = cholesky(_gram(image, mapper))
        basis = _product(image, divided(np.eye(n_directions), upper), mapper)
        # Moving the unwanted squares to both sides of 0 halves the rounds that are needed.
        if 0 < turn < ROUNDS - 1:
            shift = np.float32(upper.diagonal().min() + shift) / 2
    squares, turning = left_singular(upper)
    return Directions(_product(basis, turning, mapper), squares + shift)


def points_of(sample: sparse.csr_array) -> np.ndarray:
    """The documents as unit vectors in which their broad subjects stand out."""
    n_directions = min(BROAD_DIRECTIONS, sample.shape[0])
    found = directions_of(sample, np.ones(sample.shape[0]), n_directions, 0, map)
    return found.points(n_directions // 2)


def _scaled(sample: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Each word is divided by about the root of its documents, as in correspondence analysis.

    With idf in its place, the directions follow single frequent words. The mean is added so that
    they do not follow the rare words of a few documents.
    """
    matrix = sample[:, np.flatnonzero(np.bincount(sample.indices, minlength=sample.shape[1]))]
    n_documents = np.bincount(matrix.indices)
    n_entries = lengths_of(matrix.indptr)
    values = damped(matrix.data) / np.sqrt(n_documents + n_documents.mean())[matrix.indices]
    owners = np.arange(len(n_entries)).repeat(n_entries)
    squares = np.bincount(owners, values * values, len(n_entries))
    values *= np.sqrt(weights / np.maximum(squares, 1e-300))[owners]
    matrix.data = values.astype(np.float32)
    return matrix


def _in_parts(matrix: sparse.csr_array) -> list[sparse.csr_array]:
    firsts = range(0, matrix.shape[0], ROWS_AT_ONCE)
    return [matrix[first : first + ROWS_AT_ONCE] for first in firsts]


def _times(parts: list[sparse.csr_array], rows: np.ndarray, mapper: Mapper) -> np.ndarray:
    """The strips are copied here once, or the product would copy them for each part."""
    strips = [strip.copy() for strip in np.hsplit(rows, range(STRIP, rows.shape[1], STRIP))]

    def of_part(part: sparse.csr_array) -> np.ndarray:
        return np.hstack([graph_matmul(part, strip) for strip in strips])

    return np.vstack(list(mapper(of_part, parts)))


def _spans(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE))


def _gram(rows: np.ndarray, mapper: Mapper) -> np.ndarray:
    square = np.zeros((rows.shape[1], rows.shape[1]))
    for part in mapper(lambda span: matmul(span.T.copy(), span), _spans(rows)):
        square += part
    return square + RIDGE * square.diagonal().max() * np.eye(len(square))


def _product(rows: np.ndarray, square: np.ndarray, mapper: Mapper) -> np.ndarray:
    return np.vstack(list(mapper(lambda span: matmul(span, square), _spans(rows))))
