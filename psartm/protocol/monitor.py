"""How a running job is doing: its speed, its time left, and where each worker's time goes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import exp
from typing import Literal

from psartm.protocol import messages as m
from psartm.protocol.effects import Advanced, CompilingBegan, Event
from psartm.protocol.options import Team
from psartm.protocol.roster import Roster

REPORT_SECONDS = 2
MEMORY_SECONDS = 60  # Older measurements fade with this time constant.
ACTIVITIES = "computing", "reading", "transfer", "m_step", "waiting"

WorkerState = Literal["starting", "working", "idle", "late", "lost"]


@dataclass(frozen=True, kw_only=True)
class WorkerStanding:
    """How one worker is doing. A measure is None until it is known."""

    rank: int
    state: WorkerState
    threads: int | None
    batch_seconds: float | None  # What one thread needs for one batch.
    computing: float | None  # The share of its threads' time.


@dataclass(frozen=True, kw_only=True)
class Standing(Event):
    """How the job is doing."""

    pass_number: int
    progress: float  # Of this pass, from 0 to 1.
    seconds_left: float | None
    batches_per_second: float | None
    stalled_seconds: float  # The time since the last run or update was finished.
    compiling: bool  # Whether the job has no results yet, because it compiles.
    time_shares: dict[str, float]  # Of all workers' threads, for each of the ACTIVITIES.
    workers: list[WorkerStanding]


class _Fading(defaultdict[str, float]):
    """Named sums in which recent terms count more."""

    def __init__(self) -> None:
        super().__init__(float)
        self._now = 0.0

    def add(self, terms: dict[str, float], now: float) -> None:
        kept = exp((self._now - now) / MEMORY_SECONDS)
        self._now = now
        for key in self.keys() | terms.keys():
            self[key] = kept * self[key] + terms.get(key, 0)

    def ratio(self, part: str, whole: str) -> float | None:
        return self[part] / self[whole] if self[whole] else None


class Monitor:
    """The part of the scheduler that watches the job. It decides nothing."""

    def __init__(self, team: Team, roster: Roster) -> None:
        self._team = team
        self._roster = roster
        self._job = _Fading()
        self._workers = defaultdict[int, _Fading](_Fading)
        self._new = defaultdict[str, float](float)  # What has happened since the last tick.
        # Repeats count too, so `_done` may be too high.
        self._pass_batches = 1
        self._done = 0
        self._later_batches = 1
        self._has_results = self._has_compiled = False
        self._now = self._moved = self._next_report = 0.0

    def begin_pass(self, n_batches: int, done: int, n_later: int) -> None:
        """`n_later` is the number of batches to expect in each later pass."""
        self._pass_batches = n_batches
        self._done = done
        self._later_batches = n_later

    def note(self, message: object, now: float, updating: bool) -> Iterator[Event]:
        """`updating` says whether the servers have been at an update since the last message."""
        if self._has_results:  # The start of a job says nothing about its speed.
            self._new["seconds"] += now - self._now
            if updating:
                self._new["updating"] += now - self._now
        self._now = now
        match message:
            case m.Done():
                self._done += message.n_batches
                if self._has_results:
                    self._new["batches"] += message.n_batches
                self._has_results = True
                self._moved = now
            case m.Lost():  # `psartm launch` may want to bring the worker back at once.
                self._next_report = now
            case m.Published():
                self._moved = now
            case m.WorkerAlive(worker, spent=spent):
                whole = sum(spent.values()) - spent.get("batches", 0)
                self._workers[worker].add(spent | {"whole": whole}, now)
            case m.Compiling() if not self._has_compiled:
                self._has_compiled = True
                yield CompilingBegan()

    def report(self, passes: int, expected: float, now: float) -> Iterator[Event]:
        """Call this at each tick, with the passes that are done and those expected in all."""
        self._job.add(self._new, now)
        self._new.clear()
        progress = min(1.0, self._done / self._pass_batches)
        left = None
        if rate := self._job.ratio("batches", "seconds"):
            later = (expected - passes - 1) * self._later_batches
            left = max(0.0, (1 - progress) * self._pass_batches + later) / rate
        yield Advanced(passes + progress, expected, left)
        if now >= self._next_report:
            self._next_report = now + REPORT_SECONDS
            yield Standing(
                pass_number=passes + 1,
                progress=progress,
                seconds_left=left,
                batches_per_second=rate,
                stalled_seconds=now - self._moved,
                compiling=self._has_compiled and not self._has_results,
                time_shares=self._time_shares(),
                workers=[self._standing_of(worker) for worker in range(len(self._team.workers))],
            )

    def _time_shares(self) -> dict[str, float]:
        living = [own for worker, own in self._workers.items() if worker not in self._roster.dead]
        whole = sum(own["whole"] for own in living)
        if not whole:
            return {}
        shares = {key: sum(own[key] for own in living) / whole for key in ACTIVITIES}
        # A worker cannot tell why it has no batches. The scheduler knows when servers were busy.
        shares["m_step"] = min(shares["waiting"], self._job.ratio("updating", "seconds") or 0)
        shares["waiting"] -= shares["m_step"]
        return shares

    def _standing_of(self, worker: int) -> WorkerStanding:
        member = self._roster.members.get(worker)
        spent = self._workers[worker]
        state: WorkerState = "lost" if worker in self._roster.dead else "starting"
        if member:
            state = "late" if not member.trusted else "working" if member.runs else "idle"
        return WorkerStanding(
            rank=self._team.workers[worker],
            state=state,
            threads=member.threads if member else None,
            batch_seconds=spent.ratio("computing", "batches"),
            computing=spent.ratio("computing", "whole"),
        )
