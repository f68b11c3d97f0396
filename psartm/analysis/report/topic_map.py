"""A map of the topics as circles. Similar topics are close together, and none hides another."""

import numpy as np
from scipy import sparse

from psartm.storage.model import Model

COVERED = 0.3  # The share of the map that the circles take.
# Overlapping circles are pushed apart NUDGES times, unless there are more than MOST_NUDGED topics.
NUDGES, MOST_NUDGED = 60, 2000


def places_of(model: Model, directions: sparse.csr_array) -> np.ndarray:
    """The x, the y and the radius of each topic's circle, (T, 3), within the unit square."""
    n = model.n_topics
    radii = np.sqrt(COVERED / np.pi * np.clip(model.topics.shares, 0.15 / n, 0.2))
    points = _embedded(directions.sqrt()) if n > 3 else np.array([[0, 0], [1, 0.2], [0.4, 1]])[:n]
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    points += np.random.default_rng(0).normal(0, 1e-3, points.shape)
    for _ in range(NUDGES if n <= MOST_NUDGED else 0):
        gaps = points[:, None] - points
        distances = np.sqrt((gaps**2).sum(axis=2)) + np.eye(n)
        overlaps = np.maximum(1.08 * (radii[:, None] + radii) / distances - 1, 0)
        points += 0.5 * (gaps * overlaps[:, :, None]).sum(axis=1)
    low, high = (points - radii[:, None]).min(axis=0), (points + radii[:, None]).max(axis=0)
    scale = (high - low).max()
    return np.column_stack([(points - (low + high) / 2) / scale + 0.5, radii / scale])


def _embedded(roots: sparse.csr_array) -> np.ndarray:
    """Place the topics by t-SNE, on distances that approximate the Hellinger distance."""
    from sklearn.manifold import TSNE
    from sklearn.metrics.pairwise import cosine_distances

    perplexity = min(15, (roots.shape[0] - 1) / 3)
    method = TSNE(perplexity=perplexity, metric="precomputed", init="random", random_state=0)
    return method.fit_transform(cosine_distances(roots)).astype(np.float64)
