"""Which topics are the same. Each phi is (words, topics), from any program."""

import numpy as np
from scipy.optimize import linear_sum_assignment

SAME = 0.9  # The cosine above which two topics count as one.


def recurring_share(phi: np.ndarray, other: np.ndarray) -> float:
    """The share of topics that are the same as their partner in the best one-to-one matching."""
    cosines = _directions(phi).T @ _directions(other)
    return float((cosines[linear_sum_assignment(-cosines)] > SAME).mean())


def duplicate_share(phi: np.ndarray) -> float:
    directions = _directions(phi)
    cosines = directions.T @ directions - np.eye(phi.shape[1])
    return float((cosines.max(axis=0) > SAME).mean())


def _directions(phi: np.ndarray) -> np.ndarray:
    return phi / np.maximum(np.linalg.norm(phi, axis=0), 1e-30)
