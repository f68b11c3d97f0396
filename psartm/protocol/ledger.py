"""Leases and commits: every batch of a window is counted exactly once.

A push is a sum and cannot be taken apart, so it counts whole or not at all. Servers only stage it.
The ledger commits it once every server holds it, unless one of its batches is counted already.

Invariant: an uncounted batch of an open window is either queued or in exactly one bundle that is
not overdue. Overdue bundles are spare copies. They still count if they arrive first, so an expiry
costs repeated work at worst, and a batch that is merely long always gets through.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from psartm.protocol import messages as m
from psartm.protocol.backlog import NOBODY, Backlog
from psartm.protocol.effects import Effect, InFlight, Send, Trouble, to_servers, to_worker
from psartm.protocol.options import ClusterOptions, Team
from psartm.protocol.progress import Progress
from psartm.protocol.roster import Member, Roster
from psartm.protocol.schedule import Schedule, Window
from psartm.protocol.suspects import Suspects


@dataclass(eq=False)
class _Bundle:
    """The batches of one window that one worker sums and pushes as one delta."""

    number: int
    worker: int
    window: int
    batches: list[int] = field(default_factory=list)
    sealed: bool = False
    overdue: bool = False


@dataclass
class _OpenWindow:
    brief: m.Brief
    backlog: Backlog
    repeats: deque[int]  # These batches were leased before. They go first.
    # The unsealed bundles, by worker and by whether their batches are repeats. Repeats get their
    # own bundle, so that no other work is discarded if the first copy arrives after all.
    filling: dict[tuple[int, bool], _Bundle] = field(default_factory=dict)


class Ledger:
    """The part of the scheduler that leases runs of batches, and commits or discards pushes."""

    def __init__(
        self, progress: Progress, schedule: Schedule, team: Team, options: ClusterOptions
    ) -> None:
        self.roster = Roster(options)
        self.suspects = Suspects(options.suspects or ())
        self._progress = progress
        self._team = team
        self._reads_newest = schedule.is_async
        self._is_tracing = options.suspects is not None
        self._budget = options.cache_bytes
        self._windows: dict[int, _OpenWindow] = {}
        self._bundles: dict[int, _Bundle] = {}
        self._numbers = count()
        self._holders = np.full(schedule.n_batches + schedule.n_test, NOBODY, np.int32)
        self._accepted: list[int] = []  # These bundles count, and the servers do not know it yet.

    def is_open(self, window: Window) -> bool:
        return window.number in self._windows

    def open(self, window: Window, brief: m.Brief) -> None:
        batches = np.setdiff1d(window.batches, list(self._progress.counted_in(window.number)), True)
        is_suspect = np.isin(batches, list(self.suspects.untried))
        others = batches[~is_suspect]
        repeats = deque(batches[is_suspect].tolist())
        backlog = Backlog(others, self._holders[others])
        self._windows[window.number] = _OpenWindow(brief, backlog, repeats)
        self.roster.prefer(backlog.holders)

    def close(self, window: Window) -> Iterator[Send]:
        for bundle in [b for b in self._bundles.values() if b.window == window.number]:
            self._discard(bundle)
            yield to_worker(bundle.worker, m.Drop(bundle.number))
        del self._windows[window.number]
        yield from self.commit()

    def lease(self, now: float) -> Iterator[Effect]:
        """Lease as many batches as the workers have room for, from the oldest window first."""
        for entry in self._windows.values():
            if entry.repeats:
                yield from self._lease_repeats(entry, now)
            while entry.backlog and not entry.repeats and (member := self.roster.next_in_line()):
                length = self._run_length(member, entry, len(entry.backlog))
                run = entry.backlog.take(member.number, length)
                yield from self._give(entry, run, member, now)
            if entry.backlog or entry.repeats:
                return
            if entry.filling:
                yield from self._seal(entry.filling.values(), now)

    def commit(self) -> Iterator[Send]:
        """Tell the servers of the bundles that count."""
        if self._accepted:
            yield from to_servers(len(self._team.servers), m.Commit(tuple(self._accepted)))
            self._accepted.clear()

    def flush(self, now: float) -> Iterator[Send]:
        """Tell the workers to push all that they hold."""
        return self._seal(self._bundles.values(), now)

    def awaited(self) -> list[int]:
        """The bundles whose pushes are expected."""
        return list(filter(self.awaits, self._bundles))

    def awaits(self, bundle: int) -> bool:
        return bundle in self._bundles and not self._bundles[bundle].overdue

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        match message:
            case m.Done(worker, bundle, first, _, seconds) if worker not in self.roster.dead:
                member = self.roster.members[worker]
                self.suspects.acquit(self.roster.finish(member, (bundle, first), seconds, now))
                if self._is_tracing:
                    yield InFlight(first, False)
            case m.Pushed(number, scores) if number in self._bundles:
                self._settle(self._bundles[number], scores)
                # Commits go out in groups, or there would be one for each worker and each server.
                if len(self._accepted) >= len(self._team.servers):
                    yield from self.commit()
            case m.WorkerAlive(worker, threads, idle, computing) if worker not in self.roster.dead:
                member = self.roster.hear(worker, threads, computing, now)
                yield to_worker(worker, m.SchedulerAlive())
                if not member.trusted and idle and not self._held_by(worker):
                    self.roster.trust(member, True)
                    yield Trouble(f"{self._name(worker)} is back.")
            case m.Full(number) if number in self._bundles:
                yield from self._seal([self._bundles[number]], now)
            case m.Lost(worker) if worker not in self.roster.dead:
                yield from self._lose(worker, now)
            case m.Tick():
                yield from self._expire(now)

    def _lease_repeats(self, entry: _OpenWindow, now: float) -> Iterator[Effect]:
        queue = entry.repeats
        counted = self._progress.counted_in(entry.brief.window)
        while queue:
            if queue[0] in counted:
                queue.popleft()
                continue
            # A batch that a dead worker held runs alone, so that no other is blamed.
            alone = queue[0] in self.suspects.deaths
            member = self.roster.idle_survivor() if alone else self.roster.next_in_line()
            if not member or self.suspects.must_wait(queue[0], self.roster):
                return
            length = 1 if queue[0] in self.suspects else self._run_length(member, entry, len(queue))
            run = [queue.popleft()]
            while queue and len(run) < length and queue[0] not in self.suspects:
                batch = queue.popleft()
                if batch not in counted:
                    run.append(batch)
            yield from self._give(entry, run, member, now, is_repeat=True, alone=alone)

    def _run_length(self, member: Member, entry: _OpenWindow, left: int) -> int:
        # A full bundle still takes the runs that are leased, so long ones would break the budget.
        if self._is_tracing or entry.brief.table_bytes > self._budget:
            return 1
        return self.roster.run_length(member, left, int(entry.brief.expected_batches))

    def _give(
        self,
        entry: _OpenWindow,
        run: list[int],
        member: Member,
        now: float,
        *,
        is_repeat: bool = False,
        alone: bool = False,
    ) -> Iterator[Effect]:
        brief = None
        key = (member.number, is_repeat)
        bundle = entry.filling.get(key)
        if bundle is None:
            bundle = _Bundle(next(self._numbers), member.number, entry.brief.window)
            entry.filling[key] = self._bundles[bundle.number] = bundle
            brief = self._brief(entry.brief, member)
        bundle.batches += run
        self._holders[run] = member.number
        self.roster.give(member, bundle.number, run, alone, now)
        if self._is_tracing:
            yield InFlight(run[0], True)
        yield to_worker(member.number, m.Lease(bundle.number, run, brief))

    def _brief(self, common: m.Brief, member: Member) -> m.Brief:
        return replace(
            common,
            reads=self._progress.version if self._reads_newest else common.reads,
            keep_from=next(iter(self._windows.values())).brief.reads,
            expected_batches=common.expected_batches * member.threads / self.roster.threads,
        )

    def _seal(self, bundles: Iterable[_Bundle], now: float) -> Iterator[Send]:
        for bundle in [b for b in bundles if not b.sealed]:
            bundle.sealed = True
            self._stop_filling(bundle)
            member = self.roster.members[bundle.worker]
            if not member.runs:
                member.progressed = now
            yield to_worker(bundle.worker, m.Seal(bundle.number))

    def _stop_filling(self, bundle: _Bundle) -> None:
        filling = self._windows[bundle.window].filling
        for key in (bundle.worker, False), (bundle.worker, True):
            if filling.get(key) is bundle:
                del filling[key]

    def _settle(self, bundle: _Bundle, scores: dict[str, int]) -> None:
        """Count a bundle that all servers hold. Discard it if it repeats a batch."""
        if self._progress.counted_in(bundle.window).isdisjoint(bundle.batches):
            self._progress.count(bundle.window, bundle.batches, scores)
            self._accepted.append(bundle.number)
        else:
            self._requeue(bundle)
        del self._bundles[bundle.number]

    def _discard(self, bundle: _Bundle) -> None:
        """Forget a bundle. Servers drop what they have staged of it when its window closes."""
        del self._bundles[bundle.number]
        self._stop_filling(bundle)
        if member := self.roster.members.get(bundle.worker):
            for run in [run for run in member.runs if run[0] == bundle.number]:
                self.roster.take_back(member, run)

    def _requeue(self, bundle: _Bundle) -> None:
        if not bundle.overdue:
            bundle.overdue = True
            self._windows[bundle.window].repeats.extendleft(bundle.batches)

    def _expire(self, now: float) -> Iterator[Effect]:
        owing = {b.worker for b in self._bundles.values() if b.sealed}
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
            self._discard(bundle)
        self.suspects.blame(member.batches if member else ())

    def _held_by(self, worker: int) -> list[_Bundle]:
        return [bundle for bundle in self._bundles.values() if bundle.worker == worker]

    def _name(self, worker: int) -> str:
        return f"The worker on rank {self._team.workers[worker]}"
