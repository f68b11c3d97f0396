"""Running a command under the launcher for `psartm launch`, and restarting it after accidents."""

import signal
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from psartm.protocol.options import ClusterOptions
from psartm.runtime.hosts import Hosts
from psartm.runtime.launcher import Launcher
from psartm.runtime.pulse import Beat
from psartm.runtime.signals import StopRequests
from psartm.runtime.watching import Ending, Watch, pause
from psartm.util.atomic import check_writable
from psartm.util.errors import RESUMABLE, InputError, PsartmError
from psartm.util.messages import warn

PAUSE_SECONDS = 1.0  # The pause before a restart grows by this with each further fruitless try.
LEAST_SILENCE_SECONDS = 10  # A healthy rank 0 can be silent for a few seconds.
# Hosts have this long to answer before a restart, or else twice the time that a job took to start.
LEAST_ANSWER_SECONDS = 5
FIRST_ANSWER_SECONDS = 30


class Work:
    """A command that keeps nothing of a failed job, and so starts again from its beginning."""

    can_checkpoint = False
    cluster = ClusterOptions()
    time_limit: float | None = None

    def __init__(self, arguments: Sequence[str], output: Path) -> None:
        self._arguments = list(arguments)
        self._output = output.absolute()

    @property
    def folder(self) -> Path:
        """An existing folder on the file system of the output."""
        return next(path for path in (self._output, *self._output.parents) if path.is_dir())

    def begin(self) -> list[str]:
        """Get ready for a job, and return its arguments."""
        return self._arguments

    def wants_restart(self, hosts: Hosts, age: float) -> str | None:
        """A reason to stop the running job at a checkpoint, and to start another."""
        return None

    def has_advanced(self) -> bool:
        """Whether the job has saved work that no earlier job had."""
        return False

    def note_restart(self, cause: str, beat: Beat | None, stalls: int) -> None:
        """The job is over. `stalls` is the number of jobs in a row that have not advanced."""

    def give_up(self, reason: str, beat: Beat | None) -> PsartmError:
        return PsartmError(reason)


class Supervisor:
    """Runs one job after another, until the work is done, has failed, or is asked to stop."""

    def __init__(
        self,
        work: Work,
        launcher: Launcher,
        *,
        ranks: int,
        hosts: Sequence[str],
        tries: int,
        stop: StopRequests,
    ) -> None:
        """The supervisor gives up after `tries` jobs in a row without progress."""
        self._work = work
        self._ranks = ranks
        self._tries = tries
        self._stop = stop
        self._hosts = Hosts(launcher, hosts)
        self._watch = Watch(
            launcher=launcher,
            stop=stop,
            silence_seconds=max(2 * work.cluster.lease_seconds, LEAST_SILENCE_SECONDS),
            can_checkpoint=work.can_checkpoint,
        )
        self._answer_seconds: float = FIRST_ANSWER_SECONDS
        self._wish: str | None = None  # Why the supervisor has asked the job to stop.

    def supervise(self) -> int:
        """Return the exit code of the whole work."""
        work = self._work
        stalls = 0
        with closing(self._hosts):
            while True:
                check_writable(work.folder)  # On a full disk, no job can even record its failure.
                ending = self._attempt()
                code = self._verdict(ending)
                if code is not None:
                    return code
                cause = self._cause(ending)
                had_hosts = len(self._hosts.present)
                self._hosts.call_roll(self._answer_seconds)
                # A try that met a lost host says nothing about the next one.
                is_excused = len(self._hosts.present) < had_hosts and not ending.beat
                if work.has_advanced():
                    stalls = 0
                elif not is_excused:
                    stalls += 1
                work.note_restart(cause, ending.beat, stalls)
                if stalls >= self._tries:
                    reason = (
                        f"Giving up: {stalls} tries in a row got no further. The last: {cause}."
                    )
                    check_writable(work.folder)
                    raise work.give_up(reason, ending.beat)
                warn(f"Restarting. The cause: {cause}.")
                if absent := [host for host in self._hosts.all if host not in self._hosts.present]:
                    warn(f"Going on without {', '.join(absent)}, where no process can be started.")
                pause(PAUSE_SECONDS * max(stalls - 1, 0))

    def _attempt(self) -> Ending:
        work = self._work
        hosts = self._hosts
        ranks = self._ranks
        if n_absent := len(hosts.all) - len(hosts.present):
            fewest = min(ranks, (work.cluster.servers or 1) + 1)
            ranks = max(fewest, ranks - n_absent * (ranks // len(hosts.all)))

        def wants_stop(age: float) -> bool:
            self._wish = work.wants_restart(hosts, age)
            return self._wish is not None

        self._wish = None
        ending = self._watch.run(work.begin(), ranks, hosts.present, work.folder, wants_stop)
        if ending.start_seconds:
            self._answer_seconds = max(2 * ending.start_seconds, LEAST_ANSWER_SECONDS)
        return ending

    def _verdict(self, ending: Ending) -> int | None:
        """The exit code, or None if the job is to be started again."""
        beat = ending.beat
        launcher_code = ending.launcher_code
        if beat is None and launcher_code == InputError.exit_code:  # The ranks could not join.
            return launcher_code
        code = beat.code if beat and not beat.accident else None
        if code in (0, PsartmError.exit_code, InputError.exit_code):
            return code
        if any(self._stop.reasons(self._work.time_limit)):
            can_resume = self._work.can_checkpoint
            return RESUMABLE if can_resume else 128 + signal.Signals[str(self._stop.signal)]
        # When a rank dies, the launcher sends SIGTERM to the others. That is no user's request.
        is_terminated = code == 128 + signal.SIGTERM or (
            beat and beat.signal == "SIGTERM" and launcher_code != RESUMABLE
        )
        return None if is_terminated or self._wish else code

    def _cause(self, ending: Ending) -> str:
        if ending.beat is None:
            return f"mpirun ended with code {ending.launcher_code} before the job began"
        cause = ending.beat.accident or ending.fault or self._wish or "the job was killed"
        return cause.rstrip(".")
