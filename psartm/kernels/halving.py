"""The kernels by which topics are divided. `models/survey/pieces.py` explains pieces and cells."""

import math

import numpy as np
from scipy import sparse

from psartm.kernels.compiler import helper, kernel

NO_CELL = -1
ROUNDS = 30  # Of the power iteration.
# A word counts as if it were in this share of its topic's entries more. Rare words then weigh less.
COMMONNESS = 0.1


def cells_of(
    starts: np.ndarray, topics: np.ndarray, by_word: sparse.csc_array, drawn: np.ndarray
) -> np.ndarray:
    """(N,) int32: the cell of each entry's word and drawn topic, or NO_CELL.

    starts (W + 1,) and topics are those of a packed table whose rows are sorted.
    """
    cells = np.empty(len(drawn), np.int32)
    _find_cells(starts, topics, by_word.indptr.astype(np.int64), drawn, cells)
    return cells


def sides_of(pieces: sparse.csr_array, firsts: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(P,): where each piece lies along the first principal direction of its topic's pieces.

    Topic t has the pieces firsts[t] : firsts[t + 1]. The search starts from the noise (P,).
    """
    sides = noise.astype(np.float64)
    _find_sides(
        firsts,
        pieces.indptr.astype(np.int64),
        pieces.indices.astype(np.uint32),
        pieces.data.astype(np.float32),
        ROUNDS,
        np.zeros(pieces.shape[1]),
        sides,
    )
    return sides


@kernel
def _find_cells(
    starts: np.ndarray, topics: np.ndarray, ends: np.ndarray, drawn: np.ndarray, cells: np.ndarray
) -> None:
    for word in range(len(ends) - 1):
        for e in range(ends[word], ends[word + 1]):
            cell = starts[word]
            n_left = starts[word + 1] - cell
            while n_left > 1:
                half = n_left // 2
                cell += half * (topics[cell + half] <= drawn[e])
                n_left -= half
            cells[e] = cell if n_left and topics[cell] == drawn[e] else NO_CELL


@kernel
def _find_sides(
    firsts: np.ndarray,
    indptr: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    n_rounds: int,
    sums: np.ndarray,
    sides: np.ndarray,
) -> None:
    """Overwrite sides (P,), and spoil the values (N,). sums has a 0 for each cell."""
    for t in range(len(firsts) - 1):
        ends = indptr[firsts[t] : firsts[t + 1] + 1]
        own = sides[firsts[t] : firsts[t + 1]]
        _scale(ends, cells, values, sums)
        _centre(ends, own)
        for _ in range(n_rounds):
            for e in range(np.uint64(ends[0]), np.uint64(ends[-1])):
                sums[cells[e]] = 0
            for p in range(len(own)):
                for e in range(np.uint64(ends[p]), np.uint64(ends[p + 1])):
                    sums[cells[e]] += values[e] * own[p]
            for p in range(len(own)):
                side = 0.0
                for e in range(np.uint64(ends[p]), np.uint64(ends[p + 1])):
                    side += values[e] * sums[cells[e]]
                own[p] = side
            _centre(ends, own)


@helper
def _scale(ends: np.ndarray, cells: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Lower the frequent cells, and give each piece the root of its entries as its length."""
    for e in range(ends[0], ends[-1]):
        sums[cells[e]] += 1
    usual = COMMONNESS * (ends[-1] - ends[0]) + 1
    for p in range(len(ends) - 1):
        square = 1e-300
        for e in range(ends[p], ends[p + 1]):
            values[e] /= math.sqrt(sums[cells[e]] + usual)
            square += np.float64(values[e]) * values[e]
        factor = math.sqrt((ends[p + 1] - ends[p]) / square)
        for e in range(ends[p], ends[p + 1]):
            values[e] *= factor


@helper
def _centre(ends: np.ndarray, sides: np.ndarray) -> None:
    """Take out the direction that all pieces share, and scale the rest to the length 1."""
    shared = 0.0
    for p in range(len(sides)):
        shared += math.sqrt(ends[p + 1] - ends[p]) * sides[p]
    shared /= max(ends[-1] - ends[0], 1)
    square = 1e-300
    for p in range(len(sides)):
        sides[p] -= math.sqrt(ends[p + 1] - ends[p]) * shared
        square += sides[p] * sides[p]
    for p in range(len(sides)):
        sides[p] /= math.sqrt(square)
