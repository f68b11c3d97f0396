"""Giving each entry of some documents to one topic, under a phi that lists only its larger values.

Each such value is called a cell.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.randomness import uniform

NO_CELL = -1
INNER_PASSES = 3


class Cells(NamedTuple):
    """The larger values of phi (W, T), in CSR form, and what the others add up to."""

    starts: np.ndarray  # (W + 1,) int64
    topics: np.ndarray  # (C,) uint16
    phi: np.ndarray  # (C,) float32
    shares: np.ndarray  # (T,) float32: each topic's part of all tokens.
    rest: np.ndarray  # (W,) float32: the sum of phi_wt * shares_t over the values that are missing.


def drawn_cells(documents: sparse.csr_array, cells: Cells, key: int) -> np.ndarray:
    """(N,): for each entry of counts (D, W), a cell drawn from p(t | d, w), or NO_CELL."""
    drawn = np.empty(documents.nnz, np.int32)
    theta, counts = np.empty((2, len(cells.shares)), np.float32)
    _draw(
        documents.indptr.astype(np.int64),
        documents.indices.astype(np.int32),
        documents.data.astype(np.float32),
        cells,
        theta,
        counts,
        np.array([key], np.uint64),
        drawn,
    )
    return drawn


@kernel
def _draw(
    indptr: np.ndarray,
    words: np.ndarray,
    values: np.ndarray,
    cells: Cells,
    theta: np.ndarray,
    counts: np.ndarray,
    random: np.ndarray,
    drawn: np.ndarray,
) -> None:
    """Overwrite drawn (N,). theta and counts (T,) are working memory."""
    for d in range(len(indptr) - 1):
        length = np.float32(0)
        for e in range(indptr[d], indptr[d + 1]):
            length += values[e]
        for t in range(len(theta)):
            theta[t] = cells.shares[t]
        for _ in range(INNER_PASSES):
            for t in range(len(counts)):
                counts[t] = 0
            for e in range(indptr[d], indptr[d + 1]):
                word = words[e]
                factor = values[e] / length / _probability(word, cells, theta)
                for c in range(np.uint64(cells.starts[word]), np.uint64(cells.starts[word + 1])):
                    counts[cells.topics[c]] += factor * cells.phi[c]
            for t in range(len(theta)):
                theta[t] *= counts[t]
        for e in range(indptr[d], indptr[d + 1]):
            word = words[e]
            left = uniform(random) * _probability(word, cells, theta)
            drawn[e] = NO_CELL
            for c in range(np.uint64(cells.starts[word]), np.uint64(cells.starts[word + 1])):
                left -= cells.phi[c] * theta[cells.topics[c]]
                if left < 0:
                    drawn[e] = c
                    break


@helper
def _probability(word: int, cells: Cells, theta: np.ndarray) -> np.float32:
    total = cells.rest[word] + np.float32(1e-20)
    for c in range(np.uint64(cells.starts[word]), np.uint64(cells.starts[word + 1])):
        total += cells.phi[c] * theta[cells.topics[c]]
    return total
