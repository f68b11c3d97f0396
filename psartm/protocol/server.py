"""The server: hold a shard's versions, answer pulls, sum pushes, and do its part of updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Compute, Effect, Lane, Send, to_worker
from psartm.protocol.heartbeat import Heartbeat
from psartm.protocol.options import ClusterOptions
from psartm.protocol.seams import Checkpoint, CheckpointStore, Family
from psartm.tables.layout import Parts, Sharding
from psartm.tables.sums import Delta
from psartm.tables.update import Update, Version


@dataclass(frozen=True)
class _Updated:
    version: Version
    summary: Parts


@dataclass(frozen=True)
class _Restored:
    arrays: dict[str, np.ndarray]


class Server:
    """It decides nothing: the order of the scheduler's messages is the order of its history."""

    def __init__(
        self,
        number: int,
        family: Family,
        store: CheckpointStore,
        resume: Checkpoint | None,
        options: ClusterOptions,
    ) -> None:
        self._number, self._family, self._store, self._resume = number, family, store, resume
        sharding = Sharding(family.layout, options.servers)
        self._shard, self._places = sharding.shards[number], sharding.places
        self._heartbeat = Heartbeat(options)
        self._tables: dict[int, np.ndarray] = {}  # By version.
        self._private: dict[str, np.ndarray] = {}  # Of the newest version.
        self._sums: dict[int, np.ndarray] = {}  # By window.
        self._staged: dict[int, Delta] = {}  # By bundle.
        self._update: Update = family.start(self._shard)
        self._making = 0  # The version that the update will become.

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        match message:
            case m.Start():
                first = partial(self._restore, self._resume) if self._resume else self._continue
                yield Compute(Lane.TABLES, first)
            case m.Tick():
                if self._heartbeat.due(now):
                    yield Send(SCHEDULER, m.ServerAlive(self._number))
            case m.SchedulerAlive():
                self._heartbeat.heard = now
            case m.Pull(worker, version, rows):
                # A dropped version is asked for only by a window that is about to be retired.
                if version in self._tables:
                    values = self._tables[version].take(self._places[rows], axis=0)
                    yield to_worker(worker, m.Rows(version, rows, values))
            case m.Push(bundle, delta):
                self._staged[bundle] = delta
                yield Send(SCHEDULER, m.Staged(self._number, bundle))
            case m.Commit(bundle, window):
                self._add(self._staged.pop(bundle), window)
            case m.Discard(bundle):
                self._staged.pop(bundle, None)
            case m.Advance():
                self._begin_update(message)
                yield Compute(Lane.TABLES, self._continue)
            case m.Totals(totals):
                yield Compute(Lane.TABLES, partial(self._continue, totals))
            case _Updated(version, summary):
                self._tables[self._making], self._private = version
                yield Send(SCHEDULER, m.Published(self._number, summary))
            case _Restored(arrays):
                self._adopt(arrays)
                yield Send(SCHEDULER, m.Published(self._number, {}))
            case m.Snapshot(checkpoint):
                yield Compute(Lane.WRITES, partial(self._save, checkpoint, self._snapshot()))
            case m.Subtotals() | m.Saved():
                yield Send(SCHEDULER, message)

    def _add(self, delta: Delta, window: int) -> None:
        if window not in self._sums:
            self._sums[window] = np.zeros((self._shard.n_rows, self._family.width), np.int64)
        delta.add_to(self._sums[window], self._places)

    def _begin_update(self, order: m.Advance) -> None:
        old = Version(self._tables[order.version - 1], self._private)
        sums = self._sums.pop(order.version)
        self._update = self._family.update(self._shard, old, sums, order.blend, order.directive)
        self._making = order.version
        self._tables = {v: table for v, table in self._tables.items() if v >= order.keep_from}

    def _continue(self, totals: np.ndarray | None = None) -> m.Subtotals | _Updated:
        try:
            parts = next(self._update) if totals is None else self._update.send(totals)
        except StopIteration as end:
            return _Updated(*end.value)
        return m.Subtotals(self._number, parts)

    def _snapshot(self) -> dict[str, np.ndarray]:
        """Only the sums change while they are being written, so only they are copied."""
        return (
            {f"table.{version}": table for version, table in self._tables.items()}
            | {f"private.{name}": array for name, array in self._private.items()}
            | {f"sums.{window}": sums.copy() for window, sums in self._sums.items()}
        )

    def _adopt(self, arrays: dict[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            match name.split("."):
                case "table", version:
                    self._tables[int(version)] = array
                case "private", key:
                    self._private[key] = array
                case "sums", window:
                    self._sums[int(window)] = array

    def _save(self, checkpoint: int, arrays: dict[str, np.ndarray]) -> m.Saved:
        try:
            receipt = self._store.write(checkpoint, self._number, self._shard.split(arrays))
        except OSError as error:
            receipt = error
        return m.Saved(self._number, receipt)

    def _restore(self, resume: Checkpoint) -> _Restored:
        readers = {name: partial(resume.read, name) for name in resume.arrays}
        return _Restored({name: self._shard.join(read) for name, read in readers.items()})
