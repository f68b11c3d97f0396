"""Leases and commits: every batch of a window is counted exactly once.

A push is a sum and cannot be taken apart, so it counts whole or not at all. Servers only stage it.
The ledger commits it once every server holds it, unless one of its batches is counted already.

Invariant: an uncounted batch of an open window is either queued or in exactly one bundle that is
not overdue. Overdue bundles are spare copies. They still count if they arrive first, so an expiry
costs repeated work at worst, and a batch that is merely long always gets through.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from psartm.protocol import messages as m
from psartm.protocol.effects import Address, Effect, InFlight, Send, Trouble, to_servers, to_worker
from psartm.protocol.options import ClusterOptions
from psartm.protocol.progress import Progress
from psartm.protocol.roster import Member, Roster
from psartm.protocol.schedule import Window
from psartm.util.errors import PsartmError

MAX_DEATHS = 3  # Training fails once this many workers have died while they held the same batch.


@dataclass(eq=False)
class _Bundle:
    """The batches of one window that one worker sums and pushes as one delta."""

    number: int
    worker: int
    window: int
    reads: int
    batches: list[int] = field(default_factory=list)
    # The scores of each finished batch.
    scores: dict[int, dict[str, int]] = field(default_factory=dict)
    staged: set[int] = field(default_factory=set)  # The servers that hold its delta.
    sealed: bool = False
    overdue: bool = False


@dataclass
class _OpenWindow:
    window: Window
    directive: object
    queue: deque[int]
    repeated: set[int] = field(default_factory=set)
    # The unsealed bundles, by worker and by whether their batches are repeats. Repeats get their
    # own bundle, so that no other work is discarded if the first copy arrives after all.
    filling: dict[tuple[int, bool], _Bundle] = field(default_factory=dict)


class Ledger:
    """The part of the scheduler that leases batches to workers, and commits or discards pushes."""

    def __init__(self, progress: Progress, options: ClusterOptions, reads_newest: bool) -> None:
        self._reads_newest = reads_newest
        self.roster = Roster(options)
        self._progress, self._n_servers = progress, options.servers
        self._windows: dict[int, _OpenWindow] = {}
        self._bundles: dict[int, _Bundle] = {}
        self._numbers = count()
        # For each batch, the workers that died with it since it was last finished.
        self._deaths: Counter[int] = Counter()
        # These batches were running when an earlier job died. They run one at a time.
        self._untried = set(options.suspects)

    def is_open(self, window: Window) -> bool:
        return window.number in self._windows

    def open(self, window: Window, directive: object) -> None:
        self._windows[window.number] = _OpenWindow(window, directive, deque(window.batches))

    def close(self, window: Window, keep_from: int) -> Iterator[Send]:
        for bundle in [b for b in self._bundles.values() if b.window == window.number]:
            yield from self._discard(bundle)
        del self._windows[window.number]
        for worker in self.roster.members:
            yield to_worker(worker, m.Retire(window.number, keep_from))

    def lease(self, now: float) -> Iterator[Effect]:
        """Lease as many batches as the workers have room for, from the oldest window first."""
        for entry in self._windows.values():
            counted = self._progress.counted_in(entry.window.number)
            while entry.queue:
                if (batch := entry.queue[0]) not in counted:
                    # A batch that a dead worker held runs alone, so that no other is blamed.
                    member = (
                        self.roster.idle_survivor()
                        if batch in self._deaths
                        else self.roster.freest()
                    )
                    if not member or self._must_wait(batch):
                        return
                    yield InFlight(batch, True)
                    yield self._give(entry, batch, member, now)
                entry.queue.popleft()
            yield from self._seal(entry.filling.values(), now)

    def flush(self, now: float) -> Iterator[Send]:
        """Tell the workers to push all that they hold."""
        return self._seal(self._bundles.values(), now)

    def awaited(self) -> set[int]:
        """The bundles whose pushes are expected."""
        return {b.number for b in self._bundles.values() if not b.overdue}

    @property
    def suspects(self) -> list[int]:
        """The batches that most dead workers held."""
        most = max(self._deaths.values(), default=0)
        return sorted(batch for batch, deaths in self._deaths.items() if deaths == most)

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        match message:
            case m.WorkerAlive(worker, threads, idle, computing) if worker not in self.roster.dead:
                member = self.roster.hear(worker, threads, computing, now)
                yield to_worker(worker, m.SchedulerAlive())
                if not member.trusted and idle and not self._held_by(worker):
                    member.trusted = True
                    yield Trouble(f"{self._name(worker)} is back.")
            case m.Done(worker, number, batch, scores) if worker not in self.roster.dead:
                self.roster.finish(self.roster.members[worker], number, batch, now)
                del self._deaths[batch]
                self._untried.discard(batch)
                yield InFlight(batch, False)
                if bundle := self._bundles.get(number):
                    bundle.scores[batch] = scores
                    yield from self._settle(bundle)
            case m.Full(number) if number in self._bundles:
                yield from self._seal([self._bundles[number]], now)
            case m.Staged(server, number):
                if bundle := self._bundles.get(number):
                    bundle.staged.add(server)
                    yield from self._settle(bundle)
                else:
                    yield Send(Address("server", server), m.Discard(number))
            case m.Lost(worker) if worker not in self.roster.dead:
                yield from self._lose(worker, now)
            case m.Tick():
                yield from self._expire(now)

    def _must_wait(self, batch: int) -> bool:
        members = self.roster.members.values()
        running = (other for member in members if member.trusted for _, other in member.unfinished)
        return batch in self._untried and not self._untried.isdisjoint(running)

    def _give(self, entry: _OpenWindow, batch: int, member: Member, now: float) -> Send:
        window, key = entry.window, (member.number, batch in entry.repeated)
        if key not in entry.filling:
            reads = self._progress.version if self._reads_newest else window.reads
            bundle = entry.filling[key] = _Bundle(
                next(self._numbers), member.number, window.number, reads
            )
            self._bundles[bundle.number] = bundle
        bundle = entry.filling[key]
        bundle.batches.append(batch)
        if not member.unfinished:
            member.progressed = now
        member.unfinished.add((bundle.number, batch))
        member.occupied = batch in self._deaths
        load = len(window.batches) * member.threads / self.roster.threads
        lease = m.Lease(bundle.number, batch, window.number, bundle.reads, entry.directive, load)
        return to_worker(member.number, lease)

    def _seal(self, bundles: Iterable[_Bundle], now: float) -> Iterator[Send]:
        for bundle in [b for b in bundles if not b.sealed]:
            bundle.sealed = True
            self._stop_filling(bundle)
            if not (member := self.roster.members[bundle.worker]).unfinished:
                member.progressed = now
            yield to_worker(bundle.worker, m.Seal(bundle.number))

    def _stop_filling(self, bundle: _Bundle) -> None:
        filling = self._windows[bundle.window].filling
        for key in (bundle.worker, False), (bundle.worker, True):
            if filling.get(key) is bundle:
                del filling[key]

    def _settle(self, bundle: _Bundle) -> Iterator[Send]:
        """Once a bundle is computed and staged, commit it. Discard it if it repeats a batch."""
        if len(bundle.staged) < self._n_servers or len(bundle.scores) < len(bundle.batches):
            return
        if self._progress.counted_in(bundle.window).isdisjoint(bundle.batches):
            del self._bundles[bundle.number]
            for batch, scores in bundle.scores.items():
                self._progress.count(bundle.window, batch, scores)
            yield from to_servers(self._n_servers, m.Commit(bundle.number, bundle.window))
        else:
            self._requeue(bundle)
            yield from self._discard(bundle)

    def _discard(self, bundle: _Bundle) -> list[Send]:
        del self._bundles[bundle.number]
        self._stop_filling(bundle)
        if member := self.roster.members.get(bundle.worker):
            member.unfinished -= {(bundle.number, batch) for batch in bundle.batches}
            member.occupied &= bool(member.unfinished)
        return to_servers(self._n_servers, m.Discard(bundle.number))

    def _requeue(self, bundle: _Bundle) -> None:
        """Mark a bundle as overdue, and put its batches at the front of the queue."""
        if not bundle.overdue:
            bundle.overdue = True
            entry = self._windows[bundle.window]
            entry.queue.extendleft(bundle.batches)
            entry.repeated.update(bundle.batches)

    def _expire(self, now: float) -> Iterator[Effect]:
        owing = {b.worker for b in self._bundles.values() if b.sealed}
        owing |= {member.number for member in self.roster.members.values() if member.unfinished}
        for member, why in self.roster.late(owing, now):
            yield Trouble(f"{self._name(member.number)} {why}. Its batches go to the others.")
            bundles = self._held_by(member.number)
            yield from self._seal(bundles, now)
            for bundle in bundles:
                self._requeue(bundle)

    def _lose(self, worker: int, now: float) -> Iterator[Effect]:
        member = self.roster.mark_dead(worker, now)
        yield Trouble(f"{self._name(worker)} died. Its batches go to the others.")
        for bundle in self._held_by(worker):
            self._requeue(bundle)
            yield from self._discard(bundle)
        self._deaths.update({batch for _, batch in member.unfinished} if member else ())
        if max(self._deaths.values(), default=0) >= MAX_DEATHS:
            raise PsartmError(
                f"Batch {self.suspects[0]} killed each of the {MAX_DEATHS} workers that took it. "
                "If they ran out of memory, import the corpus with a smaller --batch-size."
            )

    def _held_by(self, worker: int) -> list[_Bundle]:
        return [bundle for bundle in self._bundles.values() if bundle.worker == worker]

    def _name(self, worker: int) -> str:
        return f"The worker on rank {self._n_servers + worker}"
