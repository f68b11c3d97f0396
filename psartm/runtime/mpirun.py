"""A running launcher, and the ranks that it has started on this host."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import psutil

from psartm.runtime.launcher import Launcher

ENDING_SECONDS = 10  # After this time, a launcher that was told to end is killed.


class Mpirun:
    """One run of the launcher. It has its own process group, so Ctrl-C does not reach it."""

    def __init__(
        self,
        launcher: Launcher,
        ranks: int,
        hosts: Sequence[str],
        program: Sequence[str],
        quiet: bool = False,
    ) -> None:
        output = subprocess.DEVNULL if quiet else None
        self._process = subprocess.Popen(
            launcher.command(ranks, hosts, program),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=launcher.environment,
            process_group=0,
        )
        self.pid = self._process.pid
        self._ranks: dict[int, psutil.Process] = {}

    @property
    def code(self) -> int | None:
        """The exit code, or None while the launcher runs."""
        return self._process.poll()

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(seconds, 0))
        return self.code

    def find_ranks(self) -> None:
        self._ranks |= {rank.pid: rank for rank in self._descendants() if _is_rank(rank)}

    def ended_ranks(self, among: int | None = None) -> list[int]:
        """The pids of the found ranks that have ended. With `among`, only that pid is checked."""
        pids = self._ranks if among is None else self._ranks.keys() & {among}
        return [pid for pid in pids if not _is_rank(self._ranks[pid])]

    def ask_to_stop(self) -> None:
        # Open MPI forwards SIGUSR1, but follows the other signals at once with SIGKILL.
        self._process.send_signal(signal.SIGUSR1)

    def end(self) -> int:
        """End the launcher and the ranks on this host that it leaves. Return its exit code."""
        family = list(self._ranks.values())
        if self.code is None:
            family += self._descendants()
            self._process.terminate()
            if self.wait(ENDING_SECONDS) is None:
                self._process.kill()
        for process in family:
            with suppress(psutil.NoSuchProcess):  # psutil notices if the pid has been used again.
                process.kill()
        return self._process.wait()

    def kill_ranks(self) -> None:
        """Kill the found ranks, which is quicker than leaving that to the launcher."""
        for rank in self._ranks.values():
            with suppress(psutil.NoSuchProcess):
                rank.kill()

    def _descendants(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            return list(psutil.Process(self.pid).children(recursive=True))
        return []


class Guard:
    """A shell that stops a job and removes a file, if this process is killed.

    The shell notices that because its input is then closed.
    """

    _SCRIPT = 'signal=TERM; while read line; do signal=USR1; done; kill -$signal "$0"; rm -f "$1"'

    def __init__(self, job: Mpirun, file: Path) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", self._SCRIPT, str(job.pid), file],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def allow_checkpoint(self) -> None:
        """From now on the guard asks the job to stop. Until now it would have terminated it."""
        with suppress(OSError):
            os.write(cast(IO[bytes], self._shell.stdin).fileno(), b"\n")

    def close(self) -> None:
        self._shell.kill()
        self._shell.communicate()


def _is_rank(process: psutil.Process) -> bool:
    """Whether the process is a rank of psartm, and is alive."""
    with suppress(psutil.Error):
        return bool(process.cmdline()[1:3] == ["-m", "psartm"])
    return False
