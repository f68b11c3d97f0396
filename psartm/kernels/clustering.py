"""Clusters of directions, with the same bits on every CPU.

A cluster is described by the weighted sum of its points. The longer all sums are together, the
tighter are the clusters.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.products import graph_matmul, matmul
from psartm.util.iterables import Mapper

POINTS_AT_ONCE = 1024  # Their cosines with all centres stay in the cache.


class Clusters(NamedTuple):
    """A division of D points with F coordinates into K clusters."""

    members: np.ndarray  # (D,): each point's cluster.
    sums: np.ndarray  # (K, F) float32. An empty cluster has zeros.

    @property
    def tightness(self) -> float:
        return math.fsum(lengths_of_rows(self.sums).tolist())


def lengths_of_rows(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt((matrix * matrix).sum(axis=1))


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """The rows as float32 vectors of length 1. A row of zeros stays as it is."""
    lengths = lengths_of_rows(matrix)
    return (matrix / np.where(lengths > 0, lengths, 1)[:, None]).astype(np.float32, copy=False)


def k_means(
    points: np.ndarray,
    centres: np.ndarray,
    n_rounds: int,
    weights: np.ndarray | None = None,
    mapper: Mapper = map,
) -> Clusters:
    """Spherical k-means on unit points (D, F), from centres (K, F) of any length.

    It makes at least one round. `mapper` may run on threads, which changes no bit.
    """
    weights = np.ones(len(points), np.float32) if weights is None else weights
    clusters = Clusters(np.empty(0, int), centres)
    for _ in range(max(n_rounds, 1)):
        members = _nearest(points, unit_rows(clusters.sums), mapper)
        if np.array_equal(members, clusters.members):
            break
        sums = graph_matmul(membership(members, len(centres), weights), points)
        clusters = Clusters(members, sums)
    return clusters


def membership(members: np.ndarray, n_clusters: int, weights: np.ndarray) -> sparse.csr_array:
    """(K, D) float32: each point's weight, in the row of its cluster."""
    by_point = weights.astype(np.float32), members, np.arange(len(members) + 1)
    return sparse.csc_array(by_point, (n_clusters, len(members))).tocsr()


def joined(sums: np.ndarray, n_left: int) -> np.ndarray:
    """Join the two clusters whose sum loses the least length, until `n_left` remain."""
    pairs, _ = joins_of(sums, n_left)
    successors = np.arange(len(sums))
    for kept, gone in pairs[::-1].tolist():
        successors[gone] = successors[kept]
    _, members = np.unique(successors, return_inverse=True)
    return graph_matmul(membership(members, members.max() + 1, np.ones(len(sums))), sums)


def joins_of(sums: np.ndarray, n_left: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """For each join, the cluster that stays and the one that goes (J, 2), and the lost length."""
    products = matmul(sums, sums.T).astype(np.float64)
    n_joins = max(len(sums) - n_left, 0)
    pairs = np.empty((n_joins, 2), np.int64)
    costs = np.empty(n_joins)
    is_left = np.ones(len(sums), np.bool_)
    _join(products, pairs, costs, is_left, np.empty(len(sums), np.int64), np.empty(len(sums)))
    return pairs, costs


def _nearest(points: np.ndarray, centres: np.ndarray, mapper: Mapper) -> np.ndarray:
    columns = np.ascontiguousarray(centres.T)

    def of_some(first: int) -> np.ndarray:
        return matmul(points[first : first + POINTS_AT_ONCE], columns).argmax(axis=1)

    return np.concatenate(list(mapper(of_some, range(0, len(points), POINTS_AT_ONCE))))


@kernel
def _join(
    products: np.ndarray,
    pairs: np.ndarray,
    costs: np.ndarray,
    is_left: np.ndarray,
    partners: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Fill pairs (J, 2) and costs (J,). is_left (K,) starts as True.

    products (K, K) holds the dot products of the sums, and is spoiled. partners and losses (K,) are
    working memory for each cluster's cheapest join.
    """
    n = len(products)
    for a in range(n):
        _find_partner(a, products, is_left, partners, losses)
    for join in range(len(costs)):
        kept = 0
        for a in range(n):
            if losses[a] < losses[kept]:
                kept = a
        gone = partners[kept]
        pairs[join, 0] = kept
        pairs[join, 1] = gone
        costs[join] = losses[kept]
        is_left[gone] = False
        square = products[kept, kept] + products[gone, gone] + 2 * products[kept, gone]
        for a in range(n):
            products[kept, a] += products[gone, a]
            products[a, kept] = products[kept, a]
        products[kept, kept] = max(square, 0.0)
        losses[gone] = np.inf
        for a in range(n):
            if is_left[a] and (a == kept or partners[a] == kept or partners[a] == gone):
                _find_partner(a, products, is_left, partners, losses)


@helper
def _find_partner(
    a: int, products: np.ndarray, is_left: np.ndarray, partners: np.ndarray, losses: np.ndarray
) -> None:
    losses[a] = np.inf
    for b in range(len(products)):
        if b == a or not is_left[b]:
            continue
        square = products[a, a] + products[b, b] + 2 * products[a, b]
        apart = math.sqrt(products[a, a]) + math.sqrt(products[b, b])
        loss = apart - math.sqrt(max(square, 0.0))
        if loss < losses[a]:
            losses[a] = loss
            partners[a] = b
