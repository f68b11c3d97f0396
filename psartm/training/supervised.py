"""What `psartm launch` knows of a training: its progress, its time limit, and suspect batches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from psartm.runtime.hosts import Hosts
from psartm.runtime.pulse import Beat
from psartm.runtime.signals import StopRequests
from psartm.storage.run_folder import RunFolder, read_in_flight
from psartm.training.config import Config
from psartm.training.revival import Revival
from psartm.training.supervisor import Work
from psartm.util.atomic import refresh
from psartm.util.errors import RESUMABLE, InputError, PsartmError


class Training(Work):
    """The command `train` or `update`. Each of its jobs resumes from the last checkpoint."""

    can_checkpoint = True

    def __init__(
        self, arguments: Sequence[str], run: RunFolder, config: Config, stop: StopRequests
    ) -> None:
        super().__init__(arguments, run.path)
        self.cluster = config.cluster
        self.time_limit = config.checkpoint.time_limit_seconds
        self._run = run
        self._stop = stop
        self._furthest = 0, 0
        self._n_setbacks = 0  # The jobs that have ended without a last checkpoint.
        # The batches that were under way at each of the last failures. While jobs advance, it is
        # None, and they need not keep track of their batches.
        self._suspects: set[int] | None = None
        self._n_sightings = 0  # The failures from which the suspects come.

    def begin(self) -> list[str]:
        self._furthest = max(self._furthest, self._progress())
        self._revival = Revival(self._run, self.cluster.lease_seconds)
        arguments = list(super().begin())
        if self.time_limit:
            arguments += ["--time-limit", f"{max(self.time_limit - self._stop.elapsed, 0.1):.1f}s"]
        if self._n_setbacks:
            between = self._stop.elapsed / self._n_setbacks
            arguments += ["--set", f"checkpoint.failure_seconds={between:f}"]
        if self._suspects is not None:
            arguments += ["--set", f"cluster.suspects={sorted(self._suspects)}"]
        return arguments

    def wants_restart(self, hosts: Hosts, age: float) -> str | None:
        # A job that has not advanced goes on, so that it can find the batch that kills its workers.
        reason = self._revival.reason(hosts, age)
        return reason if reason and self.has_advanced() else None

    def has_advanced(self) -> bool:
        return self._progress() > self._furthest

    def note_restart(self, cause: str, beat: Beat | None, stalls: int) -> None:
        if beat:
            self._run.claim.evict(beat.host, beat.pid)
            self._n_setbacks += beat.code != RESUMABLE
        if stalls == 0 or self._suspects is None:
            self._suspects = set() if stalls else None
            self._n_sightings = 0
        else:
            under_way = read_in_flight(self._run.in_flight) if self._is_recorded(beat) else set()
            self._suspects = self._suspects & under_way if self._n_sightings else under_way
            self._n_sightings += 1
        if self._run.exists:
            self._run.log("restart", reason=cause)

    def give_up(self, reason: str, beat: Beat | None) -> PsartmError:
        if self._suspects and self._n_sightings > 1:
            reason += (
                f" Batch {', '.join(map(str, sorted(self._suspects)))} was under way each time. "
                "If workers ran out of memory, import the corpus with a smaller --batch-size."
            )
        if self._is_recorded(beat):
            with self._run.claim.held():
                record = self._run.record()
                self._run.end(replace(record, state="failed", reason=reason, by_accident=False))
        return PsartmError(reason)

    def _is_recorded(self, beat: Beat | None) -> bool:
        """Whether the run's record is that of the job with this beat."""
        with suppress(InputError):
            record = self._run.record()
            # The record of a job that has ended names no host.
            return beat is not None and record.pid == beat.pid and record.host in (beat.host, "")
        return False

    def _progress(self) -> tuple[int, int]:
        """The model's version and the number of counted batches, in the newest checkpoint.

        The checkpoint's number would not do, because a job without progress still writes
        checkpoints.
        """
        checkpoints = self._run.checkpoints
        refresh(self._run.path.absolute().parent, self._run.path, checkpoints.path)
        refresh(*checkpoints.path.glob("*"))
        for number in checkpoints.committed():
            with suppress(InputError):
                progress = checkpoints.open(number).progress
                return progress["version"], sum(map(len, progress["counted"].values()))
        return 0, 0
