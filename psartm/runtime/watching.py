"""Running one job under the launcher, and watching it until it is over or is beyond hope."""

import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from psartm.runtime import pulse
from psartm.runtime.launcher import Launcher
from psartm.runtime.mpirun import Guard, Mpirun
from psartm.runtime.pulse import Beat, new_pulse_file, read_beat
from psartm.runtime.signals import StopRequests
from psartm.util.scratch import remove

POLL_SECONDS = 0.05
START_SECONDS = 3600  # A thousand ranks may have to load Python from one file server.
LINGER_SECONDS = 10  # How long the launcher may keep running after rank 0 has finished.
FAILED_START_SECONDS = 3  # How long it may keep running after a rank has ended in the start.


@dataclass(frozen=True, kw_only=True)
class Ending:
    """How a job has ended."""

    launcher_code: int
    beat: Beat | None  # Rank 0's last sign of life.
    fault: str | None  # Why the job was ended from here.
    start_seconds: float | None  # The time until the first beat.


@dataclass(frozen=True, kw_only=True)
class Watch:
    """Runs jobs, and ends each as soon as it cannot go on."""

    launcher: Launcher
    stop: StopRequests
    silence_seconds: float  # If rank 0 is silent for this long, it counts as lost.
    can_checkpoint: bool  # If not, a request to stop ends the job at once.

    def run(
        self,
        arguments: Sequence[str],
        ranks: int,
        hosts: Sequence[str],
        folder: Path,
        wants_stop: Callable[[float], bool],
    ) -> Ending:
        """Run psartm with these arguments. All hosts must share `folder`.

        `wants_stop` is called often with the job's age, and may have it stop at a checkpoint.
        """
        with ExitStack() as stack:
            began = time.monotonic()
            file = new_pulse_file(folder)
            stack.callback(remove, file)
            program = ["env", f"{pulse.VARIABLE}={file}", sys.executable, "-m", "psartm"]
            job = Mpirun(self.launcher, ranks, hosts, [*program, *arguments])
            stack.callback(job.end)
            guard = stack.enter_context(closing(Guard(job, file)))
            fault = start_seconds = None
            if beat := self._await_start(job, file):
                start_seconds = time.monotonic() - began
                if self.can_checkpoint:
                    guard.allow_checkpoint()
                beat, fault = self._await_end(
                    job, file, beat, lambda: wants_stop(time.monotonic() - began)
                )
                if fault or beat.accident:
                    job.kill_ranks()
                elif beat.code is not None:
                    job.wait(LINGER_SECONDS)
            # What rank 0 writes while the job is being ended says nothing about the cause.
            return Ending(
                launcher_code=job.end(), beat=beat, fault=fault, start_seconds=start_seconds
            )

    def _await_start(self, job: Mpirun, file: Path) -> Beat | None:
        """The first beat. Until then nothing can be lost, and the ranks may not be listening."""
        for _ in range(round(START_SECONDS / POLL_SECONDS)):
            beat = read_beat(file)
            job.find_ranks()
            if beat or job.code is not None or self.stop.signal:
                return beat or read_beat(file)
            if job.ended_ranks():  # Under ULFM, the other ranks would wait for it in MPI's start.
                job.wait(FAILED_START_SECONDS)
                return read_beat(file)
            time.sleep(POLL_SECONDS)
        return None

    def _await_end(
        self, job: Mpirun, file: Path, beat: Beat, wants_stop: Callable[[], bool]
    ) -> tuple[Beat, str | None]:
        """Return the last beat, and a fault if the job must be ended from here."""
        is_local = beat.host == socket.gethostname()
        has_asked = False
        # The silence is counted in polls, so a job that was suspended with this process is spared.
        silence = 0.0
        while True:
            # These are noted before the file is read, because rank 0 writes it just before it ends.
            has_ended = job.code is not None
            has_died = is_local and job.ended_ranks(beat.pid)
            last = beat
            beat = read_beat(file) or beat
            silence = silence + POLL_SECONDS if beat == last else 0
            if beat.code is not None or has_ended:
                return beat, None
            if has_died:
                return beat, "the job was killed"
            if silence > self.silence_seconds:
                return beat, f"rank 0 on {beat.host} has been silent for {silence:.0f} s"
            if not has_asked and (has_asked := bool(self.stop.signal) or wants_stop()):
                if not self.can_checkpoint:
                    return beat, None
                job.ask_to_stop()
            time.sleep(POLL_SECONDS)


def pause(seconds: float) -> None:
    time.sleep(seconds)
