"""How a worker gets its rows. It pulls each row once for a version, if memory allows."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from psartm.protocol import messages as m
from psartm.protocol.effects import Address, Send
from psartm.tables.cache import RowCache
from psartm.tables.layout import Sharding
from psartm.tables.table import dense_bytes

# A worker pulls the whole table if it expects to use each row this often on average. Its batches
# would then touch nearly all rows anyway.
USES_FOR_WHOLE = 3


@dataclass(eq=False)
class Supply:
    """A cache of one version. `asked` queues the rows that each server has yet to send."""

    number: int
    version: int
    rows: RowCache
    whole: bool = False
    asked: defaultdict[int, deque[np.ndarray]] = field(default_factory=lambda: defaultdict(deque))

    def holds(self, rows: np.ndarray) -> bool:
        return self.rows.is_complete if self.whole else self.rows.holds(rows)


class Puller:
    """The part of a worker that chooses what to pull, and keeps the rows that arrive."""

    def __init__(
        self, worker: int, sharding: Sharding, width: int, budget: float, local: bool
    ) -> None:
        self._worker, self._sharding, self._budget, self._local = worker, sharding, budget, local
        self._n_rows = len(sharding.places)
        # This is the dense size, until rows arrive and give the real one.
        self._row_bytes = float(dense_bytes(1, width))
        self._current: dict[int, Supply] = {}  # The cache in use for each version.
        self._expecting: dict[int, Supply] = {}  # The caches that await rows, by their number.
        self._numbers = count()

    def supply(self, lease: m.Lease, rows: np.ndarray) -> tuple[Supply, list[Send]]:
        """Return the cache in which a batch will find its rows, and the pulls to send.

        A cache that is over budget is replaced by a new one. It lives on until its batches end.
        """
        supply = self._current.get(lease.reads)
        if supply is None or (not supply.whole and self._is_full(supply)):
            supply = Supply(next(self._numbers), lease.reads, RowCache(self._n_rows))
            self._current[lease.reads] = supply
            # A server sends a whole shard without gathering rows, and in one process without a
            # copy.
            fits = self._n_rows * self._row_bytes <= self._budget
            uses = lease.expected_batches * len(rows)
            supply.whole = self._local or (fits and uses >= USES_FOR_WHOLE * self._n_rows)
            if supply.whole:
                supply.rows.ask(np.arange(self._n_rows))
                return supply, list(self._pulls(supply, self._sharding.rows))
        if not len(missing := supply.rows.ask(rows)):
            return supply, []
        return supply, list(self._pulls(supply, self._sharding.by_server(missing)))

    def receive(self, message: m.Rows) -> None:
        if supply := self._expecting.get(message.cache):
            supply.rows.put(supply.asked[message.server].popleft(), message.table)
            if supply.rows.is_complete:
                self._row_bytes = supply.rows.nbytes / supply.rows.n_asked
                del self._expecting[supply.number]

    def drop_before(self, version: int) -> None:
        self._current = {v: supply for v, supply in self._current.items() if v >= version}
        self._expecting = {n: s for n, s in self._expecting.items() if s.version >= version}

    def _is_full(self, supply: Supply) -> bool:
        return supply.rows.n_asked * self._row_bytes > self._budget

    def _pulls(self, supply: Supply, by_server: list[np.ndarray]) -> Iterator[Send]:
        self._expecting[supply.number] = supply
        for server, rows in self._sharding.staggered(by_server, self._worker):
            if len(rows):
                supply.asked[server].append(rows)
                places = None if supply.whole else self._sharding.places.take(rows)
                pull = m.Pull(self._worker, supply.number, supply.version, places)
                yield Send(Address("server", server), pull)
