"""DetSync: which batches form each window, and which version of the table each reads."""

from collections.abc import Sequence
from decimal import Context, Decimal
from math import fsum
from typing import NamedTuple

from psartm.models.options import Pace, TrainOptions
from psartm.tables.update import Blend
from psartm.util.keyed import keyed_order

WINDOWS_PER_PASS = 16
ASYNC_LAG = 8  # Each open window takes a table on the servers, so there must be some bound.


class Window(NamedTuple):
    number: int  # From 1, through all passes. Closed in order, it makes the version of that number.
    batches: tuple[int, ...]
    reads: int
    share: float | None  # Of the corpus. None: it is a whole offline pass.
    is_test: bool = False  # Its batches are held out. It follows all the others of its pass.


class Schedule:
    """A function of the options and the corpus, and of nothing in the cluster."""

    def __init__(self, options: TrainOptions, masses: Sequence[float], n_test: int = 0) -> None:
        self.options = options
        self.n_batches = len(masses)
        self._masses, self._test = masses, tuple(range(len(masses), len(masses) + n_test))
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
        windows = self._training_windows(pass_number)
        last = windows[-1].number
        return windows + [Window(last + 1, self._test, last, None, True)] * bool(self._test)

    def _training_windows(self, pass_number: int) -> list[Window]:
        order = keyed_order(self.n_batches, "batches", self.options.seed, pass_number)
        windowed = self._windowed_passes(pass_number - 1)
        start = windowed * self._windows_per_pass + (pass_number - 1 - windowed)
        start += self._tests_before(pass_number)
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

    def _tests_before(self, pass_number: int) -> int:
        return (pass_number - 1) * bool(self._test)

    def blend(self, window: Window, version: int, pass_number: int) -> Blend | None:
        """Scale the window up to the corpus. A light one, such as a short last one, counts less."""
        update, share = version - self._tests_before(pass_number), window.share
        if window.is_test:
            return None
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


class Stream(Schedule):
    """Each minibatch is a pass, in its turn. Each of its rounds reads what the last one made."""

    def __init__(
        self, options: TrainOptions, masses: Sequence[float], n_test: int, pace: Pace
    ) -> None:
        super().__init__(options, masses, n_test)
        self._pace = pace

    def _training_windows(self, pass_number: int) -> list[Window]:
        start = (pass_number - 1) * self._pace.rounds + self._tests_before(pass_number)
        batches = self._pace.minibatches[pass_number - 1]
        return [Window(n + 1, batches, n, None) for n in range(start, start + self._pace.rounds)]
