"""What the scheduler knows of its workers: who has room, who is late, and who is dead."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from psartm.protocol.options import ClusterOptions

SLOW_FACTOR = 10  # A worker is slow once it takes this many times the longest batch so far.


@dataclass(eq=False)
class Member:
    """The scheduler's record of one worker.

    Times are in seconds, and `heard` is its last message.
    """

    number: int
    threads: int
    heard: float
    progressed: float  # When it last finished a batch, or got work after having none.
    computed: float = 0.0  # When it last used the CPU.
    unfinished: set[tuple[int, int]] = field(default_factory=set)  # Its leases, as (bundle, batch).
    trusted: bool = True  # A late worker is not trusted. It gets no new work until it is idle.
    occupied: bool = False  # Whether it has a batch that must run alone.

    @property
    def has_room(self) -> bool:
        """A worker holds 1.5 batches for each thread, so that reading runs ahead of computing."""
        capacity = self.threads + (self.threads + 1) // 2
        return self.trusted and not self.occupied and len(self.unfinished) < capacity


class Roster:
    """All workers. It chooses who gets the next batch, and finds those that are late."""

    def __init__(self, options: ClusterOptions) -> None:
        self.members: dict[int, Member] = {}
        self.dead: set[int] = set()
        self.threads = 0  # The threads of all workers that have ever joined.
        self._options = options
        self._longest_batch = 0.0
        self._last_active = self._last_death = 0.0

    def hear(self, worker: int, threads: int, computing: bool, now: float) -> Member:
        if (member := self.members.get(worker)) is None:
            member = self.members[worker] = Member(worker, threads, now, now)
            self.threads += threads
        member.heard = now
        if computing:
            member.computed = self._last_active = now
        return member

    def mark_dead(self, worker: int, now: float) -> Member | None:
        self.dead.add(worker)
        self._last_death = now
        return self.members.pop(worker, None)

    def freest(self) -> Member | None:
        """The worker with the fewest batches for each thread, if any has room."""
        free = (member for member in self.members.values() if member.has_room)
        return min(free, key=lambda member: len(member.unfinished) / member.threads, default=None)

    def idle_survivor(self) -> Member | None:
        """An idle worker that was heard after the last death.

        Workers can die together for a reason that is no batch's fault, such as a lost host.
        """
        idle = (m for m in self.members.values() if m.has_room and not m.unfinished)
        return next((member for member in idle if member.heard > self._last_death), None)

    def finish(self, member: Member, bundle: int, batch: int, now: float) -> None:
        # A stall must not count as a long batch, or it would hide the next stall.
        if member.trusted:
            self._longest_batch = max(self._longest_batch, now - member.progressed)
        member.unfinished.discard((bundle, batch))
        member.occupied &= bool(member.unfinished)
        member.heard = member.progressed = now

    def late(self, owing: set[int], now: float) -> Iterator[tuple[Member, str]]:
        """Stop trusting workers that are silent, or slow with their work.

        Yield each with a reason.
        """
        for member in self.members.values():
            if not member.trusted:
                continue
            self._last_active = now
            if now - member.heard > self._options.lease_seconds:
                member.trusted = False
                yield member, f"has been silent for {now - member.heard:.0f} s"
            elif member.number in owing and self._is_slow(member, now):
                member.trusted = False
                yield member, f"has finished nothing for {now - member.progressed:.0f} s"

    def is_stalled(self, now: float) -> bool:
        """Whether no worker has been trusted, or has used the CPU, for too long."""
        wait = max(self._options.patience_seconds, 5 * SLOW_FACTOR * self._longest_batch)
        return now - self._last_active > wait

    def _is_slow(self, member: Member, now: float) -> bool:
        # Until a batch is done, its time is unknown, and the first compilation may take long. So
        # until then, any use of the CPU counts as progress.
        since = max(member.progressed, 0 if self._longest_batch else member.computed)
        return now - since > max(self._options.lease_seconds, SLOW_FACTOR * self._longest_batch)
