"""The worker: read leased batches ahead, pull their rows, compute, and push combined deltas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, Compute, Effect, Lane, Send
from psartm.protocol.heartbeat import Heartbeat
from psartm.protocol.options import ClusterOptions
from psartm.protocol.puller import Puller, Supply
from psartm.protocol.seams import Batch, Family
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
    server: int
    push: m.Push


class Worker:
    def __init__(
        self,
        number: int,
        threads: int,
        family: Family,
        options: ClusterOptions,
        local: bool,
    ) -> None:
        """A `local` worker shares its process with the servers, so tables pass without a copy."""
        self._number, self._threads, self._local = number, threads, local
        self._family = family
        self._sharding = Sharding(family.layout, options.servers)
        self._budget = options.cache_gib * 2**30
        self._puller = Puller(number, self._sharding, family.width, self._budget, local)
        self._heartbeat = Heartbeat(options)
        self._bundles: dict[int, _Bundle] = {}
        self._waiting: list[tuple[_Loaded, Supply]] = []  # For rows.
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
            case m.Rows():
                self._puller.receive(message)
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
            case _Packed(server, push):
                self._tasks -= 1
                yield Send(Address("server", server), push)
            case m.Retire(window, keep_from):
                self._retire(window, keep_from)

    def _accept(self, lease: m.Lease) -> Compute:
        if lease.bundle not in self._bundles:
            sums = self._family.accumulator()
            self._bundles[lease.bundle] = _Bundle(lease.window, sums)
        self._bundles[lease.bundle].unfinished += 1
        return self._task(Lane.READS, lambda: _Loaded(lease, self._family.batch(lease.batch)))

    def _pull(self, job: _Loaded) -> Iterator[Send]:
        if job.lease.bundle in self._bundles:
            supply, pulls = self._puller.supply(job.lease.reads, job.batch.rows, job.lease.share)
            self._waiting.append((job, supply))
            yield from pulls

    def _start_ready(self) -> Iterator[Effect]:
        jobs, self._waiting = self._waiting, []
        for job, supply in jobs:
            if not supply.holds(job.batch.rows):
                self._waiting.append((job, supply))
                continue
            bundle = self._bundles[job.lease.bundle]
            for rows in self._sharding.rows if supply.whole else [job.batch.rows]:
                bundle.sums.reserve(rows, supply.rows)
            yield self._task(Lane.BATCHES, partial(self._compute, job, supply, bundle.sums))
            if not (supply.whole or bundle.sealed) and bundle.sums.nbytes > self._budget:
                yield Send(SCHEDULER, m.Full(job.lease.bundle))

    def _compute(self, job: _Loaded, supply: Supply, sums: Accumulator) -> m.Done:
        lease, rows = job.lease, job.batch.rows
        try:
            table, own = supply.rows.get(rows), sums.sums_for(rows)
            scores = self._family.batch_step(job.batch, table, own, lease.directive)
        except Exception as error:
            error.add_note(f"This happened in batch {lease.batch}.")
            raise
        return m.Done(self._number, lease.bundle, lease.batch, fixed_scores(scores))

    def _pack_if_complete(self, number: int) -> Iterator[Compute]:
        bundle = self._bundles[number]
        if bundle.sealed and not bundle.unfinished:
            del self._bundles[number]
            touched = self._sharding.by_server(bundle.sums.touched())
            for server, rows in self._sharding.staggered(touched, self._number):
                yield self._task(
                    Lane.TABLES, partial(self._pack, number, bundle.sums, server, rows)
                )

    def _pack(self, number: int, sums: Accumulator, server: int, rows: np.ndarray) -> _Packed:
        delta = None
        if len(rows):
            delta = Delta(self._sharding.places.take(rows), sums.table(rows, not self._local))
        return _Packed(server, m.Push(number, delta))

    def _retire(self, window: int, keep_from: int) -> None:
        self._bundles = {n: b for n, b in self._bundles.items() if b.window != window}
        self._waiting = [entry for entry in self._waiting if entry[0].lease.window != window]
        self._puller.drop_before(keep_from)

    def _task(self, lane: Lane, task: Callable[[], object]) -> Compute:
        self._tasks += 1
        return Compute(lane, task)
