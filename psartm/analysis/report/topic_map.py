"""A map of the topics as circles. Similar topics are close together, and none hides another."""

import numpy as np
from scipy import sparse

from psartm.scores.likeness import nearest
from psartm.storage.model import Model

COVERED = 0.3  # The share of the map that the circles take.
NUDGES = 60  # Overlapping circles are pushed apart this many times.
# With more topics, only the largest are laid out. Each other one joins the most similar of them.
MOST_EMBEDDED = 2000


def places_of(model: Model, directions: sparse.csr_array) -> np.ndarray:
    """The x, the y and the radius of each topic's circle, (T, 3), within the unit square."""
    n = model.n_topics
    radii = np.sqrt(COVERED / np.pi * np.clip(model.topics.shares, 0.15 / n, 0.2))
    roots = directions.sqrt()
    if n > MOST_EMBEDDED:
        largest = np.argsort(-model.topics.shares, kind="stable")[:MOST_EMBEDDED]
        points = _embedded(roots[largest])[nearest(directions, directions[largest], 1)[0][:, 0]]
    else:
        points = _embedded(roots) if n > 3 else np.array([[0, 0], [1, 0.2], [0.4, 1]])[:n]
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    points += np.random.default_rng(0).normal(0, 1e-3 if n <= MOST_EMBEDDED else 1e-2, points.shape)
    for _ in range(NUDGES if n <= MOST_EMBEDDED else 0):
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
