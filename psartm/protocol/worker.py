"""The worker: read leased batches ahead, pull their rows, compute, and push combined deltas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, Compute, Effect, Lane, Send
from psartm.protocol.heartbeat import Heartbeat
from psartm.protocol.options import ClusterOptions
from psartm.protocol.seams import Batch, Family
from psartm.tables.cache import RowCache
from psartm.tables.layout import Sharding
from psartm.tables.sums import Accumulator, Delta, fixed_scores


@dataclass
class _Bundle:
    window: int
    sums: Accumulator
    unfinished: int = 0
    sealed: bool = False


@dataclass(frozen=True)
class _Loaded:
    lease: m.Lease
    batch: Batch


@dataclass(frozen=True)
class _Packed:
    bundle: int
    deltas: list[Delta]


class Worker:
    def __init__(
        self,
        number: int,
        threads: int,
        family: Family,
        read_batch: Callable[[int], Batch],
        options: ClusterOptions,
    ) -> None:
        self._number, self._threads = number, threads
        self._family, self._read_batch = family, read_batch
        self._sharding = Sharding(family.layout, options.servers)
        self._heartbeat = Heartbeat(options)
        self._bundles: dict[int, _Bundle] = {}
        self._caches: dict[int, RowCache] = {}  # By version.
        self._waiting: list[_Loaded] = []  # For rows.
        self._tasks = 0  # Those of retired windows too: a stuck thread must not look idle.
        self._computing = False

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        match message:
            case m.Start() | m.Tick():
                self._computing |= isinstance(message, m.Tick) and message.computing
                if self._heartbeat.due(now):
                    state = not self._tasks, self._computing
                    yield Send(SCHEDULER, m.WorkerAlive(self._number, self._threads, *state))
                    self._computing = False
            case m.SchedulerAlive():
                self._heartbeat.heard = now
            case m.Lease():
                yield self._accept(message)
            case _Loaded():
                self._tasks -= 1
                yield from self._pull(message)
                yield from self._start_ready()
            case m.Rows(version, rows, values):
                if version in self._caches:
                    self._caches[version].fill(rows, values)
                    yield from self._start_ready()
            case m.Done(bundle=number):
                self._tasks -= 1
                yield Send(SCHEDULER, message)
                if number in self._bundles:
                    self._bundles[number].unfinished -= 1
                    yield from self._pack_if_complete(number)
            case m.Seal(number):
                self._bundles[number].sealed = True
                yield from self._pack_if_complete(number)
            case _Packed(number, deltas):
                self._tasks -= 1
                for server, delta in enumerate(deltas):
                    yield Send(Address("server", server), m.Push(number, delta))
            case m.Retire(window, keep_from):
                self._retire(window, keep_from)

    def _accept(self, lease: m.Lease) -> Compute:
        if lease.bundle not in self._bundles:
            sums = Accumulator(self._family.scales, self._family.width)
            self._bundles[lease.bundle] = _Bundle(lease.window, sums)
        self._bundles[lease.bundle].unfinished += 1
        return self._task(Lane.READS, lambda: _Loaded(lease, self._read_batch(lease.batch)))

    def _pull(self, job: _Loaded) -> Iterator[Send]:
        if job.lease.bundle not in self._bundles:
            return
        version = job.lease.reads
        if version not in self._caches:
            self._caches[version] = RowCache(self._family.layout.n_rows, self._family.width)
        missing = self._caches[version].ask(job.batch.rows)
        for server, rows in enumerate(self._sharding.by_server(missing)):
            if len(rows):
                yield Send(Address("server", server), m.Pull(self._number, version, rows))
        self._waiting.append(job)

    def _start_ready(self) -> Iterator[Compute]:
        jobs, self._waiting = self._waiting, []
        for job in jobs:
            cache = self._caches[job.lease.reads]
            if cache.holds(job.batch.rows):
                sums = self._bundles[job.lease.bundle].sums
                yield self._task(Lane.BATCHES, partial(self._compute, job, cache.table, sums))
            else:
                self._waiting.append(job)

    def _compute(self, job: _Loaded, table: np.ndarray, sums: Accumulator) -> m.Done:
        lease = job.lease
        try:
            scores = self._family.batch_step(job.batch, table, sums, lease.directive)
        except Exception as error:
            error.add_note(f"This happened in batch {lease.batch}.")
            raise
        return m.Done(self._number, lease.bundle, lease.batch, fixed_scores(scores))

    def _pack_if_complete(self, number: int) -> Iterator[Compute]:
        bundle = self._bundles[number]
        if bundle.sealed and not bundle.unfinished:
            del self._bundles[number]
            yield self._task(Lane.TABLES, partial(self._pack, number, bundle.sums))

    def _pack(self, number: int, sums: Accumulator) -> _Packed:
        return _Packed(number, list(map(sums.delta, self._sharding.by_server(sums.touched()))))

    def _retire(self, window: int, keep_from: int) -> None:
        self._bundles = {n: bundle for n, bundle in self._bundles.items() if bundle.window > window}
        self._waiting = [job for job in self._waiting if job.lease.window > window]
        self._caches = {v: cache for v, cache in self._caches.items() if v >= keep_from}

    def _task(self, lane: Lane, task: Callable[[], object]) -> Compute:
        self._tasks += 1
        return Compute(lane, task)
