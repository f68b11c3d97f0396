"""The findings of a result as claims, which another estimate of the same shares can test.

A claim says that a weighted sum of shares or slopes is above 0. It holds if its interval is.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import comb

import numpy as np
from scipy import special

from psartm.analysis.effects.intervals import CONFIDENCE, CRITICAL, Estimates, discoveries
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.trends import FALLING, RISING


class Claims:
    """The K claims of a result. A topic's finding may need several, such as a rise and a fall."""

    def __init__(self, effects: Effects) -> None:
        n_levels, n_topics = effects.shares.value.shape
        if effects.slopes is None:
            claims = list(_of_differences(effects))
            self.findings = [""] * n_topics
            for topic, weights in claims:
                high = effects.levels[weights.argmax()]
                low = effects.levels[weights.argmin()]
                self.findings[topic] = f"higher in {high} than in {low}"
        else:
            claims = list(_of_trends(effects, effects.slopes))
            self.findings = effects.trends
        self.topics = np.array([topic for topic, _ in claims], int)
        # (L + 1, K): the weight of each level's share, and then that of the slope.
        self._weights = np.reshape([own for _, own in claims], (-1, n_levels + 1)).T

    def estimates(self, effects: Effects) -> tuple[np.ndarray, np.ndarray]:
        """For each claim, the sum, and how far its interval reaches below it."""
        values, lows, highs = (own[:, self.topics] for own in _stacked(effects))
        return (self._weights * values).sum(axis=0), _reach(self._weights, values, lows, highs)

    def by_topic(self, holds: np.ndarray) -> np.ndarray:
        """(T,): whether the topic has claims, and all of them hold. `holds` is (K,)."""
        is_shown = np.array(list(map(bool, self.findings)))
        is_shown[self.topics[~holds]] = False
        return is_shown


def _stacked(effects: Effects) -> list[np.ndarray]:
    """The values, the lows and the highs, each (L + 1, T). The last row has the slopes, or 0."""
    slopes = np.zeros((3, effects.shares.value.shape[1]))
    if effects.slopes is not None:
        slopes = np.array(effects.slopes[:3])
    return [np.vstack(pair) for pair in zip(effects.shares[:3], slopes, strict=True)]


def _reach(
    weights: np.ndarray, values: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> np.ndarray:
    """How far the interval of a weighted sum over the first axis reaches below it."""
    return np.linalg.norm(weights * (values - np.where(weights > 0, lows, highs)), axis=0)


def _clearness(weights: np.ndarray, effects: Effects, topic: int) -> float:
    """A weighted sum of a topic's shares, in standard errors."""
    values, lows, highs = (array[:, topic] for array in effects.shares[:3])
    reach = _reach(weights[:-1], values, lows, highs)
    return float(CRITICAL * (weights[:-1] @ values) / max(float(reach), 1e-12))


def _of_differences(effects: Effects) -> Iterator[tuple[int, np.ndarray]]:
    """For each topic that has one, the claim that its highest level is above its lowest.

    The two were picked from all pairs, so Bonferroni's bound over the pairs applies.
    """
    n_levels, n_topics = effects.shares.value.shape
    weights = np.zeros((n_topics, n_levels + 1))
    for topic, own in enumerate(weights):
        high, low = effects.extremes(topic)
        own[high] += 1
        own[low] -= 1
    errors = np.array([_clearness(own, effects, topic) for topic, own in enumerate(weights)])
    p_values = np.minimum(2 * special.ndtr(-errors) * max(comb(n_levels, 2), 1), 1)
    for topic in np.flatnonzero(discoveries(p_values, 1 - CONFIDENCE)).tolist():
        yield topic, weights[topic]


def _of_trends(effects: Effects, slopes: Estimates) -> Iterator[tuple[int, np.ndarray]]:
    """A clear slope is the claim of a rising or falling topic. Other trends claim each move."""
    slope = np.zeros(len(effects.levels) + 1)
    slope[-1] = 1
    for topic, trend in enumerate(effects.trends):
        if trend == RISING and slopes.low[topic] > 0:
            yield topic, slope
        elif trend == FALLING and slopes.high[topic] < 0:
            yield topic, -slope
        else:
            for start, end in pairwise(effects.stops(topic)):
                yield topic, _move(effects, topic, start, end)


def _move(effects: Effects, topic: int, start: int, end: int) -> np.ndarray:
    """The clearest difference between a move's last 1, 2, 4... levels and as many first ones."""
    shares = effects.shares.value[:, topic]
    direction = np.sign(shares[end] - shares[start])
    sizes = effects.documents
    candidates = []
    for power in range(max((end + 1 - start) // 2, 1).bit_length()):
        first = slice(start, start + 2**power)
        last = slice(end + 1 - 2**power, end + 1)
        weights = np.zeros(len(shares) + 1)
        weights[first] -= direction * sizes[first] / sizes[first].sum()
        weights[last] += direction * sizes[last] / sizes[last].sum()
        candidates.append(weights)
    return max(candidates, key=lambda weights: _clearness(weights, effects, topic))
