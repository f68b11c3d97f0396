"""Deciding when a job that has lost workers should be restarted to get them back.

MPI cannot add a rank to a running job, so the price is a checkpoint and a new start.
"""

from typing import Any

from psartm.runtime.hosts import Hosts
from psartm.storage.run_folder import RunFolder
from psartm.util.atomic import refresh
from psartm.util.messages import some

LOOK_SECONDS = 0.25


class Revival:
    """Watches one job. Its clock starts when the job does."""

    def __init__(self, run: RunFolder, lease_seconds: float) -> None:
        self._run = run
        self._lease_seconds = lease_seconds
        self._leftover = run.live()  # A killed job leaves its last report behind.
        self._start_seconds: float | None = None
        self._writing_seconds: float | None = None
        self._late_since: dict[int, float] = {}  # The key is the worker's rank.
        self._next_look = 0.0

    def reason(self, hosts: Hosts, age: float) -> str | None:
        """What a restart would bring back, if that pays. The job has run for `age` seconds."""
        if age < self._next_look:
            return None
        self._next_look = age + LOOK_SECONDS
        refresh(self._run.path)
        live = self._run.live()
        if live in (None, self._leftover):
            return None
        assert live
        self._start_seconds = self._start_seconds or age
        n_lost = self._count_lost(live["workers"], age)
        returned = hosts.returned()
        if not (n_lost or returned) or live["seconds_left"] is None:
            return None
        speed = 1 - n_lost / len(live["workers"])  # It is a share of the speed after a restart.
        if returned:
            speed *= len(hosts.present) / (len(hosts.present) + len(returned))
        # What has failed this soon after the start may fail as soon again.
        saved = (1 - speed) * min(live["seconds_left"], age)
        if saved <= self._cost(self._start_seconds):
            return None
        if returned:
            return f"{', '.join(sorted(returned))} can take part again"
        return f"it pays to bring back {some(n_lost, 'lost worker')}"

    def _count_lost(self, workers: list[dict[str, Any]], age: float) -> int:
        """A worker that stays late is as good as dead. Some MPIs never report a lost host."""
        late = (worker["rank"] for worker in workers if worker["state"] == "late")
        self._late_since = {rank: self._late_since.get(rank, age) for rank in late}
        n_gone = sum(age - since > self._lease_seconds for since in self._late_since.values())
        return n_gone + sum(worker["state"] == "lost" for worker in workers)

    def _cost(self, start_seconds: float) -> float:
        """The seconds for a start, and for writing and reading a checkpoint."""
        if self._writing_seconds is None:
            times = [e["seconds"] for e in self._run.events() if e["event"] == "checkpoint"]
            self._writing_seconds = times[-1] if times else 0
        return start_seconds + 2 * self._writing_seconds
