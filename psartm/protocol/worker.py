"""The worker, which computes batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, cast

import numpy as np

from psartm.models.interface import BatchT, DirectiveT, Family, SumsT
from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, Compute, Effect, Pool, Send
from psartm.protocol.heartbeat import Heartbeat
from psartm.protocol.options import ClusterOptions
from psartm.protocol.puller import Puller, Supply
from psartm.tables.layout import Sharding
from psartm.tables.sums import Accumulator, Delta, fixed_scores
from psartm.tables.table import Table


@dataclass
class _Bundle(Generic[BatchT, SumsT]):
    """The batches of one window that this worker sums and pushes as one delta."""

    window: int
    sums: Accumulator[SumsT]
    unfinished: int = 0
    sealed: bool = False
    # The batches that wait for their states.
    fetching: dict[int, BatchT] = field(default_factory=dict)
    states: dict[int, Table] = field(default_factory=dict)


@dataclass(frozen=True)
class _Loaded(Generic[BatchT]):
    lease: m.Lease
    batch: BatchT


@dataclass(frozen=True)
class _Packed:
    server: int
    push: m.Push


class Worker(Generic[BatchT, DirectiveT, SumsT]):
    """Reads leased batches, pulls their rows, runs the family's batch step, and pushes the sums."""

    def __init__(
        self,
        number: int,
        threads: int,
        family: Family[BatchT, DirectiveT, SumsT],
        options: ClusterOptions,
        local: bool,
    ) -> None:
        """A `local` worker is in the servers' process, so tables pass without a copy."""
        self._number, self._threads, self._local = number, threads, local
        self._family = family
        self._sharding = Sharding(family.layout, options.servers)
        self._budget = options.cache_gib * 2**30
        self._puller = Puller(number, self._sharding, family.width, self._budget, local)
        self._heartbeat = Heartbeat(options)
        self._bundles: dict[int, _Bundle[BatchT, SumsT]] = {}
        # The batches that wait for their rows or their state.
        self._waiting: list[tuple[_Loaded[BatchT], Supply]] = []
        # The running tasks. Those of closed windows count too, so that a stuck thread does not look
        # idle.
        self._tasks = 0
        self._computing = False

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        match message:
            case m.Start() | m.Tick():
                self._computing |= isinstance(message, m.Tick) and message.computing
                if self._heartbeat.due(now):
                    idle, computing, self._computing = not self._tasks, self._computing, False
                    alive = m.WorkerAlive(self._number, self._threads, idle, computing)
                    yield Send(SCHEDULER, alive)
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
            case m.State(number, batch, state) if number in self._bundles:
                self._bundles[number].fetching.pop(batch).state = state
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
        return self._task(Pool.READS, lambda: _Loaded(lease, self._family.batch(lease.batch)))

    def _pull(self, job: _Loaded) -> Iterator[Send]:
        if job.lease.bundle in self._bundles:
            supply, pulls = self._puller.supply(job.lease, job.batch.rows)
            self._waiting.append((job, supply))
            yield from pulls
            if self._family.has_states and job.lease.batch < len(self._family.batch_masses):
                bundle, batch, window = job.lease.bundle, job.lease.batch, job.lease.window
                self._bundles[bundle].fetching[batch] = job.batch
                keeper = Address("server", batch % len(self._sharding.shards))
                yield Send(keeper, m.Fetch(self._number, bundle, batch, window))

    def _start_ready(self) -> Iterator[Effect]:
        jobs, self._waiting = self._waiting, []
        for job, supply in jobs:
            bundle = self._bundles[job.lease.bundle]
            if job.lease.batch in bundle.fetching or not supply.holds(job.batch.rows):
                self._waiting.append((job, supply))
                continue
            for rows in self._sharding.rows if supply.whole else [job.batch.rows]:
                bundle.sums.reserve(rows, supply.rows)
            yield self._task(Pool.BATCHES, partial(self._compute, job, supply, bundle))
            if not (supply.whole or bundle.sealed) and bundle.sums.nbytes > self._budget:
                yield Send(SCHEDULER, m.Full(job.lease.bundle))

    def _compute(
        self, job: _Loaded[BatchT], supply: Supply, bundle: _Bundle[BatchT, SumsT]
    ) -> m.Done:
        lease, rows = job.lease, job.batch.rows
        try:
            table, own = supply.rows.get(rows), bundle.sums.sums_for(rows)
            scores = self._family.batch_step(
                job.batch, table, own, cast(DirectiveT, lease.directive)
            )
        except Exception as error:
            error.add_note(f"This happened in batch {lease.batch}.")
            raise
        if job.batch.state is not None:
            bundle.states[lease.batch] = job.batch.state
        return m.Done(self._number, lease.bundle, lease.batch, fixed_scores(scores))

    def _pack_if_complete(self, number: int) -> Iterator[Compute]:
        bundle = self._bundles[number]
        if bundle.sealed and not bundle.unfinished:
            del self._bundles[number]
            touched = self._sharding.by_server(bundle.sums.touched())
            for server, rows in self._sharding.staggered(touched, self._number):
                yield self._task(Pool.TABLES, partial(self._pack, number, bundle, server, rows))

    def _pack(self, number: int, bundle: _Bundle, server: int, rows: np.ndarray) -> _Packed:
        delta, sums, n_servers = None, bundle.sums, len(self._sharding.shards)
        states = {b: state for b, state in bundle.states.items() if b % n_servers == server}
        if len(rows):
            delta = Delta(self._sharding.places.take(rows), sums.table(rows, not self._local))
        return _Packed(server, m.Push(number, delta, states))

    def _retire(self, window: int, keep_from: int) -> None:
        self._bundles = {n: b for n, b in self._bundles.items() if b.window != window}
        self._waiting = [entry for entry in self._waiting if entry[0].lease.window != window]
        self._puller.drop_before(keep_from)

    def _task(self, pool: Pool, task: Callable[[], object]) -> Compute:
        self._tasks += 1
        return Compute(pool, task)
