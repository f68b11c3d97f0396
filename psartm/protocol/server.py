"""The server, which holds one shard of the table."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from psartm.models.interface import Family, Scores
from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, Compute, Effect, Pool, Send, to_worker
from psartm.protocol.heartbeat import Heartbeat
from psartm.protocol.interfaces import Checkpoint, CheckpointStore
from psartm.protocol.options import ClusterOptions
from psartm.protocol.progress import Progress
from psartm.protocol.states import STATES, States
from psartm.tables.layout import Shard
from psartm.tables.sums import DenseSums, PackedSums
from psartm.tables.table import Packed, Table
from psartm.tables.update import Exchange, Rounds, Summary, Version

Sums = DenseSums | PackedSums


@dataclass(frozen=True)
class _Updated:
    version: Version
    scores: Scores | None


@dataclass(frozen=True)
class _Restored:
    arrays: dict[str, Table]
    summary: Summary


class Server:
    """Keeps a shard's versions, answers pulls, sums pushes, and does its part of each update.

    It decides nothing. Its tables change only on the scheduler's messages, in their order. Only
    tasks of the pool SHARD touch the sums, so they keep that order, and the main thread stays free.
    """

    def __init__(
        self,
        shard: Shard,
        family: Family,
        store: CheckpointStore,
        resume: Checkpoint | None,
        options: ClusterOptions,
    ) -> None:
        self._shard = shard
        self._family = family
        self._store = store
        self._resume = resume
        self._number = shard.number
        self._heartbeat = Heartbeat(options)
        self._kind = family.accumulator().dtype
        self._tables: dict[int, Table] = {}  # The shard's table in each version that is still read.
        self._private: dict[str, Table] = {}  # The private tables of the newest version.
        self._summary = Summary()  # Its summary.
        self._sums: dict[int, Sums] = {}  # The committed sums of each open window.
        self._staged: dict[int, m.Push] = {}  # The pushes that await a commit, by bundle.
        self._closed: set[int] = set()  # The windows for which a push comes too late.
        self._states = States()
        self._update = self._first()
        # The parcels of an exchange, in a queue for each sender.
        self._parcels: list[deque[object]] = [deque() for _ in shard.sharding.shards]
        self._making = 0  # The version that the running update will make.

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        match message:
            # Only a closed window asks for a dropped version or state, and it needs no answer.
            case m.Pull(worker, number, version, places) if version in self._tables:
                table = self._tables[version]
                if places is None:
                    yield to_worker(worker, m.Pulled(number, table))
                else:
                    yield Compute(
                        Pool.TABLES, lambda: to_worker(worker, m.Pulled(number, table.take(places)))
                    )
            case m.Fetch(worker, bundle, batch, window) if window not in self._closed:
                yield to_worker(worker, m.State(bundle, batch, self._states.current.get(batch)))
            case m.Push(worker, bundle, window) if window not in self._closed:
                self._staged[bundle] = message
                yield to_worker(worker, m.Staged(bundle))
            case m.Commit(bundles):
                yield self._commit([self._staged.pop(bundle) for bundle in bundles])
            case m.Advance():
                self._begin_update(message)
                yield Compute(Pool.SHARD, self._continue)
            case m.Totals(totals):
                yield Compute(Pool.SHARD, partial(self._continue, totals))
            case Exchange(parcels):
                for server, content in enumerate(parcels):
                    yield Send(Address("server", server), m.Parcel(self._number, content))
            case m.Parcel(server, content):
                # This server's own parcel is needed too, so no update goes on before it has asked.
                self._parcels[server].append(content)
                if all(self._parcels):
                    contents = [queue.popleft() for queue in self._parcels]
                    yield Compute(Pool.SHARD, partial(self._continue, contents))
            case _Updated(version, scores):
                self._tables[self._making], self._private, summary = version
                self._summary = {name: np.asarray(array, float) for name, array in summary.items()}
                yield self._published(*(() if self._number else (self._summary, scores)))
            case _Restored(arrays, summary):
                self._summary = summary
                self._adopt(arrays)
                yield self._published()
            case m.Snapshot(checkpoint):
                yield self._snapshot(checkpoint)
            case m.Subtotals() | m.Saved():
                yield Send(SCHEDULER, message)
            case Send() | Compute():  # A task has prepared it.
                yield message
            case m.Start():
                first = partial(self._restore, self._resume) if self._resume else self._continue
                yield Compute(Pool.SHARD, first)
            case m.Tick() if self._heartbeat.due(now):
                yield Send(SCHEDULER, m.ServerAlive(self._number))
            case m.SchedulerAlive():
                self._heartbeat.heard = now

    @property
    def _newest(self) -> Table:
        return self._tables[max(self._tables)]

    def _published(self, summary: Summary | None = None, scores: Scores | None = None) -> Send:
        return Send(SCHEDULER, m.Published(self._number, self._newest.nbytes, summary, scores))

    def _sums_of(self, window: int) -> Sums:
        if window not in self._sums:
            kind = PackedSums if isinstance(self._newest, Packed) else DenseSums
            shard = self._shard
            self._sums[window] = kind(shard.n_rows, self._family.width, self._kind, shard.crew)
        return self._sums[window]

    def _commit(self, pushes: list[m.Push]) -> Compute:
        # All servers must save the same arrays, so even a push without rows opens the sums.
        additions = deque((self._sums_of(push.window), push.delta) for push in pushes)
        for push in pushes:
            self._states.commit(push.window, push.states)

        def add() -> None:
            while additions:
                sums, delta = additions.popleft()
                if delta is not None:
                    sums.add(*delta)

        return Compute(Pool.SHARD, add)

    def _begin_update(self, order: m.Advance) -> None:
        old = Version(self._tables[order.version - 1], self._private, self._summary)
        self._update = self._next(old, self._sums.pop(order.window), order)
        self._making = order.version
        self._closed.add(order.window)
        self._staged = {n: push for n, push in self._staged.items() if push.window != order.window}
        self._states.close(order.window)
        self._tables = {v: table for v, table in self._tables.items() if v >= order.keep_from}

    def _first(self) -> Rounds[_Updated]:
        return _Updated((yield from self._family.start(self._shard)), None)

    def _next(self, version: Version, sums: Sums, order: m.Advance) -> Rounds[_Updated]:
        family = self._family
        shard = self._shard
        if order.blend:
            update = family.update(shard, version, sums.total(), order.blend, order.pass_number)
            del sums  # This lets the update free them early.
            version = yield from update
        else:
            version = family.after_test(version)
        scores = (yield from family.table_scores(shard, version)) if order.ends_pass else None
        return _Updated(version, scores)

    def _continue(self, answer: object = None) -> m.Subtotals | Exchange | _Updated:
        """Run the update until it needs the other servers, or until it ends."""
        try:
            request = self._update.send(answer)
        except StopIteration as end:
            return end.value
        return request if isinstance(request, Exchange) else m.Subtotals(self._number, request)

    def _snapshot(self, checkpoint: int) -> Compute:
        """Only the sums can change during the write, so only they are copied."""
        arrays = {f"table.{version}": table for version, table in self._tables.items()}
        arrays |= {f"private.{name}": array for name, array in self._private.items()}
        open_sums = dict(self._sums)
        states = self._states.pieces()

        def copy_sums() -> Compute:
            copies = {f"sums.{window}": sums.copy() for window, sums in open_sums.items()}
            return Compute(Pool.WRITES, partial(self._save, checkpoint, arrays | copies, states))

        return Compute(Pool.SHARD, copy_sums)

    def _adopt(self, arrays: dict[str, Table]) -> None:
        for name, array in arrays.items():
            match name.split("."):
                case "table", version:
                    self._tables[int(version)] = array
                case "private", key:
                    self._private[key] = array
        every_row = np.arange(self._shard.n_rows, dtype=np.int32)
        for name in (name for name in arrays if name.startswith("sums.")):
            self._sums_of(int(name.removeprefix("sums."))).add(every_row, arrays[name])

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
        arrays = {name: self._shard.join(read) for name, read in readers.items()}
        progress = Progress.model_validate(resume.progress)
        return _Restored(arrays, progress.summaries[progress.version])
