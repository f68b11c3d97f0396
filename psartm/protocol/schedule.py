"""DetSync: which batches form each window, and which version of the table each reads."""

from collections.abc import Sequence
from decimal import Context, Decimal
from functools import lru_cache
from itertools import chain, count, islice
from math import ceil, fsum
from typing import NamedTuple

import numpy as np

from psartm.models.options import WINDOWS_PER_PASS, Pace, TrainOptions
from psartm.tables.update import Blend
from psartm.util.keyed import keyed_order

# A warm-up ends with the pass in which it has had either.
WARMUP_PASSES = 4
WARMUP_UPDATES = 128
# The staleness of `async`. It needs a limit, because each open window takes a table on the servers.
ASYNC_LAG = 8


class Window(NamedTuple):
    """The batches whose sum makes one update. `reads` is the version that they compute on."""

    # It counts from 1 through all passes. If windows close in order, it makes this version.
    number: int
    batches: np.ndarray
    reads: int
    share: float | None  # Its fraction of the corpus, or None if it is a whole offline pass.
    # Whether its batches are held out. Such a window is the last of its pass.
    is_test: bool = False
    is_prelude: bool = False  # See `Pace.prelude`.


class Schedule:
    """Cuts each pass into windows.

    It depends on the options and the corpus, never on the cluster.
    """

    def __init__(
        self,
        options: TrainOptions,
        masses: Sequence[float],
        n_test: int,
        enough_batches: int,
        pace: Pace = Pace(),  # noqa: B008  # It cannot change.
    ) -> None:
        """A warm-up needs no more than `enough_batches` in a window."""
        self._pace = pace
        self.options = options
        self.n_batches = len(masses)
        self.n_test = n_test
        self._masses = masses
        self._whole = fsum(masses)
        self.order = lru_cache(2)(self._order)
        self._size = min(
            options.update_every or max(1, len(masses) // WINDOWS_PER_PASS), len(masses)
        )
        self.warmup_passes = 0
        self._starts = range(0, len(masses), self._size)  # Where each window of a pass begins.
        if options.schedule == "auto":
            self._plan_warmup(enough_batches)
        self._staleness = {"online": 0, "async": ASYNC_LAG}.get(options.schedule, options.staleness)
        # With `async`, `reads` only says when a window may open. Its batches read the newest
        # version, and it closes as soon as all of them are counted.
        self.is_async = options.schedule == "async"

    def windows(self, pass_number: int) -> list[Window]:
        """The windows of a pass; passes count from 1."""
        windows = self._training_windows(pass_number)
        if self.n_test:
            last = windows[-1].number
            test = np.arange(self.n_batches, self.n_batches + self.n_test)
            windows.append(Window(last + 1, test, reads=last, share=None, is_test=True))
        return windows

    def is_windowed(self, pass_number: int) -> bool:
        return self._windowed_passes(pass_number) == pass_number

    def _plan_warmup(self, enough_batches: int) -> None:
        """A large corpus needs no more updates than a small one, and no more documents in each.

        If they take less than a pass, the rest of that pass is one window.
        """
        asked = self.options.warmup_passes
        self.warmup_passes = WARMUP_PASSES if asked is None else asked
        if asked is None and not self.options.update_every and enough_batches < self._size:
            self._size = enough_batches
            self._starts = range(0, self.n_batches, enough_batches)[: WARMUP_UPDATES + 1]
            self.warmup_passes = min(WARMUP_PASSES, ceil(WARMUP_UPDATES / len(self._starts)))

    def _order(self, pass_number: int) -> np.ndarray:
        return np.array(keyed_order(self.n_batches, "batches", self.options.seed, pass_number))

    def _training_windows(self, pass_number: int) -> list[Window]:
        windowed = self._windowed_passes(pass_number - 1)
        offline = pass_number - 1 - windowed
        start = windowed * len(self._starts) + offline + self._tests_before(pass_number)
        if not self.is_windowed(pass_number):
            return [Window(start + 1, np.arange(self.n_batches), start, None)]

        windows = []
        masses = np.asarray(self._masses)
        parts = np.split(self.order(pass_number), self._starts[1:])
        for number, batches in enumerate(parts, start + 1):
            reads = max(start, number - 1 - self._staleness)
            share = fsum(masses[batches].tolist()) / self._whole
            windows.append(Window(number, batches, reads, share))
        return windows

    def _windowed_passes(self, passes: int) -> int:
        """How many of the first `passes` are cut into windows. Offline passes follow them."""
        if self.options.schedule in ("detsync", "online", "async"):
            return passes
        return min(passes, self.warmup_passes)

    def _tests_before(self, pass_number: int) -> int:
        return pass_number - 1 if self.n_test else 0

    def blend(self, window: Window, version: int, pass_number: int) -> Blend | None:
        """The weights of a window's update, or None for a held-out window.

        The gain scales the window up to the whole corpus. A window with little data, such as a
        short last one, gets a smaller weight, and the long rest of a pass a greater one.
        """
        update = version - self._tests_before(pass_number)
        share = window.share
        if window.is_test:
            return None
        if share is None:
            return Blend(0.0, 1.0)
        if not share:
            return Blend(1.0, 0.0, share)
        # Decimal's power gives the same bits on every system, and the C library's does not.
        n_updates = self.options.tau0 + self._pace.head_start + update
        rho = float(Context().power(Decimal(n_updates), Decimal(-self.options.kappa)))
        rho *= min(1.0, share * self.n_batches / self._size)
        if len(window.batches) > self._size:
            rho = max(rho, share)
        return Blend(1 - rho, rho / share, share)


class Preluded(Schedule):
    """A schedule whose first pass begins with a prelude. See `Pace.prelude`."""

    def __init__(
        self,
        options: TrainOptions,
        masses: Sequence[float],
        n_test: int,
        enough_batches: int,
        pace: Pace,
    ) -> None:
        super().__init__(options, masses, n_test, enough_batches, pace)
        size = min(max(1, len(masses) // WINDOWS_PER_PASS), enough_batches)
        small = TrainOptions(schedule="detsync", seed=options.seed, update_every=size)
        self._small = Schedule(small, masses, 0, enough_batches, pace)
        self._n_small = pace.prelude or 0

    def windows(self, pass_number: int) -> list[Window]:
        n = self._n_small + 1
        own = super().windows(pass_number)
        own = [window._replace(number=window.number + n, reads=window.reads + n) for window in own]
        if pass_number > 1:
            return own
        small = islice(chain.from_iterable(map(self._small.windows, count(1))), n - 1)
        prelude = *small, Window(n, np.arange(self.n_batches), n - 1, None)
        return [window._replace(is_prelude=True) for window in prelude] + own

    def blend(self, window: Window, version: int, pass_number: int) -> Blend | None:
        if window.is_prelude:
            return self._small.blend(window, version, pass_number)
        # The weights go on falling, or the first window would replace all that the prelude found.
        return super().blend(window, version, pass_number)


class Stream(Schedule):
    """A schedule in which each minibatch is a pass.

    Each round of it reads the previous one's table.
    """

    def __init__(
        self, options: TrainOptions, masses: Sequence[float], n_test: int, pace: Pace
    ) -> None:
        super().__init__(options, masses, n_test, len(masses), pace)

    def _training_windows(self, pass_number: int) -> list[Window]:
        start, end = self._pace.first_updates[pass_number - 1 : pass_number + 1]
        tests = self._tests_before(pass_number)
        batches = np.array(self._pace.minibatches[pass_number - 1], int)
        return [Window(n + 1, batches, n, None) for n in range(start + tests, end + tests)]
