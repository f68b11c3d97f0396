"""The search for tight clusters. Plain k-means ends in another local optimum for each seed."""

import numpy as np

from psartm.kernels.clustering import Clusters, joined, k_means, unit_rows
from psartm.kernels.products import dots
from psartm.kernels.randomness import keyed_noise
from psartm.util.iterables import Mapper

# Each turn adds this many clusters for each wanted one, and then joins clusters until the wanted
# number is left. The first turn finds the subjects, and the others mend its mistakes.
TURNS = 3, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5
ROUNDS = 4  # Of k-means, after adding and after joining.
SEARCHED = 16_000  # The turns see at most this many points.


def clusters_of(
    points: np.ndarray, weights: np.ndarray, n_clusters: int, seed: int, mapper: Mapper
) -> Clusters:
    """Divide unit points (D, F) with weights (D,). Few different points give fewer clusters."""
    step = -(-len(points) // SEARCHED)
    some = np.ascontiguousarray(points[::step])

    def settled(centres: np.ndarray) -> Clusters:
        return k_means(some, centres, ROUNDS, weights[::step], mapper)

    best = settled(some[_drawn(weights[::step], n_clusters, seed, "first")])
    for turn, share in enumerate(TURNS):
        # A new centre is likely to be a point that fits its cluster badly.
        cosines = dots(some, np.arange(len(some)), unit_rows(best.sums), best.members)
        chances = weights[::step] * (1 - cosines) * (1 - cosines)
        added = some[_drawn(chances, max(round(share * n_clusters), 2), seed, turn)]
        finer = settled(np.vstack([best.sums, added]))
        tried = settled(joined(finer.sums[finer.sums.any(axis=1)], n_clusters))
        if tried.tightness > best.tightness:
            best = tried
    return k_means(points, best.sums, ROUNDS, weights, mapper)


def _drawn(chances: np.ndarray, n: int, *keys: int | str) -> np.ndarray:
    """Draw up to n different numbers, by priority sampling."""
    noise = keyed_noise([""], len(chances), "centres", *keys)[0]
    return np.argsort(noise / np.maximum(chances, 1e-20), kind="stable")[:n]
