"""What reruns say of a result: wider intervals, and which findings survive."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psartm.analysis.effects.intervals import Estimates

LEAST_PERCENT = 90  # So many of the reruns must confirm a finding: all of them, up to nine.


@dataclass(frozen=True, eq=False)
class Survival:
    """The verdict of some reruns on each of T topics."""

    n_reruns: int
    shares: Estimates  # (L, T), with widened intervals.
    slopes: Estimates | None  # (T,), likewise.
    findings: list[str]  # What the model itself shows of each topic, or "".
    matched: np.ndarray  # (T,): the reruns in which the topic has a partner.
    confirmed: np.ndarray  # (T,): those in which the partner shows the finding too.
    is_clear: np.ndarray  # (T,): whether there is a finding, and it holds in the wider intervals.

    def survives(self, topic: int) -> bool:
        return bool(self.is_clear[topic]) and self._are_enough(self.confirmed[topic])

    def verdict(self, topic: int) -> str:
        """Whether the finding survives, or why not. It is "" without a finding."""
        n = self.n_reruns
        if not self.findings[topic]:
            return ""
        if self.survives(topic):
            return "survives"
        if not self._are_enough(self.matched[topic]):
            return f"fails: no such topic in {n - self.matched[topic]} of {n}"
        if not self._are_enough(self.confirmed[topic]):
            return f"fails: {self.confirmed[topic]} of {n} confirm it"
        return "fails: its interval reaches 0"

    def statement(self, topic: int) -> str:
        """The finding with its verdict, such as "rising (survives)"."""
        return self.findings[topic] and f"{self.findings[topic]} ({self.verdict(topic)})"

    def columns(self, topic: int) -> dict[str, Any]:
        """What a table's rows get in addition."""
        return {
            "finding": self.findings[topic],
            "survives": self.survives(topic),
            "reruns": self.n_reruns,
            "matched": int(self.matched[topic]),
            "confirmed": int(self.confirmed[topic]),
        }

    def _are_enough(self, n: int) -> bool:
        return bool(100 * n >= LEAST_PERCENT * self.n_reruns)
