"""DetSync: which batches form each window, and which version of the table each reads."""

from collections.abc import Sequence
from decimal import Context, Decimal
from math import fsum
from typing import NamedTuple

from psartm.keyed import keyed_order
from psartm.protocol.options import ScheduleOptions
from psartm.tables.update import Blend

WINDOWS_PER_PASS = 16
ASYNC_LAG = 8  # Each open window takes a table on the servers, so there must be some bound.


class Window(NamedTuple):
    number: int  # From 1, through all passes. Closed in order, it makes the version of that number.
    batches: tuple[int, ...]
    reads: int
    share: float | None  # Of the corpus. None: it is a whole offline pass.


class Schedule:
    """A function of the options and the corpus, and of nothing in the cluster."""

    def __init__(self, options: ScheduleOptions, masses: Sequence[float]) -> None:
        self.options = options
        self.n_batches = len(masses)
        self._masses = masses
        self._size = min(
            options.update_every or max(1, len(masses) // WINDOWS_PER_PASS), len(masses)
        )
        self._windows_per_pass = -(-len(masses) // self._size)
        self._staleness = {"online": 0, "async": ASYNC_LAG}.get(options.schedule, options.staleness)
        # Then `reads` only says when a window may open. Its batches read the newest version, and it
        # is merged as soon as they are in.
        self.is_async = options.schedule == "async"

    @property
    def warmup_passes(self) -> int:
        return self.options.warmup_passes if self.options.schedule == "auto" else 0

    def windows(self, pass_number: int) -> list[Window]:
        """The windows of a pass; passes count from 1."""
        order = keyed_order(self.n_batches, "batches", self.options.seed, pass_number)
        windowed = self._windowed_passes(pass_number - 1)
        start = windowed * self._windows_per_pass + (pass_number - 1 - windowed)
        if self._windowed_passes(pass_number) == windowed:
            return [Window(start + 1, tuple(order), start, None)]

        whole, windows = fsum(self._masses), []
        for number, first in enumerate(range(0, len(order), self._size), start + 1):
            batches = tuple(order[first : first + self._size])
            reads = max(start, number - 1 - self._staleness)
            share = fsum(self._masses[batch] for batch in batches) / whole
            windows.append(Window(number, batches, reads, share))
        return windows

    def _windowed_passes(self, passes: int) -> int:
        """How many of the first passes are cut into windows. They all come before the others."""
        if self.options.schedule in ("detsync", "online", "async"):
            return passes
        return min(passes, self.warmup_passes)

    def blend(self, update: int, share: float | None) -> Blend:
        """Scale the window up to the corpus. A light one, such as a short last one, counts less."""
        if share is None:
            return Blend(0.0, 1.0)
        if not share:
            return Blend(1.0, 0.0)
        # Decimal's power is the same everywhere; the C library's is not.
        rho = float(
            Context().power(Decimal(self.options.tau0 + update), Decimal(-self.options.kappa))
        )
        rho *= min(1.0, share * self.n_batches / self._size)
        return Blend(1 - rho, rho / share)
