"""Exact t-SNE (van der Maaten and Hinton, 2008), with the schedule of scikit-learn.

For the few thousand points of a map, a kernel over all pairs is many times as fast as that
library's tree.
"""

import numpy as np

from psartm.kernels.lanes import aligned_zeros
from psartm.kernels.mapping import tsne_forces

PERPLEXITY = 15
HALVINGS = 30  # Of the range in which a point's precision is sought.
LOG_PRECISIONS = -15.0, 25.0
# Each stage has its steps, its momentum, and the factor by which neighbours attract each other.
STAGES = (250, 0.5, 12), (500, 0.8, 1)
LEARNING_RATE = 200
LEAST_GAIN = 0.01
LEAST_AFFINITY = 1e-12  # Products of smaller ones may be denormal, which is slow.


def tsne(distances: np.ndarray) -> np.ndarray:
    """(N, 2): points whose neighbours are those by the `distances` (N, N). N is at least 4."""
    n = len(distances)
    affinities = aligned_zeros(n, n)
    affinities[:, :n] = _affinities(distances)
    is_point = aligned_zeros(1, n)[0]
    is_point[:n] = 1
    padded = aligned_zeros(2, n)
    points = padded[:, :n]
    points[:] = np.random.default_rng(0).normal(0, 1e-4, (2, n))
    pulls, pushes = np.empty((2, 2, n))
    for n_steps, momentum, exaggeration in STAGES:
        move = np.zeros((2, n))
        gains = np.ones((2, n))
        for _ in range(n_steps):
            closeness = tsne_forces(padded, is_point, affinities, pulls, pushes)
            force = exaggeration * pulls - pushes / closeness
            gains = np.maximum(np.where(move * force > 0, gains + 0.2, 0.8 * gains), LEAST_GAIN)
            move = momentum * move + LEARNING_RATE * gains * force
            points += move
    return points.T.astype(np.float64)


def _affinities(distances: np.ndarray) -> np.ndarray:
    """(N, N): symmetric, with a sum of 1. Each point has a Gaussian over its nearest others."""
    n = len(distances)
    perplexity = min(PERPLEXITY, (n - 1) / 3)
    others = distances + np.diag(np.full(n, np.inf))
    nearest = np.argsort(others, axis=1, kind="stable")[:, : round(3 * perplexity)]
    squares = np.take_along_axis(others, nearest, axis=1) ** 2
    squares -= squares[:, :1]
    low, high = (np.full((n, 1), bound) for bound in LOG_PRECISIONS)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        energies = np.exp(middle) * squares
        weights = np.exp(-energies)
        sums = weights.sum(axis=1, keepdims=True)
        entropies = np.log(sums) + (weights * energies).sum(axis=1, keepdims=True) / sums
        is_too_wide = entropies > np.log(perplexity)
        low = np.where(is_too_wide, middle, low)
        high = np.where(is_too_wide, high, middle)
    shares = np.zeros((n, n))
    np.put_along_axis(shares, nearest, weights / sums / (2 * n), axis=1)
    shares[shares < LEAST_AFFINITY] = 0
    return shares + shares.T
