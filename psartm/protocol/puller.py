"""How a worker gets its rows. It pulls each row once for a version, if memory allows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from psartm.protocol import messages as m
from psartm.protocol.effects import Address, Send
from psartm.tables.cache import RowCache
from psartm.tables.layout import Sharding

# A worker pulls the whole table if it expects to use each row this often on average. Its batches
# would then touch nearly all rows anyway.
USES_FOR_WHOLE = 3
# A request for some rows costs as much time as so many bytes of a whole shard.
REQUEST_BYTES = 2**19


@dataclass(eq=False)
class Supply:
    """A cache of one version."""

    version: int
    rows: RowCache
    whole: bool

    def holds(self, rows: np.ndarray) -> bool:
        return self.rows.is_complete if self.whole else self.rows.holds(rows)


class Puller:
    """The part of a worker that chooses what to pull, and keeps the rows that arrive."""

    def __init__(self, worker: int, sharding: Sharding, budget: float, local: bool) -> None:
        self._worker = worker
        self._sharding = sharding
        self._budget = budget
        self._local = local
        self._n_rows = len(sharding.places)
        self._current: dict[int, Supply] = {}  # The cache in use for each version.
        self._asked: dict[int, tuple[Supply, np.ndarray]] = {}  # The rows of each open request.
        self._numbers = count()

    def supply(self, brief: m.Brief, rows: np.ndarray) -> tuple[Supply, list[Send]]:
        """Return the cache in which a batch will find its rows, and the pulls to send.

        A cache that is over budget is replaced by a new one. It lives on until its batches end.
        """
        supply = self._current.get(brief.reads)
        if supply is None or self._is_full(supply, brief):
            whole = self._local or self._whole_is_cheaper(brief, len(rows))
            supply = Supply(brief.reads, RowCache(self._n_rows), whole)
            self._current[brief.reads] = supply
            if whole:
                supply.rows.ask_all()
                return supply, list(self._pulls(supply, self._sharding.rows))
        missing = supply.rows.ask(rows)
        if not len(missing):
            return supply, []
        return supply, list(self._pulls(supply, self._sharding.by_server(missing)))

    def receive(self, message: m.Pulled) -> None:
        if message.number in self._asked:
            supply, rows = self._asked.pop(message.number)
            supply.rows.put(rows, message.table)

    def drop_before(self, version: int) -> None:
        self._current = {v: supply for v, supply in self._current.items() if v >= version}
        self._asked = {n: asked for n, asked in self._asked.items() if asked[0].version >= version}

    def _whole_is_cheaper(self, brief: m.Brief, batch_rows: int) -> bool:
        """A server sends a whole shard at once, and without gathering its rows."""
        batches = brief.expected_batches
        is_used = batches * batch_rows >= USES_FOR_WHOLE * self._n_rows
        is_small = brief.table_bytes <= batches * len(self._sharding.shards) * REQUEST_BYTES
        return brief.table_bytes <= self._budget and (is_used or is_small)

    def _is_full(self, supply: Supply, brief: m.Brief) -> bool:
        coming = supply.rows.n_missing * brief.table_bytes / self._n_rows
        return not supply.whole and supply.rows.nbytes + coming > self._budget

    def _pulls(self, supply: Supply, by_server: list[np.ndarray]) -> Iterator[Send]:
        for server in self._sharding.staggered(self._worker):
            rows = by_server[server]
            if len(rows):
                number = next(self._numbers)
                self._asked[number] = supply, rows
                places = None if supply.whole else self._sharding.places.take(rows)
                pull = m.Pull(self._worker, number, supply.version, places)
                yield Send(Address("server", server), pull)
