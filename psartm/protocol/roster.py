"""What the scheduler knows of its workers: who has room, who is late, and who is dead."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil, inf

from psartm.protocol.options import ClusterOptions

SLOW_FACTOR = 10  # A worker is slow once it takes this many times the longest run so far.
# The seconds of work in a run. A short one wastes messages. A long one makes the other workers wait
# at the end of a window, and delays a checkpoint.
SHORTEST_RUN = 0.002
LONGEST_RUN = 0.1
# Rank 0 needs about so long for one run. With many workers, runs grow so that it keeps up.
SERVING_SECONDS = 1e-4

Run = tuple[int, int]  # A run's bundle, and its first batch.


@dataclass(eq=False)
class Member:
    """The scheduler's record of one worker.

    Times are in seconds, and `heard` is its last message.
    """

    number: int
    threads: int
    heard: float
    progressed: float  # When it last finished a run, or got work after having none.
    computed: float = 0.0  # When it last used the CPU.
    batch_seconds: float = inf  # What one thread has lately needed for one batch.
    runs: dict[Run, Sequence[int]] = field(default_factory=dict)  # Those that it has not finished.
    held: int = 0  # The number of batches in them.
    trusted: bool = True  # A late worker is not trusted. It gets no new work until it is idle.
    occupied: bool = False  # Whether it has a batch that must run alone.

    @property
    def has_room(self) -> bool:
        """When its next run ends, it should still have a batch for each thread, and some more."""
        left = self.held - len(next(iter(self.runs.values()), ()))
        return self.trusted and not self.occupied and left < self.threads + self.threads // 2

    @property
    def batches(self) -> set[int]:
        return {batch for run in self.runs.values() for batch in run}


class Roster:
    """All workers. It chooses who gets the next run and how long it is, and finds the late ones."""

    def __init__(self, options: ClusterOptions) -> None:
        self.members: dict[int, Member] = {}
        self.dead: set[int] = set()
        self.threads = 0  # The threads of all members.
        self._options = options
        self._longest_run = 0.0
        self._last_active = self._last_death = 0.0
        # The members with room, in turn: first those with an idle thread, and then the others.
        self._underused = OrderedDict[int, Member]()
        self._busy = OrderedDict[int, Member]()

    def hear(self, worker: int, threads: int, computing: bool, now: float) -> Member:
        member = self.members.get(worker)
        if member is None:
            member = Member(worker, threads, now, now)
            self.members[worker] = member
            self.threads += threads
            self._line_up(member)
        member.heard = now
        if computing:
            member.computed = self._last_active = now
        return member

    def trust(self, member: Member, trusted: bool) -> None:
        member.trusted = trusted
        self._line_up(member)

    def mark_dead(self, worker: int, now: float) -> Member | None:
        self.dead.add(worker)
        self._last_death = now
        if member := self.members.pop(worker, None):
            self.threads -= member.threads
            self.trust(member, False)
        return member

    def next_in_line(self) -> Member | None:
        return next(iter((self._underused or self._busy).values()), None)

    def prefer(self, workers: Iterable[int]) -> None:
        """Move these workers to the front of their lines."""
        for worker in workers:
            for line in self._underused, self._busy:
                if worker in line:
                    line.move_to_end(worker, last=False)

    def idle_survivor(self) -> Member | None:
        """An idle worker that was heard after the last death.

        Workers can die together for a reason that is no batch's fault, such as a lost host.
        """
        idle = (member for member in self._underused.values() if not member.runs)
        return next((member for member in idle if member.heard > self._last_death), None)

    def run_length(self, member: Member, left: int, whole: int) -> int:
        """How many of the batches that are `left` of a `whole` window the member gets at once.

        It gets half of its share, so runs shrink toward the end, and all workers end together.
        """
        share = member.threads / self.threads
        rate = member.threads / member.batch_seconds
        serving = SERVING_SECONDS * len(self.members)
        least = min(rate * max(SHORTEST_RUN, serving), whole * share)
        # Each worker of a window pulls and pushes, so a small window had better fill only a few.
        least = max(least, member.threads / 4, member.threads - member.held, 1)
        return ceil(max(least, min(left * share / 2, rate * max(LONGEST_RUN, 5 * serving))))

    def give(
        self, member: Member, bundle: int, batches: Sequence[int], alone: bool, now: float
    ) -> None:
        if not member.runs:
            member.progressed = now
        member.runs[bundle, batches[0]] = batches
        member.held += len(batches)
        member.occupied = alone
        self._line_up(member)

    def finish(self, member: Member, run: Run, batch_seconds: float, now: float) -> Sequence[int]:
        """Note the end of a run, and return its batches."""
        # A stall must not count as a long run, or it would hide the next stall.
        if member.trusted:
            self._longest_run = max(self._longest_run, now - member.progressed)
        member.heard = member.progressed = now
        member.batch_seconds = batch_seconds or member.batch_seconds
        return self.take_back(member, run)

    def take_back(self, member: Member, run: Run) -> Sequence[int]:
        batches = member.runs.pop(run, ())
        member.held -= len(batches)
        member.occupied &= bool(member.runs)
        self._line_up(member)
        return batches

    def late(self, owing: set[int], now: float) -> Iterator[tuple[Member, str]]:
        """Stop trusting workers that are silent, or slow with their work.

        Yield each with a reason.
        """
        for member in self.members.values():
            if not member.trusted:
                continue
            self._last_active = now
            if now - member.heard > self._options.lease_seconds:
                self.trust(member, False)
                yield member, f"has been silent for {now - member.heard:.0f} s"
            elif (member.runs or member.number in owing) and self._is_slow(member, now):
                self.trust(member, False)
                yield member, f"has finished nothing for {now - member.progressed:.0f} s"

    def is_stalled(self, now: float) -> bool:
        """Whether no worker has been trusted, or has used the CPU, for too long."""
        wait = max(self._options.patience_seconds, 5 * SLOW_FACTOR * self._longest_run)
        return now - self._last_active > wait

    def _line_up(self, member: Member) -> None:
        for line in self._underused, self._busy:
            line.pop(member.number, None)
        if member.has_room:
            line = self._busy if member.held >= member.threads else self._underused
            line[member.number] = member

    def _is_slow(self, member: Member, now: float) -> bool:
        # Until a run is done, its time is unknown, and the first compilation may take long. So
        # until then, any use of the CPU counts as progress.
        since = max(member.progressed, 0 if self._longest_run else member.computed)
        return now - since > max(self._options.lease_seconds, SLOW_FACTOR * self._longest_run)
