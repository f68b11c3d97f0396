"""The scheduler, which makes every decision of a training."""

from collections import ChainMap
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from psartm.models.interface import Family
from psartm.models.options import TrainOptions
from psartm.protocol import messages as m
from psartm.protocol.checkpointer import Checkpointer
from psartm.protocol.effects import (
    Address,
    Compute,
    Effect,
    Finish,
    PassDone,
    Pool,
    Send,
    to_servers,
)
from psartm.protocol.interfaces import Checkpoint, CheckpointStore
from psartm.protocol.ledger import Ledger
from psartm.protocol.monitor import Monitor
from psartm.protocol.options import CheckpointOptions, ClusterOptions, Team
from psartm.protocol.progress import Progress
from psartm.protocol.schedule import Preluded, Schedule, Stream, Window
from psartm.protocol.stopping import StoppingRule
from psartm.tables.sums import real_scores
from psartm.util.errors import LostRankError


class Scheduler:
    """Opens and closes windows, orders the servers' updates, keeps the scores, and ends the job.

    It never holds the table. Its `Ledger` leases the batches, and its `Checkpointer` saves the
    state.
    """

    def __init__(
        self,
        family: Family,
        team: Team,
        store: CheckpointStore,
        resume: Checkpoint | None,
        schedule: TrainOptions,
        cluster: ClusterOptions,
        checkpoints: CheckpointOptions,
        is_enough: Callable[[], bool] = lambda: False,
    ) -> None:
        """`is_enough` is called after each `PassDone`. If it returns True, training ends there."""
        self._is_enough = is_enough
        self._family = family
        self._team = team
        self._cluster = cluster
        self._n_servers = len(team.servers)
        pace = family.pace
        asked = schedule
        schedule = asked.paced(pace)
        masses = family.batch_masses
        n_test = family.n_test_batches
        self._schedule = Schedule(schedule, masses, n_test, family.enough_batches, pace)
        if pace.minibatches:
            self._schedule = Stream(schedule, masses, n_test, pace)
        elif pace.prelude is not None:
            self._schedule = Preluded(schedule, masses, n_test, family.enough_batches, pace)
        steady_from = family.steady_from
        if not pace.is_watched:
            steady_from = max(steady_from, self._schedule.warmup_passes + 1)
        self._rule = StoppingRule(asked, pace, steady_from)
        self._progress = Progress.model_validate(resume.progress) if resume else Progress()
        self._ledger = Ledger(self._progress, self._schedule, team, cluster)
        self._monitor = Monitor(team, self._ledger.roster)
        newest = resume.number if resume else 0
        self._checkpointer = Checkpointer(store, newest, self._n_servers, checkpoints)

        # The windows of this pass that have not yet become a version.
        self._windows: list[Window] = []
        self._closing: Window | None = None
        self._updating = True  # The servers begin by making or loading their first version.
        self._replies: dict[int, Any] = {}  # Each server's reply in the current round of an update.
        self._heard = [0.0] * self._n_servers
        self._pass_began = 0.0
        self._table_bytes = 0
        self._ending: Finish | None = None

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        yield from self._monitor.note(message, now, self._updating)
        match message:
            case m.Subtotals(server, parts):
                if replies := self._gather(server, parts):
                    totals = m.Totals(self._family.layout.add_up(dict(ChainMap(*replies))))
                    yield from to_servers(self._n_servers, totals)
            case m.Published(server):
                if replies := self._gather(server, message):
                    yield from self._published(replies, now)
            case m.ServerAlive(server):
                self._heard[server] = now
                yield Send(Address("server", server), m.SchedulerAlive())
            case m.Interrupt(reason):
                self._stop(Finish("requested", reason))
            case m.Tick():
                self._check_servers(now)
                history = self._progress.history
                expected = self._rule.expected_passes(history)
                yield from self._monitor.report(len(history), expected, now)
        yield from self._ledger.handle(message, now)
        yield from self._checkpointer.handle(message, now)
        self._check_workers(now)
        yield from self._proceed(now)

    def _proceed(self, now: float) -> Iterator[Effect]:
        if self._checkpointer.last_is_saved and self._ending:
            yield self._ending
            return
        yield from self._checkpointer.proceed(
            self._progress, self._ledger, updating=self._updating, last=bool(self._ending), now=now
        )
        if self._ending:
            return
        next_up = self._windows[: None if self._schedule.is_async else 1]
        if not self._updating and (window := next(filter(self._is_counted, next_up), None)):
            yield from self._close(window)
        yield from self._ledger.lease(now)

    def _is_counted(self, window: Window) -> bool:
        return len(self._progress.counted_in(window.number)) == len(window.batches)

    def _close(self, window: Window) -> Iterator[Effect]:
        self._updating = True
        self._closing = window
        progress = self._progress
        later = [other for other in self._windows if other is not window]
        version = progress.version + 1
        number = self._pass_of(window)
        keep_from = min((other.reads for other in later), default=version)
        yield from self._ledger.close(window)
        if blend := self._schedule.blend(window, version, number):
            blend = blend._replace(ends_pass=all(other.is_test for other in later))
        order = m.Advance(window.number, version, blend, number, not later, keep_from)
        yield from to_servers(self._n_servers, order)

    def _gather(self, server: int, reply: Any) -> list[Any]:
        """Record a reply. Return those of all servers if it is the last, or else an empty list."""
        self._replies[server] = reply
        if len(self._replies) < self._n_servers:
            return []
        return [self._replies.pop(number) for number in range(self._n_servers)]

    def _published(self, replies: list[m.Published], now: float) -> Iterator[Effect]:
        """Record the servers' new version, and open the windows that may now run."""
        progress = self._progress
        news = replies[0]
        self._updating = False
        self._table_bytes = sum(reply.nbytes for reply in replies)
        if self._closing:
            self._windows.remove(self._closing)
            progress.version += 1
            progress.closed.add(self._closing.number)
            del progress.counted[self._closing.number]
        if news.summary is not None:
            oldest = min((window.reads for window in self._windows), default=progress.version)
            kept = {
                version: old for version, old in progress.summaries.items() if version >= oldest
            }
            progress.summaries = kept | {progress.version: news.summary}
        if news.scores is not None:
            scores = self._family.pass_scores(real_scores(progress.score_parts)) | news.scores
            yield PassDone(progress.pass_number, now - self._pass_began, scores)
            progress.history.append(scores)
            progress.score_parts = {}
            progress.closed = set()
        if not self._windows:
            yield from self._begin_pass(now)
        for window in self._windows:
            if window.reads > progress.version:
                break
            if not self._ledger.is_open(window):
                self._ledger.open(window, self._brief(window))

    def _brief(self, window: Window) -> m.Brief:
        progress = self._progress
        number = self._pass_of(window)
        summary = progress.summaries[window.reads]
        return m.Brief(
            window=window.number,
            pass_number=number,
            is_test=window.is_test,
            is_repeatable=not self._schedule.is_async,
            reads=window.reads,
            keep_from=window.reads,
            table_bytes=self._table_bytes,
            directive=self._family.directive(number, summary, progress.history),
            expected_batches=len(window.batches),
        )

    def _pass_of(self, window: Window) -> int:
        return 0 if window.is_prelude else self._progress.pass_number

    def _begin_pass(self, now: float) -> Iterator[Effect]:
        progress = self._progress
        reason = "a callback said so" if self._is_enough() else self._rule.reason(progress.history)
        if reason and not progress.inside_pass:
            self._ending = Finish("complete", reason)
            return
        number = progress.pass_number
        if self._family.pace.is_watched:
            self._schedule.warmup_passes = self._family.warmup_passes(progress.history)
        windows = self._schedule.windows(number)
        self._windows.extend(w for w in windows if w.number not in progress.closed)
        whole = sum(len(w.batches) for w in windows)
        left = sum(len(w.batches) - len(progress.counted_in(w.number)) for w in self._windows)
        prelude = sum(len(w.batches) for w in windows if w.is_prelude)
        self._monitor.begin_pass(whole, whole - left, whole - prelude)
        self._pass_began = now
        if self._schedule.is_windowed(number + 1):  # Shuffling many batches takes a while.
            yield Compute(Pool.READS, partial(self._schedule.order, number + 1))

    def _stop(self, ending: Finish) -> None:
        self._ending = self._ending or ending

    def _check_workers(self, now: float) -> None:
        roster = self._ledger.roster
        if len(roster.dead) == len(self._team.workers):
            held = ", ".join(map(str, self._ledger.suspects.likeliest))
            reason = "every worker died" + (held and f" (suspect batches: {held})")
            self._stop(Finish("accident", reason))
        elif roster.is_stalled(now):
            self._stop(Finish("accident", "no worker answers"))

    def _check_servers(self, now: float) -> None:
        for rank, heard in zip(self._team.servers, self._heard, strict=True):
            if now - heard > self._cluster.patience_seconds:
                raise LostRankError(f"The server on rank {rank} is silent for {now - heard:.0f} s.")
