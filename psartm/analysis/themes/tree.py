"""The tree over a model's topics, as the order in which they are joined.

Joining pair by pair alone is unsteady: an early join decides a whole theme. So k-means finds the
usual level of themes, and the joins fill in the tree below and above that level.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from psartm.kernels.clustering import (
    Clusters,
    joined,
    joins_of,
    k_means,
    lengths_of_rows,
    unit_rows,
)
from psartm.kernels.products import graph_matmul
from psartm.kernels.randomness import keyed_noise
from psartm.models.survey.directions import points_of
from psartm.storage.model import PLACES, Model

USUAL_THEMES = 12
FEW_TOPICS = 15  # So many can be read as they are.
TOPICS_FOR_A_THEME = 3
MOST_JOINED = 2000  # Joining takes memory for every pair, so k-means divides a larger group first.
FEWEST_TRIES = 8
MOST_TRIES = 40
TRIED_POINTS = 200_000
SEEDS_FOR_A_CLUSTER = 4
# A model without places has each topic stand for a text of this size.
WORDS = 300
TOKENS = 3000


def usual_number(n_topics: int) -> int:
    """The number of themes, unless the user asks for another."""
    return n_topics if n_topics <= FEW_TOPICS else _clustered_level(n_topics)


def _clustered_level(n_topics: int) -> int:
    return min(USUAL_THEMES, n_topics // TOPICS_FOR_A_THEME)


def places_in(model: Model) -> np.ndarray:
    """(T, F): unit vectors. Earlier releases stored none, so only the topics' words can tell."""
    if PLACES in model.arrays:
        return model.arrays[PLACES]
    texts = TOKENS * model.phi.top(model.main_modality, WORDS)
    return points_of(sparse.csr_array(texts.astype(np.float32)).sorted_indices())


def groups_of(model: Model, parts: list[list[int]], n_groups: int) -> list[list[int]]:
    """Cut the tree over some parts, each a list of topics. The groups are lists of topics too."""
    weights = np.maximum(model.topics.shares, 1e-9).astype(np.float32)
    starts = np.cumsum([0, *map(len, parts)])
    topics = np.concatenate(parts)
    in_parts = sparse.csr_array((weights[topics], topics, starts), (len(parts), model.n_topics))
    points = graph_matmul(in_parts, places_in(model))
    joins = _Joins.of(points, _clustered_level(len(parts)))
    pairs = joins.pairs[: len(parts) - n_groups]
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(parts), len(parts)))
    groups: list[list[int]] = [[] for _ in range(n_groups)]
    for part, number in zip(parts, connected_components(graph, directed=False)[1], strict=True):
        groups[number] += part
    return groups


class _Joins(NamedTuple):
    """The N - 1 joins of N points, in their order."""

    pairs: np.ndarray  # (N - 1, 2): a point of each of the two groups.
    costs: np.ndarray  # (N - 1,): they do not fall.

    @classmethod
    def of(cls, points: np.ndarray, n_clusters: int) -> Self:
        """The tree passes through the `n_clusters` that k-means finds."""
        if not 1 < n_clusters < len(points):
            pairs, costs = joins_of(points)
            return cls(pairs, np.maximum.accumulate(costs))
        clusters = _clusters(points, n_clusters)
        pairs_within = []
        costs_within = []
        for own in clusters:
            inner = cls.of(points[own], USUAL_THEMES if len(own) > MOST_JOINED else 1)
            pairs_within.append(own[inner.pairs])
            costs_within.append(inner.costs)
        costs = np.concatenate(costs_within)
        order = np.argsort(costs, kind="stable")
        between = cls.of(np.array([points[own].sum(axis=0) for own in clusters]), 1)
        leaders = np.array([own[0] for own in clusters])
        return cls(
            pairs=np.vstack([np.vstack(pairs_within)[order], leaders[between.pairs]]),
            costs=np.maximum.accumulate(np.concatenate([costs[order], between.costs])),
        )


def _clusters(points: np.ndarray, n_clusters: int) -> list[np.ndarray]:
    """The points of each cluster, in the best of several tries."""
    directions = unit_rows(points)
    weights = lengths_of_rows(points)

    def tried(number: int) -> Clusters:
        order = np.argsort(keyed_noise([""], len(points), "themes", number).ravel(), kind="stable")
        many = k_means(
            directions, directions[order[: SEEDS_FOR_A_CLUSTER * n_clusters]], 4, weights
        )
        return k_means(directions, joined(many.sums, n_clusters), 30, weights)

    n_tries = min(max(TRIED_POINTS // len(points), FEWEST_TRIES), MOST_TRIES)
    members = max(map(tried, range(n_tries)), key=lambda own: own.tightness).members
    if (members == members[0]).all():  # All points are alike.
        return np.array_split(np.arange(len(points)), n_clusters)
    return [np.flatnonzero(members == number) for number in np.unique(members)]
