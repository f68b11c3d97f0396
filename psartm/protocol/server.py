"""The server, which holds one shard of the table."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from psartm.models.interface import Family, Scores
from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, Compute, Effect, Pool, Send, to_worker
from psartm.protocol.heartbeat import Heartbeat
from psartm.protocol.interfaces import Checkpoint, CheckpointStore
from psartm.protocol.options import ClusterOptions
from psartm.protocol.states import STATES, States
from psartm.tables.layout import Sharding
from psartm.tables.sums import Delta, DenseSums, PackedSums
from psartm.tables.table import Packed, Table
from psartm.tables.update import Exchange, Rounds, Version


@dataclass(frozen=True)
class _Updated:
    version: Version
    scores: Scores | None


@dataclass(frozen=True)
class _Restored:
    arrays: dict[str, Table]


class Server:
    """Keeps a shard's versions, answers pulls, sums pushes, and does its part of each update.

    It decides nothing. Its tables change only on the scheduler's messages, in their order.
    """

    def __init__(
        self,
        number: int,
        family: Family,
        store: CheckpointStore,
        resume: Checkpoint | None,
        options: ClusterOptions,
    ) -> None:
        self._number, self._family, self._store, self._resume = number, family, store, resume
        self._shard = Sharding(family.layout, options.servers).shards[number]
        self._heartbeat, self._kind = Heartbeat(options), family.accumulator().dtype
        self._tables: dict[int, Table] = {}  # The shard's table in each version that is still read.
        self._private: dict[str, Table] = {}  # The private tables of the newest version.
        self._sums: dict[
            int, DenseSums | PackedSums
        ] = {}  # The committed sums of each open window.
        self._staged: dict[int, m.Push] = {}  # The pushes that await a commit, by bundle.
        self._states = States()
        self._update = self._first()
        # The parcels of an exchange, in a queue for each sender.
        self._parcels: list[deque[object]] = [deque() for _ in range(options.servers)]
        self._making = 0  # The version that the running update will make.

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        match message:
            case m.Start():
                first = partial(self._restore, self._resume) if self._resume else self._continue
                yield Compute(Pool.TABLES, first)
            case m.Tick():
                if self._heartbeat.due(now):
                    yield Send(SCHEDULER, m.ServerAlive(self._number))
            case m.SchedulerAlive():
                self._heartbeat.heard = now
            case m.Pull(worker, cache, version, places):
                # Only a closed window asks for a dropped version, and it needs no answer.
                if (table := self._tables.get(version)) is not None:
                    rows = table if places is None else table.take(places)
                    yield to_worker(worker, m.Rows(self._number, cache, rows))
            case m.Fetch(worker, bundle, batch, window):
                # A closed window needs no answer here either.
                if not self._states.is_replaced(batch, window):
                    yield to_worker(worker, m.State(bundle, batch, self._states.current.get(batch)))
            case m.Push(bundle):
                self._staged[bundle] = message
                yield Send(SCHEDULER, m.Staged(self._number, bundle))
            case m.Commit(bundle, window):
                push = self._staged.pop(bundle)
                self._add(push.delta, window)
                self._states.commit(window, push.states)
            case m.Discard(bundle):
                self._staged.pop(bundle, None)
            case m.Advance():
                self._begin_update(message)
                yield Compute(Pool.TABLES, self._continue)
            case m.Totals(totals):
                yield Compute(Pool.TABLES, partial(self._continue, totals))
            case Exchange(parcels):
                for server, content in enumerate(parcels):
                    yield Send(Address("server", server), m.Parcel(self._number, content))
            case m.Parcel(server, content):
                # This server's own parcel is needed too, so no update goes on before it has asked.
                self._parcels[server].append(content)
                if all(self._parcels):
                    contents = [queue.popleft() for queue in self._parcels]
                    yield Compute(Pool.TABLES, partial(self._continue, contents))
            case _Updated(version, scores):
                self._tables[self._making], self._private, summary = version
                summary = {name: np.asarray(array, float) for name, array in summary.items()}
                news = m.Published(self._number, summary, scores)
                yield Send(SCHEDULER, m.Published(self._number) if self._number else news)
            case _Restored(arrays):
                self._adopt(arrays)
                yield Send(SCHEDULER, m.Published(self._number))
            case m.Snapshot(checkpoint):
                yield Compute(
                    Pool.WRITES,
                    partial(self._save, checkpoint, self._snapshot(), self._states.pieces()),
                )
            case m.Subtotals() | m.Saved():
                yield Send(SCHEDULER, message)

    def _add(self, delta: Delta | None, window: int) -> None:
        if window not in self._sums:  # All servers must save the same arrays, even empty ones.
            kind = PackedSums if isinstance(self._tables[max(self._tables)], Packed) else DenseSums
            self._sums[window] = kind(self._shard.n_rows, self._family.width, self._kind)
        if delta is not None:
            self._sums[window].add(delta.places, delta.table)

    def _begin_update(self, order: m.Advance) -> None:
        old = Version(self._tables[order.version - 1], self._private, order.summary)
        self._update = self._next(old, self._sums.pop(order.window), order)
        self._making = order.version
        self._states.close(order.window)
        self._tables = {v: table for v, table in self._tables.items() if v >= order.keep_from}

    def _first(self) -> Rounds[_Updated]:
        return _Updated((yield from self._family.start(self._shard)), None)

    def _next(
        self, version: Version, sums: DenseSums | PackedSums, order: m.Advance
    ) -> Rounds[_Updated]:
        family, shard = self._family, self._shard
        if order.blend:
            update = family.update(shard, version, sums.total(), order.blend, order.pass_number)
            del sums  # This lets the update free them early.
            version = yield from update
        scores = (yield from family.table_scores(shard, version)) if order.ends_pass else None
        return _Updated(version, scores)

    def _continue(self, answer: object = None) -> m.Subtotals | Exchange | _Updated:
        """Run the update until it needs the other servers, or until it ends."""
        try:
            request = self._update.send(answer)
        except StopIteration as end:
            return end.value
        return request if isinstance(request, Exchange) else m.Subtotals(self._number, request)

    def _snapshot(self) -> dict[str, Table]:
        """The arrays to save.

        Only the sums can change during the write, so only they are copied.
        """
        return (
            {f"table.{version}": table for version, table in self._tables.items()}
            | {f"private.{name}": array for name, array in self._private.items()}
            | {
                f"sums.{window}": replace(total := sums.total(), values=total.values.copy())
                for window, sums in self._sums.items()
            }
        )

    def _adopt(self, arrays: dict[str, Table]) -> None:
        for name, array in arrays.items():
            match name.split("."):
                case "table", version:
                    self._tables[int(version)] = array
                case "private", key:
                    self._private[key] = array
        every_row = np.arange(self._shard.n_rows, dtype=np.int32)
        for name in (name for name in arrays if name.startswith("sums.")):
            self._add(Delta(every_row, arrays[name]), int(name.removeprefix("sums.")))

    def _save(
        self, checkpoint: int, arrays: dict[str, Table], states: dict[tuple[str, int], Table]
    ) -> m.Saved:
        try:
            receipt = self._store.write(
                checkpoint, self._number, self._shard.split(arrays) | states
            )
        except OSError as error:
            receipt = error
        return m.Saved(self._number, receipt)

    def _restore(self, resume: Checkpoint) -> _Restored:
        self._states.restore(resume, self._number, len(self._parcels))
        names = (name for name in resume.arrays if not name.startswith(STATES))
        readers = {name: partial(resume.read, name) for name in names}
        return _Restored({name: self._shard.join(read) for name, read in readers.items()})
