"""The effects of one field, and what they say about each topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from psartm.analysis.effects.intervals import Estimates
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.scales import Kind
from psartm.analysis.effects.survival import Survival
from psartm.analysis.effects.trends import TRENDS, Course, courses_of, in_words
from psartm.util.errors import InputError


@dataclass(frozen=True, eq=False)
class Effects:
    """Each topic's share in each level of a field. L counts the levels."""

    question: Question
    kind: Kind
    is_ordered: bool  # Whether the order of the levels has a meaning.
    controls: Sequence[str]  # Each is a name, with the way in which the field was read.
    levels: list[str]
    documents: np.ndarray  # (L,): the number of documents in each level.
    positions: np.ndarray | None  # (L,): each level's mean number, or its mean date in years.
    shares: Estimates  # (L, T)
    slopes: Estimates | None  # (T,): the change in the share for one unit, or for one year.
    p_values: np.ndarray | None  # (T,): of a slope of 0.
    source: str  # What makes a cluster of documents. It is empty if each is independent.
    n_clusters: int
    is_circular: bool  # Whether the field has shaped the topics in training.
    n_capped: int  # The documents that count as shorter than they are.
    n_used: int  # The documents that have the field, the controls and a known word.
    n_read: int
    survival: Survival | None = None  # It is None without reruns.
    noun: str = "topic"  # What has the shares. All that is said of topics holds for a "theme" too.

    @property
    def field(self) -> str:
        return self.question.by

    @cached_property
    def trends(self) -> list[str]:
        """For each topic, one of `TRENDS`, or "" if no change is clear."""
        return [course.trend for course in self._courses]

    def course(self, topic: int) -> str:
        """What the topic's share did, in words that name the levels. It is "" without a trend."""
        preposition = "in" if self.kind == "date" else "at"
        return in_words(
            self._courses[topic],
            self.shares.value[:, topic],
            lambda level: f"{preposition} {self.levels[level]}",
        )

    def stops(self, topic: int) -> Sequence[int]:
        """The levels at which the moves of the topic's trend begin and end."""
        return self._courses[topic].stops

    def extremes(self, topic: int) -> tuple[int, int]:
        """The topic's highest and lowest level.

        A thin level may be extreme by chance, so the ends of the intervals decide.
        """
        highest = _rounded(self.shares.low[:, topic])
        lowest = _rounded(self.shares.high[:, topic])
        return int(np.argmax(highest)), int(np.argmin(lowest))

    def clearest(self, trend: str) -> list[int]:
        """The topics with this trend. Those whose share changes most come first."""
        changes = {
            topic: np.ptp(self.shares.value[list(course.stops), topic])
            for topic, course in enumerate(self._courses)
            if course.trend == trend
        }
        return self._survivors_first(sorted(changes, key=lambda topic: -changes[topic]))

    def most_varied(self, levels: np.ndarray | slice = slice(None)) -> list[int]:
        """All topics, by how much their shares differ between these levels beyond chance."""
        shares = self.shares.value[levels]
        sizes = self.documents[levels]
        weights = sizes / sizes.sum()
        means = weights @ shares
        excess = weights @ ((shares - means) ** 2 - self.shares.error[levels] ** 2)
        order = np.argsort(-excess / np.maximum(means, 1e-12), kind="stable")
        return self._survivors_first(order.tolist())

    def notable(self, n: int) -> list[int]:
        """The n topics to show: the clearest of each trend by turns, then the most varied."""
        turns = zip_longest(*map(self.clearest, TRENDS))
        trending = [topic for turn in turns for topic in turn if topic is not None]
        chosen = self._survivors_first(trending)[:n]
        chosen.sort(key=lambda topic: TRENDS.index(self.trends[topic]))
        return list(dict.fromkeys(chosen + self.most_varied()))[:n]

    def rows(self, topics: Sequence[int]) -> Iterator[dict[str, Any]]:
        """A row for each of these topics and each level."""
        shares = self.survival.shares if self.survival else self.shares
        for topic in topics:
            numbers = (_rounded(array[:, topic]) for array in shares[:3])
            verdict = self._verdict(topic)
            for level, n, share, low, high in zip(
                self.levels, self.documents.tolist(), *numbers, strict=True
            ):
                yield {
                    self.noun: topic,
                    "level": level,
                    "documents": n,
                    "share": share,
                    "low": low,
                    "high": high,
                    **verdict,
                }

    def require_slopes(self) -> Estimates:
        """The slopes, with the wider intervals if there are reruns."""
        slopes = self.survival.slopes if self.survival else self.slopes
        if slopes is None:
            raise InputError(
                f"Slopes need a field with several numbers or dates, not {self.field!r}."
            )
        return slopes

    def slope_rows(self, topics: Sequence[int]) -> Iterator[dict[str, Any]]:
        """A row for each of these topics, with its slope and its trend."""
        slopes, lows, highs = (array.tolist() for array in self.require_slopes()[:3])
        return (
            {
                self.noun: t,
                "slope": slopes[t],
                "low": lows[t],
                "high": highs[t],
                "trend": self.trends[t],
                **self._verdict(t),
                "course": self.course(t),
            }
            for t in topics
        )

    def _verdict(self, topic: int) -> dict[str, Any]:
        return self.survival.columns(topic) if self.survival else {}

    def _survivors_first(self, topics: list[int]) -> list[int]:
        survival = self.survival
        if survival is None:
            return topics
        return sorted(topics, key=lambda topic: not survival.survives(topic))

    @cached_property
    def _courses(self) -> list[Course]:
        if self.slopes is None or self.p_values is None:
            return [Course()] * self.shares.value.shape[1]
        return courses_of(self.shares, self.documents, self.slopes.value, self.p_values)


def _rounded(shares: np.ndarray) -> list[float]:
    """The last digits depend on the order in which the documents are summed."""
    return shares.round(8).tolist()
