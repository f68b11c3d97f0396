"""DetSync: which batches form each window, and which version of the table each reads."""

from collections.abc import Sequence
from decimal import Context, Decimal
from math import fsum
from typing import NamedTuple

from psartm.models.options import Pace, TrainOptions
from psartm.tables.update import Blend
from psartm.util.keyed import keyed_order

WINDOWS_PER_PASS = 16
# The staleness of `async`. It needs a limit, because each open window takes a table on the servers.
ASYNC_LAG = 8


class Window(NamedTuple):
    """The batches whose sum makes one update. `reads` is the version that they compute on."""

    # It counts from 1 through all passes. If windows close in order, it makes this version.
    number: int
    batches: tuple[int, ...]
    reads: int
    share: float | None  # Its fraction of the corpus, or None if it is a whole offline pass.
    # Whether its batches are held out. Such a window is the last of its pass.
    is_test: bool = False


class Schedule:
    """Cuts each pass into windows.

    It depends on the options and the corpus, never on the cluster.
    """

    def __init__(self, options: TrainOptions, masses: Sequence[float], n_test: int = 0) -> None:
        self.options = options
        self.n_batches = len(masses)
        self._masses, self._test = masses, tuple(range(len(masses), len(masses) + n_test))
        self._size = min(
            options.update_every or max(1, len(masses) // WINDOWS_PER_PASS), len(masses)
        )
        self._windows_per_pass = -(-len(masses) // self._size)
        self._staleness = {"online": 0, "async": ASYNC_LAG}.get(options.schedule, options.staleness)
        # With `async`, `reads` only says when a window may open. Its batches read the newest
        # version, and it closes as soon as all of them are counted.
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
        """How many of the first `passes` are cut into windows. Offline passes follow them."""
        if self.options.schedule in ("detsync", "online", "async"):
            return passes
        return min(passes, self.warmup_passes)

    def _tests_before(self, pass_number: int) -> int:
        return (pass_number - 1) * bool(self._test)

    def blend(self, window: Window, version: int, pass_number: int) -> Blend | None:
        """The weights of a window's update, or None for a held-out window.

        The gain scales the window up to the whole corpus. A window with little data, such as a
        short last one, gets a smaller weight.
        """
        update, share = version - self._tests_before(pass_number), window.share
        if window.is_test:
            return None
        if share is None:
            return Blend(0.0, 1.0)
        if not share:
            return Blend(1.0, 0.0, share)
        # Decimal's power gives the same bits on every system, and the C library's does not.
        rho = float(
            Context().power(Decimal(self.options.tau0 + update), Decimal(-self.options.kappa))
        )
        rho *= min(1.0, share * self.n_batches / self._size)
        return Blend(1 - rho, rho / share, share)


class Stream(Schedule):
    """A schedule in which each minibatch is a pass.

    Each round of it reads the previous one's table.
    """

    def __init__(
        self, options: TrainOptions, masses: Sequence[float], n_test: int, pace: Pace
    ) -> None:
        super().__init__(options, masses, n_test)
        self._pace = pace

    def _training_windows(self, pass_number: int) -> list[Window]:
        start = (pass_number - 1) * self._pace.rounds + self._tests_before(pass_number)
        batches = self._pace.minibatches[pass_number - 1]
        return [Window(n + 1, batches, n, None) for n in range(start, start + self._pace.rounds)]
