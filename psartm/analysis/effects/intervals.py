"""Intervals for shares and slopes, from sums over the clusters."""

from typing import NamedTuple

import numpy as np
from scipy import special

from psartm.kernels.cluster_sums import Totals

CONFIDENCE = 0.95
CRITICAL = float(special.ndtri((1 + CONFIDENCE) / 2))  # Of the normal distribution.
# These two give the best coverage in simulations with 5 to 200 clusters in a level. The first is
# how far skewness moves an interval, for which the Cornish-Fisher expansion has 1.45. The second
# is added to the degrees of freedom, because the other levels tell of a level's variance too.
SHIFT = 1.1
BORROWED_FREEDOM = 3


class Estimates(NamedTuple):
    """Estimates with their intervals. The last axis of each array is the topics."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    error: np.ndarray  # The standard error.


class Spread:
    """How much C contrasts vary by chance. The first are shares, and the last may be a slope."""

    def __init__(
        self, totals: Totals, doubts: np.ndarray, shares: np.ndarray, weights: np.ndarray
    ) -> None:
        """`doubts` (C, T) are errors that no residual shows. The levels have `weights` (L,)."""
        self._totals = totals
        self._levels = slice(len(weights))
        sizes, squares, fourths, unseen = totals.sizes.T
        self._squares = squares
        # Kish's effective number of clusters. A few large ones may outweigh the rest.
        self._n_clusters = sizes**2 / squares
        self._freedom = squares**2 / fourths  # After Satterthwaite.
        overall = weights @ shares
        greatest = overall * (1 - overall)  # The most that a cluster's share can vary.
        within = self._lumpiness_within(greatest, 1 - unseen / squares)
        between = weights @ (shares - overall) ** 2 / np.maximum(greatest, 1e-12)
        # It is 1 for a topic that has each cluster wholly or not at all, and 0 for an even one.
        self._lumpiness = np.minimum(within + between, 1)
        # A cluster that has a coefficient to itself leaves no residual, so it is taken as usual.
        self._sampled = totals.second + np.outer(unseen, greatest * within)
        self._doubted = doubts**2

    def shares(self, values: np.ndarray) -> Estimates:
        """Intervals for the shares (L, T).

        A small share varies less than a large one. So, as in Wilson's interval, each end is tested
        with the variance that it would have itself. The rate at which the variance grows with the
        share is the third cumulant over the second.
        """
        own = self._levels
        shares = on_simplex(values)
        freedom = self._freedom[own, None] - 1 + BORROWED_FREEDOM
        critical = special.stdtrit(freedom, (1 + CONFIDENCE) / 2)
        rates = self._totals.third[own] / np.maximum(self._sampled[own], 1e-300)
        # A level may lack the few clusters that hold most of a topic, and so seem too certain.
        # Against that, it borrows from the whole collection how unevenly the topic is spread.
        usual = np.outer(self._squares[own], self._lumpiness)
        borrowed = usual * shares * (1 - shares) / self._n_clusters[own, None] ** 2
        variances = self._sampled[own] + self._doubted[own] + borrowed

        def reach(side: int) -> np.ndarray:
            rate = np.maximum(side * rates, side * usual * (1 - 2 * shares))
            shift = SHIFT * rate
            return shift + np.sqrt(critical**2 * variances + shift**2)

        low = np.clip(values - reach(-1), 0, shares)
        high = np.clip(np.maximum(values, 0) + reach(+1), shares, 1)
        is_alone = self._n_clusters[own] < 1.01  # One cluster tells nothing of its level's others.
        low[is_alone] = 0
        high[is_alone] = 1
        return Estimates(shares, low, high, np.sqrt(variances))

    def slopes(self, values: np.ndarray) -> tuple[Estimates, np.ndarray]:
        """Intervals for the slopes (T,), and the p-values of their being 0."""
        errors = np.sqrt(self._sampled[-1] + self._doubted[-1])
        freedom = max(self._freedom[-1] - 1, 1)
        p_values = 2 * special.stdtr(freedom, -np.abs(values) / np.maximum(errors, 1e-300))
        reach = special.stdtrit(freedom, (1 + CONFIDENCE) / 2) * errors
        return Estimates(values, values - reach, values + reach, errors), p_values

    def _lumpiness_within(self, greatest: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """(T,): the variance of the clusters' residuals, as a part of the `greatest`.

        `seen` (C,) is the part of each contrast's weight that has residuals. One imagined cluster
        of the greatest variance keeps a tiny collection from seeming certain.
        """
        own = self._levels
        scatter = (self._n_clusters[own] / self._squares[own]) @ self._totals.second[own]
        n_seen = self._n_clusters[own] @ seen[own]
        lumpiness = (scatter / np.maximum(greatest, 1e-12) + 1) / (n_seen + 1)
        return np.where(greatest > 0, np.minimum(lumpiness, 1), 0)


def discoveries(p_values: np.ndarray, rate: float) -> np.ndarray:
    """The tests that pass at this false discovery rate, after Benjamini and Hochberg.

    SciPy has this too, but its statistics take longer to load than a comparison takes.
    """
    rising = np.sort(p_values)
    limits = rate * np.arange(1, len(rising) + 1) / len(rising)
    return np.asarray(p_values <= rising[rising < limits].max(initial=-1))


def on_simplex(values: np.ndarray) -> np.ndarray:
    """For each row, the nearest one that sums to 1 and has no negative value."""
    falling = -np.sort(-values, axis=1)
    excess = (np.cumsum(falling, axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    return np.maximum(values - np.maximum(excess.max(axis=1, keepdims=True), 0), 0)
