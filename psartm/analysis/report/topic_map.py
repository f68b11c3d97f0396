"""A map of the topics as circles. Similar topics are close together, and none hides another."""

import numpy as np
from scipy import sparse

from psartm.analysis.report.tsne import tsne
from psartm.kernels.mapping import overlap_moves
from psartm.scores.likeness import nearest

COVERED = 0.3  # The share of the map that the circles take.
BETWEEN_THEMES = 0.25  # Topics of different themes count as this much further apart.
NUDGES = 60  # Overlapping circles are pushed apart this many times.
CLEARANCE = 1.08  # In that, a circle counts as this much larger.
# With more topics, only the largest are laid out. Each other one joins the most similar of them.
MOST_EMBEDDED = 2000
# The dead topics take at most this much of the height.
STRIP = 0.1
FEWEST_IN_A_ROW = 30


def circles_of(
    shares: np.ndarray, directions: sparse.csr_array, themes: list[list[int]]
) -> np.ndarray:
    """The x, the y and the radius of each topic's circle, (T, 3), within the unit square.

    Dead topics and the background belong to no theme, and only stand in rows below.
    """
    subjects = np.array([topic for theme in themes for topic in theme], int)
    others = np.setdiff1d(np.arange(len(shares)), subjects)
    points = np.empty((len(shares), 2))
    radii = np.empty(len(shares))
    if themes:
        numbers = np.repeat(np.arange(len(themes)), list(map(len, themes)))
        own = shares[subjects] / shares[subjects].sum()
        points[subjects], radii[subjects] = _laid_out(own, directions[subjects], numbers)
    points[others], radii[others] = _in_rows(len(others))
    return np.column_stack(_in_unit_square(points, radii))


def _laid_out(
    shares: np.ndarray, directions: sparse.csr_array, themes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    n = len(shares)
    radii = np.sqrt(COVERED / np.pi * np.clip(shares, 0.15 / n, 0.2))
    largest = np.argsort(-shares, kind="stable")[:MOST_EMBEDDED]
    laid = _embedded(directions[largest].sqrt(), themes[largest])
    points = np.empty((n, 2))
    if n > MOST_EMBEDDED:
        marks = sparse.csr_array((np.ones(n, np.float32), themes, np.arange(n + 1)))
        marked = sparse.hstack([directions, marks], "csr")
        points = laid[nearest(marked, marked[largest], 1)[0][:, 0]]
    points[largest] = laid
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    points += np.random.default_rng(0).normal(0, 1e-3 if n <= MOST_EMBEDDED else 1e-2, points.shape)
    for _ in range(NUDGES if n <= MOST_EMBEDDED else 0):
        moves = np.zeros_like(points)
        overlap_moves(points, CLEARANCE * radii, moves)
        points += moves
    return _in_unit_square(points, radii)


def _in_rows(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Small circles in a strip below the unit square."""
    n_columns = max(FEWEST_IN_A_ROW, int(np.sqrt(n / STRIP)))
    rows, columns = np.divmod(np.arange(n), n_columns)
    points = np.column_stack([columns + 0.5, n_columns + rows + 1.5]) / n_columns
    return points, np.full(n, 0.4 / n_columns)


def _in_unit_square(points: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low = (points - radii[:, None]).min(axis=0)
    high = (points + radii[:, None]).max(axis=0)
    scale = (high - low).max()
    return (points - (low + high) / 2) / scale + 0.5, radii / scale


def _embedded(roots: sparse.csr_array, themes: np.ndarray) -> np.ndarray:
    """Place the topics by t-SNE, on distances that approximate the Hellinger distance."""
    if len(themes) < 4:
        return np.array([[0, 0], [1, 0.2], [0.4, 1]])[: len(themes)]
    products = (roots @ roots.T).toarray().astype(np.float64)
    norms = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    distances = 1 - products / np.outer(norms, norms)
    return tsne(np.where(themes == themes[:, None], distances, distances + BETWEEN_THEMES))
