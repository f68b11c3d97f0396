"""A family that computes nothing. Its tables only have a size, and its steps only take time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.cluster.model.costed import METER
from benchmarks.cluster.model.rates import Rates, Shape
from psartm.models.interface import Family
from psartm.tables.crew import Crew
from psartm.tables.layout import Block, Layout, Shard
from psartm.tables.sums import WAITING_BYTES, Accumulator, Delta
from psartm.tables.table import Packed
from psartm.tables.update import Blend, Rounds, Update, Version

ENTRY_BYTES = 6
NONZERO_BYTES = 9
ROW_BYTES = 12  # A row's start and its place.
PLACED_ROW = 1e-8  # The seconds in which a worker notes the address of a row that has arrived.


@dataclass(frozen=True, eq=False)
class Ghost(Packed):
    """A table of one row that stands for so many entries in so many rows."""

    entries: float = 0
    rows: float = 0

    @classmethod
    def sized(cls, entries: float, rows: float) -> "Ghost":
        return cls(*_EMPTY, 1, entries, min(rows, entries))

    @property
    def nbytes(self) -> int:
        return int(ENTRY_BYTES * self.entries + ROW_BYTES * self.rows)

    def refs(self, rows: np.ndarray | None = None) -> np.ndarray:
        METER.charge(self.rows * PLACED_ROW)
        return _REFS

    def take(self, rows: np.ndarray) -> "Ghost":
        return self


_EMPTY = np.zeros(2, np.int64), np.empty(0, np.uint16), np.empty(0, np.int32)
_REFS = np.zeros((1, 3), np.int64)
_PLACES = np.zeros(1, np.int32)


@dataclass
class _Batch:
    rows: np.ndarray
    nbytes: int
    state: None = None


class GhostFamily(Family[_Batch, np.ndarray, Any]):
    """Takes the time, and sends the bytes, of the sparse E-step with a table of `entries`."""

    width = 1
    n_test_batches = 0
    enough_batches = 1

    def __init__(
        self, rates: Rates, shape: Shape, entries: float, servers: int, batch_seconds: float | None
    ) -> None:
        self.rates = rates
        self.shape = shape
        self.servers = servers
        self.batch_nonzeros = shape.nonzeros / shape.batches
        self.batch_masses = np.ones(shape.batches)
        self.layout = Layout([range(servers)])
        self.layout.blocks = [Block(n, 0, slice(n, n + 1)) for n in range(servers)]
        self._shard = Ghost.sized(entries / servers, shape.words / servers)
        self._batch_seconds = batch_seconds or self.batch_nonzeros * rates.nonzero
        self._rows = np.arange(servers)
        self._totals = np.zeros((3, shape.topics))

    def directive(self, *_: object) -> np.ndarray:
        return self._totals[:2]  # Four arrays of float32.

    def batch(self, index: int) -> _Batch:
        METER.charge(self.batch_nonzeros * self.rates.read_nonzero)
        return _Batch(self._rows, int(NONZERO_BYTES * self.batch_nonzeros))

    def accumulator(self) -> "_Sums":
        return _Sums(self)

    def batch_step(
        self, batch: _Batch, table: object, sums: "_Sums", _: object
    ) -> dict[str, float]:
        METER.charge(self._batch_seconds + sums.add_batch(), locked=self.rates.interpreter)
        return {"batches": 1}

    def start(self, shard: Shard) -> Update:
        return self.update(shard, Version(self._shard, {}, {}), self._shard, Blend(0, 1), 0)

    def update(self, shard: Shard, old: Version, sums: Any, blend: Blend, number: int) -> Update:
        self.charge_server(self._shard.entries * self.rates.updated_entry, shard.crew)
        yield {shard.number: self._totals}
        return Version(self._shard, {}, {})

    def table_scores(self, shard: Shard, version: Version) -> Rounds[dict[str, Any]]:
        yield from ()
        return {}

    def pass_scores(self, parts: object) -> dict[str, Any]:
        return {}

    def charge_server(self, seconds: float, crew: Crew) -> None:
        serial = self.rates.serial_share
        METER.charge(seconds * (serial + (1 - serial) / crew.size))


class _Sums(Accumulator[Any]):
    dtype = np.dtype(np.int32)
    nbytes = 0

    def __init__(self, family: GhostFamily) -> None:
        self._family = family
        self._nonzeros = 0.0

    def add_batch(self) -> float:
        """Return the seconds of adding up on the way. The last batches are left for the push."""
        family = self._family
        self._nonzeros += family.batch_nonzeros
        if self._nonzeros <= self._waiting:
            return 0.0
        return family.batch_nonzeros * family.rates.packed_nonzero

    def sums_for(self, rows: np.ndarray) -> "_Sums":
        return self

    def deltas(self, shards: Sequence[np.ndarray], for_wire: bool) -> list[Delta | None]:
        rates = self._family.rates
        shape = self._family.shape
        servers = self._family.servers
        entries = rates.entries(self._nonzeros, shape.topics)
        seconds = min(self._nonzeros, self._waiting) * rates.packed_nonzero
        METER.charge(max(seconds, 2 * entries * rates.added_entry) * len(shards) / servers)
        return [Delta(_PLACES, Ghost.sized(entries / servers, shape.words / servers))] * len(shards)

    @property
    def _waiting(self) -> float:
        """About so many nonzeros fill `PackedSums` until it first adds them up."""
        return WAITING_BYTES / (2 * ENTRY_BYTES)


class GhostSums:
    """Stands for a server's `PackedSums`."""

    def __init__(self, family: GhostFamily, *arguments: Any) -> None:
        self._family = family
        self._crew = arguments[-1]

    def add(self, rows: np.ndarray, table: Ghost) -> None:
        self._family.charge_server(table.entries * self._family.rates.added_entry, self._crew)

    def total(self) -> None:
        return None
