"""A worker's supply of rows: each is pulled once per version, as far as memory allows."""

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

# Batches that use each row this often on average touch nearly all rows between them.
USES_FOR_WHOLE = 3


@dataclass(eq=False)
class Supply:
    number: int
    version: int
    rows: RowCache
    whole: bool = False
    asked: defaultdict[int, deque[np.ndarray]] = field(default_factory=lambda: defaultdict(deque))

    def holds(self, rows: np.ndarray) -> bool:
        return self.rows.is_complete if self.whole else self.rows.holds(rows)


class Puller:
    def __init__(
        self, worker: int, sharding: Sharding, width: int, budget: float, local: bool
    ) -> None:
        self._worker, self._sharding, self._budget, self._local = worker, sharding, budget, local
        self._n_rows = len(sharding.places)
        self._row_bytes = float(dense_bytes(1, width))  # Until rows that have come tell better.
        self._current: dict[int, Supply] = {}  # By version.
        self._expecting: dict[int, Supply] = {}  # By number.
        self._numbers = count()

    def supply(self, version: int, rows: np.ndarray, share: float) -> tuple[Supply, list[Send]]:
        """Where a batch will find its rows, and the pulls that bring them there.

        A cache that is over budget gives way to a new one, and lives on until its batches end.
        """
        supply = self._current.get(version)
        if supply is None or (not supply.whole and self._is_full(supply)):
            supply = Supply(next(self._numbers), version, RowCache(self._n_rows))
            self._current[version] = supply
            # A whole shard needs no gathering, and in one process not even a copy.
            fits = self._n_rows * self._row_bytes <= self._budget
            supply.whole = self._local or (
                fits and share * len(rows) >= USES_FOR_WHOLE * self._n_rows
            )
            if supply.whole:
                supply.rows.ask(np.arange(self._n_rows))
                return supply, list(self._pulls(supply, self._sharding.rows))
        missing = supply.rows.ask(rows)
        return supply, list(self._pulls(supply, self._sharding.by_server(missing))) if len(
            missing
        ) else []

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
