"""The worker, which computes batches."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, cast

from psartm.models.interface import BatchT, DirectiveT, Family, SumsT
from psartm.protocol import messages as m
from psartm.protocol.effects import SCHEDULER, Address, Compute, Effect, Pool, Send
from psartm.protocol.heartbeat import Heartbeat
from psartm.protocol.options import ClusterOptions
from psartm.protocol.puller import Puller, Supply
from psartm.protocol.shelf import Shelf
from psartm.protocol.stopwatch import Hindrance, Stopwatch
from psartm.tables.layout import Sharding
from psartm.tables.sums import Accumulator, fixed_scores
from psartm.tables.table import Table


@dataclass(eq=False)
class _Bundle(Generic[SumsT]):
    """The batches of one window that this worker sums and pushes as one delta."""

    number: int
    brief: m.Brief
    sums: Accumulator[SumsT]
    # How many batches of each unfinished run are left. The key is the run's first batch.
    left: dict[int, int] = field(default_factory=dict)
    sealed: bool = False
    scores: Counter[str] = field(default_factory=Counter)
    states: dict[int, Table] = field(default_factory=dict)


@dataclass(eq=False)
class _Job(Generic[BatchT]):
    """One batch on its way through the worker."""

    bundle: _Bundle
    run: list[int]
    number: int
    batch: BatchT
    lacks_state: bool = False


@dataclass(frozen=True)
class _Computed:
    job: _Job
    scores: dict[str, int]


@dataclass(frozen=True)
class _Packed:
    pushes: list[Send]


class Worker(Generic[BatchT, DirectiveT, SumsT]):
    """Reads leased batches, pulls their rows, runs the family's batch step, and pushes the sums."""

    def __init__(
        self,
        number: int,
        threads: int,
        family: Family[BatchT, DirectiveT, SumsT],
        sharding: Sharding,
        options: ClusterOptions,
        local: bool,
    ) -> None:
        """A `local` worker is in the servers' process, so tables pass without a copy."""
        self._number = number
        self._threads = threads
        self._local = local
        self._family = family
        self._sharding = sharding
        self._n_servers = len(sharding.shards)
        self._budget = options.cache_bytes
        self._puller = Puller(number, sharding, self._budget, local)
        self._shelf = Shelf[BatchT](options.kept_bytes)
        self._heartbeat = Heartbeat(options)
        self._stopwatch = Stopwatch(threads)
        self._bundles: dict[int, _Bundle[SumsT]] = {}
        self._queue: deque[tuple[_Bundle[SumsT], list[int], int]] = deque()
        # These jobs wait for their rows or their state.
        self._waiting: list[tuple[_Job[BatchT], Supply]] = []
        # For each pushed bundle, the number of servers that have not staged it yet, and the report.
        self._pushing: dict[int, tuple[int, m.Pushed]] = {}
        # Tasks of dropped bundles count too, so that a stuck thread does not look idle.
        self._tasks = Counter[Pool]()
        self._computing = False

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        self._stopwatch.advance(now, self._tasks[Pool.BATCHES], self._hindrance)
        match message:
            case _Computed(job, scores):
                self._tasks[Pool.BATCHES] -= 1
                yield from self._finish(job, scores)
            case _Job():
                self._tasks[Pool.READS] -= 1
                yield from self._pull(message)
            case m.Pulled():
                self._puller.receive(message)
            case m.Staged(number) if number in self._pushing:
                missing, report = self._pushing.pop(number)
                if missing > 1:
                    self._pushing[number] = missing - 1, report
                else:
                    yield Send(SCHEDULER, report)
            case m.Lease():
                self._accept(message)
            case m.State(number, batch, state):
                for job, _ in self._waiting:
                    if (job.bundle.number, job.number) == (number, batch):
                        job.batch.state = state
                        job.lacks_state = False
            case m.Seal(number):
                self._bundles[number].sealed = True
                yield from self._pack_if_complete(self._bundles[number])
            case _Packed(pushes):
                self._tasks[Pool.TABLES] -= 1
                yield from pushes
            case m.Drop(number):
                self._drop(number)
            case m.SchedulerAlive():
                self._heartbeat.heard = now
            case m.Start() | m.Tick():
                self._computing |= isinstance(message, m.Tick) and message.computing
                if self._heartbeat.due(now):
                    yield Send(SCHEDULER, self._sign_of_life())
        yield from self._load()
        if self._waiting:
            yield from self._start_ready()

    @property
    def _hindrance(self) -> Hindrance:
        if self._tasks[Pool.READS] and not self._waiting:
            return "reading"
        return "transfer" if self._waiting or self._pushing else "waiting"

    def _sign_of_life(self) -> m.WorkerAlive:
        idle = not self._tasks.total()
        computing = self._computing
        self._computing = False
        spent = self._stopwatch.lap("alive")
        return m.WorkerAlive(self._number, self._threads, idle, computing, spent)

    def _accept(self, lease: m.Lease) -> None:
        if lease.brief:
            self._puller.drop_before(lease.brief.keep_from)
            sums = self._family.accumulator()
            self._bundles[lease.bundle] = _Bundle(lease.bundle, lease.brief, sums)
        bundle = self._bundles[lease.bundle]
        run = lease.batches
        bundle.left[run[0]] = len(run)
        self._queue.extend((bundle, run, number) for number in run)

    def _load(self) -> Iterator[Effect]:
        """Take batches from the queue, until each thread has one and half of them have the next."""
        tasks = self._tasks
        most = self._threads + (self._threads + 1) // 2
        while self._queue and tasks[Pool.READS] + len(self._waiting) + tasks[Pool.BATCHES] < most:
            bundle, run, number = self._queue.popleft()
            if kept := self._shelf.take(number):
                yield from self._pull(_Job(bundle, run, number, kept.batch), kept.pass_number)
            else:
                yield self._task(Pool.READS, partial(self._read, bundle, run, number))

    def _read(self, bundle: _Bundle[SumsT], run: list[int], number: int) -> _Job[BatchT]:
        return _Job(bundle, run, number, self._family.batch(number))

    def _pull(self, job: _Job[BatchT], kept_from: int = 0) -> Iterator[Send]:
        """Ask for a batch's rows, and for its state unless that was kept from the last pass."""
        if job.bundle.number not in self._bundles:
            return
        brief = job.bundle.brief
        supply, pulls = self._puller.supply(brief, job.batch.rows)
        self._waiting.append((job, supply))
        yield from pulls
        has_kept = job.batch.state is not None and kept_from == brief.pass_number - 1
        is_current = brief.is_repeatable and has_kept
        if brief.pass_number == (1 if self._family.pace.prelude is None else 0):
            job.batch.state = None  # The first visit makes it.
        elif self._family.has_states and not (is_current or brief.is_test):
            job.lacks_state = True
            fetch = m.Fetch(self._number, job.bundle.number, job.number, brief.window)
            yield Send(Address("server", job.number % self._n_servers), fetch)

    def _start_ready(self) -> Iterator[Effect]:
        jobs = self._waiting
        self._waiting = []
        for job, supply in jobs:
            if job.lacks_state or not supply.holds(job.batch.rows):
                self._waiting.append((job, supply))
                continue
            bundle = job.bundle
            bundle.sums.reserve(
                self._sharding.rows if supply.whole else [job.batch.rows], supply.rows
            )
            yield self._task(Pool.BATCHES, partial(self._compute, job, supply))
            if not (supply.whole or bundle.sealed) and bundle.sums.nbytes > self._budget:
                yield Send(SCHEDULER, m.Full(bundle.number))

    def _compute(self, job: _Job[BatchT], supply: Supply) -> _Computed:
        rows = job.batch.rows
        directive = cast(DirectiveT, job.bundle.brief.directive)
        try:
            table = supply.rows.get(rows)
            own = job.bundle.sums.sums_for(rows)
            scores = self._family.batch_step(job.batch, table, own, directive)
        except Exception as error:
            error.add_note(f"This happened in batch {job.number}.")
            raise
        return _Computed(job, fixed_scores(scores))

    def _finish(self, job: _Job[BatchT], scores: dict[str, int]) -> Iterator[Effect]:
        bundle = job.bundle
        first = job.run[0]
        self._stopwatch.count_batch()
        self._shelf.put(job.number, job.batch, bundle.brief.pass_number)
        bundle.scores.update(scores)
        if job.batch.state is not None:
            bundle.states[job.number] = job.batch.state
        bundle.left[first] -= 1
        if not bundle.left[first]:
            del bundle.left[first]
            spent = self._stopwatch.lap("run")
            seconds = spent["computing"] / spent["batches"]
            yield Send(SCHEDULER, m.Done(self._number, bundle.number, first, len(job.run), seconds))
            yield from self._pack_if_complete(bundle)

    def _pack_if_complete(self, bundle: _Bundle[SumsT]) -> Iterator[Compute]:
        if bundle.sealed and not bundle.left and bundle.number in self._bundles:
            del self._bundles[bundle.number]
            report = m.Pushed(bundle.number, dict(bundle.scores))
            self._pushing[bundle.number] = self._n_servers, report
            servers = self._sharding.staggered(self._number)
            n_tasks = min(self._threads, len(servers))
            for first in range(n_tasks):
                yield self._task(Pool.TABLES, partial(self._pack, bundle, servers[first::n_tasks]))

    def _pack(self, bundle: _Bundle[SumsT], servers: list[int]) -> _Packed:
        deltas = bundle.sums.deltas([self._sharding.rows[s] for s in servers], not self._local)
        states: dict[int, dict[int, Table]] = {server: {} for server in servers}
        for batch, state in bundle.states.items():
            states.get(batch % self._n_servers, {})[batch] = state
        push = partial(m.Push, self._number, bundle.number, bundle.brief.window)
        pairs = zip(servers, deltas, strict=True)
        return _Packed([Send(Address("server", s), push(delta, states[s])) for s, delta in pairs])

    def _drop(self, number: int) -> None:
        self._pushing.pop(number, None)
        if bundle := self._bundles.pop(number, None):
            self._queue = deque(entry for entry in self._queue if entry[0] is not bundle)
            self._waiting = [entry for entry in self._waiting if entry[0].bundle is not bundle]

    def _task(self, pool: Pool, task: Callable[[], object]) -> Compute:
        self._tasks[pool] += 1
        return Compute(pool, task)
