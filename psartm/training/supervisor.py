"""Restarting a failed job until its run folder says that the training is over.

The exit code of mpirun is not reliable. Under ULFM, or after the loss of a host, it can be 0.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from psartm.runtime.launcher import Launcher, pause, run_job
from psartm.runtime.signals import StopRequests
from psartm.storage.run_folder import RunFolder, RunRecord, read_in_flight
from psartm.training.config import Config
from psartm.util.atomic import check_writable
from psartm.util.errors import RESUMABLE, InputError, PsartmError
from psartm.util.messages import warn

PAUSE_SECONDS = 1.0


@dataclass(frozen=True, kw_only=True)
class Supervisor:
    """Runs `psartm train` under mpirun for `psartm launch`, and restarts it after accidents."""

    launcher: Launcher
    ranks: int
    hosts: Sequence[str]
    tries: int  # The supervisor gives up after this many tries in a row without progress.
    train_arguments: Sequence[str]
    config: Config
    run: RunFolder
    stop: StopRequests

    def supervise(self) -> int:
        """Run the job until it is over, and return the exit code of the whole training."""
        hosts, stalls = self.hosts, 0
        suspects: set[int] = set()  # The batches that were under way at each of the last failures.
        self._check_disk()
        while True:
            progress = self._progress()
            code, record = self._attempt(hosts, suspects if stalls > 1 else set())
            if (verdict := self._verdict(code, record)) is not None:
                return verdict

            cause = f"mpirun ended with code {code}{'' if record else ' before training'}"
            cause = (record and record.reason.rstrip(".")) or cause
            stalls = stalls + 1 if self._progress() == progress else 0
            under_way = read_in_flight(self.run.in_flight) if record else set()
            suspects = suspects & under_way if stalls > 1 else under_way
            if stalls >= self.tries:
                raise self._give_up(cause, suspects, record)
            warn(f"Restarting. The cause: {cause}.")
            self.run.log("restart", reason=cause)
            pause(PAUSE_SECONDS * stalls)
            hosts = self._hosts_left()

    def _attempt(self, hosts: Sequence[str], suspects: set[int]) -> tuple[int, RunRecord | None]:
        """Run mpirun once. Return its exit code, and the record if this attempt wrote one."""
        earlier = self._status()

        def own_record() -> RunRecord | None:
            record = self._status()
            return None if record and earlier and record.started == earlier.started else record

        def is_running() -> bool | None:
            return record.state == "running" if (record := own_record()) else None

        program = [sys.executable, "-m", "psartm", *self.train_arguments]
        if limit := self.config.checkpoint.time_limit_seconds:
            program += ["--time-limit", f"{max(limit - self.stop.elapsed, 0.1):.1f}s"]
        if suspects:
            program += ["--set", f"cluster.suspects={sorted(suspects)}"]
        ranks = self.ranks
        if len(hosts) < len(self.hosts):
            fewest = min(ranks, self.config.cluster.servers + 1)
            ranks = max(fewest, ranks - (len(self.hosts) - len(hosts)) * (ranks // len(self.hosts)))
        command = self.launcher.command(ranks, hosts, program)
        return run_job(command, self.stop, is_running), own_record()

    def _verdict(self, code: int, record: RunRecord | None) -> int | None:
        """The exit code, or None if the job is to be started again."""
        if record and record.state == "finished":
            return 0
        if code == InputError.exit_code and (not record or record.state == "failed"):
            return code
        if record and record.state == "failed":
            return PsartmError.exit_code
        self._check_disk()  # On a full disk the job could not even record its failure.
        asked = record and record.state == "interrupted" and not record.by_accident
        if asked or any(self.stop.reasons(self.config.checkpoint.time_limit_seconds)):
            return RESUMABLE
        return None

    def _give_up(self, cause: str, suspects: set[int], record: RunRecord | None) -> PsartmError:
        reason = f"Giving up: {self.tries} tries in a row got no further. The last: {cause}."
        if suspects and self.tries > 1:
            reason += (
                f" Batch {', '.join(map(str, sorted(suspects)))} was under way each time. "
                "If workers ran out of memory, import the corpus with a smaller --batch-size."
            )
        if record:
            with self.run.claim.held():
                self.run.end(replace(record, state="failed", reason=reason, by_accident=False))
        return PsartmError(reason)

    def _check_disk(self) -> None:
        """A restart is of no use while nothing can be written."""
        path = self.run.path.absolute()
        check_writable(next(folder for folder in (path, *path.parents) if folder.is_dir()))

    def _hosts_left(self) -> Sequence[str]:
        """The hosts that answer. All are asked each time, so a host that returns is used again."""
        if not self.hosts:
            return self.hosts
        answering = self.launcher.reachable(self.hosts)
        if answering and (lost := [host for host in self.hosts if host not in answering]):
            warn(f"Going on without {', '.join(lost)}, where no process can be started.")
        return answering or self.hosts

    def _status(self) -> RunRecord | None:
        with suppress(InputError):
            return self.run.status()
        return None

    def _progress(self) -> object:
        """The model's version and the number of counted batches, in the newest checkpoint.

        The checkpoint's number would not do, because a job without progress still writes
        checkpoints.
        """
        for number in self.run.checkpoints.committed():
            with suppress(InputError):
                progress = self.run.checkpoints.open(number).progress
                return progress["version"], sum(map(len, progress["counted"].values()))
        return 0, 0
