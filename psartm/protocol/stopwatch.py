"""Where the time of a worker's threads goes."""

from collections import defaultdict
from typing import Literal

Hindrance = Literal["reading", "transfer", "waiting"]
# The seconds of all threads, for "computing" and for each hindrance, and the number of "batches".
Spent = dict[str, float]


class Stopwatch:
    """Adds up the time of threads that compute, and what holds up the others."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._now = 0.0
        self._totals = defaultdict[str, float](float)
        self._laps: dict[str, Spent] = {}

    def advance(self, now: float, running: int, hindrance: Hindrance) -> None:
        """Account for the time up to now, in which so many batch steps were under way."""
        seconds = now - self._now
        busy = min(running, self._threads)
        self._now = now
        self._totals["computing"] += seconds * busy
        self._totals[hindrance] += seconds * (self._threads - busy)

    def count_batch(self) -> None:
        self._totals["batches"] += 1

    def lap(self, name: str) -> Spent:
        """What was spent since the last lap of this name."""
        before = self._laps.get(name, {})
        self._laps[name] = dict(self._totals)
        return {key: total - before.get(key, 0) for key, total in self._totals.items()}
