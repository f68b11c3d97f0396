"""The effects of one field, and what they say about each topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from psartm.analysis.effects.fields import Kind
from psartm.analysis.effects.regression import CONFIDENCE, Estimates
from psartm.util.errors import InputError

RISING, FALLING = "rising", "falling"


@dataclass(frozen=True, eq=False)
class Effects:
    """Each topic's share in each level of a field. L counts the levels."""

    field: str
    kind: Kind
    controls: Sequence[str]
    levels: list[str]
    documents: np.ndarray  # (L,): the number of documents in each level.
    positions: np.ndarray | None  # (L,): each level's mean number, or its mean date in years.
    shares: Estimates  # (L, T)
    slopes: Estimates | None  # (T,): the change in the share for one unit, or for one year.
    p_values: np.ndarray | None  # (T,): of a slope of 0.
    n_used: int  # The documents that have the field, the controls and a known word.
    n_read: int

    @cached_property
    def trends(self) -> np.ndarray:
        """(T,): RISING, FALLING or "". At most 5% of the topics so marked are expected to be flat.

        With many topics, some slopes differ from 0 by chance. So the false discovery rate is
        controlled, by the method of Benjamini and Hochberg.
        """
        from scipy.stats import false_discovery_control

        if self.slopes is None:
            return np.full(self.shares.value.shape[1], "")
        is_clear = false_discovery_control(self.p_values) < 1 - CONFIDENCE
        return np.where(is_clear, np.where(self.slopes.value > 0, RISING, FALLING), "")

    def steepest(self, trend: str) -> list[int]:
        """The rising or the falling topics, the steepest first."""
        if self.slopes is None:
            return []
        order = np.argsort(-np.abs(self.slopes.value), kind="stable")
        return order[self.trends[order] == trend].tolist()

    def most_varied(self, levels: np.ndarray | slice = slice(None)) -> list[int]:
        """All topics, by how much their shares differ between these levels beyond chance."""
        shares, sizes = self.shares.value[levels], self.documents[levels]
        weights = sizes / sizes.sum()
        means = weights @ shares
        excess = weights @ ((shares - means) ** 2 - self.shares.error[levels] ** 2)
        return np.argsort(-excess / np.maximum(means, 1e-12), kind="stable").tolist()

    def notable(self, n: int) -> list[int]:
        """The n topics to show: the steepest, rising and falling alike, then the most varied."""
        rising, falling = self.steepest(RISING), self.steepest(FALLING)
        rising = rising[: max(n - len(falling), (n + 1) // 2)]
        return list(dict.fromkeys(rising + falling + self.most_varied()))[:n]

    def rows(self, topics: Sequence[int]) -> Iterator[dict[str, Any]]:
        """A row for each of these topics and each level."""
        for topic in topics:
            numbers = (_rounded(array[:, topic]) for array in self.shares[:3])
            for level, n, share, low, high in zip(
                self.levels, self.documents.tolist(), *numbers, strict=True
            ):
                yield {
                    "topic": topic,
                    "level": level,
                    "documents": n,
                    "share": share,
                    "low": low,
                    "high": high,
                }

    def slope_rows(self, topics: Sequence[int]) -> Iterator[dict[str, Any]]:
        """A row for each of these topics, with its slope and its trend."""
        if self.slopes is None:
            raise InputError(
                f"Slopes need a field with several numbers or dates, not {self.field!r}."
            )
        slopes, lows, highs = (array.tolist() for array in self.slopes[:3])
        return (
            {
                "topic": t,
                "slope": slopes[t],
                "low": lows[t],
                "high": highs[t],
                "trend": str(self.trends[t]),
            }
            for t in topics
        )


def _rounded(shares: np.ndarray) -> list[float]:
    """The last digits depend on the order in which the documents are summed."""
    return shares.round(8).tolist()
