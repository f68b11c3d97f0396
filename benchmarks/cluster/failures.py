"""The speed of a training in which a random rank is killed again and again, and its bits.

The same training runs twice under `psartm launch`, first undisturbed. Both times are those of the
whole command. A short trial before them compiles the kernels, and finds the number of passes.
"""

import argparse
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.common import report
from benchmarks.common.jobs import Log
from psartm.storage.run_folder import RunFolder

TRIAL_PASSES = 12
SLOWEST = 4  # A training that takes this many times the planned time is ended.
TABLE = report.Table(
    "failures",
    "ranks | a kill every | kills (of rank 0) | from a kill to the next start | undisturbed | "
    "disturbed | speed kept | same bits",
    keys=2,
)


def ranks_of(job: subprocess.Popen[bytes]) -> dict[int, psutil.Process]:
    """The living ranks that a `psartm launch` has started on this host."""
    ranks = {}
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(job.pid).children(recursive=True):
            with suppress(psutil.Error):
                environment = process.environ()
                if rank := environment.get("OMPI_COMM_WORLD_RANK") or environment.get("PMI_RANK"):
                    ranks[int(rank)] = process
    return ranks


class Training:
    """One run of `psartm launch`. Every `interval` seconds, it loses the next of the `victims`."""

    def __init__(self, folder: Path, passes: int, arguments: argparse.Namespace) -> None:
        self.run = RunFolder(folder)
        self._limit = SLOWEST * arguments.minutes * 60 + 300
        self._command = [sys.executable, "-m", "psartm", "launch", f"--ranks={arguments.ranks}"]
        self._command += ["--", "train", arguments.corpus, "-o", str(folder), f"--passes={passes}"]
        self._command += [f"--topics={arguments.topics}"]
        self.kills: list[tuple[int, float]] = []  # Each is a rank and a time.

    def seconds(self, victims: Iterator[int] | None = None, interval: float = 0) -> float:
        began = time.time()
        with subprocess.Popen(self._command, stdout=subprocess.DEVNULL) as job:
            try:
                while victims and time.time() - began < self._limit:
                    due = began + interval * (len(self.kills) + 1)
                    if _ends_within(job, due - time.time()):
                        break
                    self._kill(job, victims)
                if job.wait(began + self._limit - time.time()):
                    raise SystemExit(f"psartm launch ended with the code {job.returncode}.")
            finally:
                job.terminate()
        return time.time() - began

    def restart_seconds(self) -> Iterator[float]:
        """For each kill that a new job followed, the time until that job was training."""
        events = Log(self.run.events()).of("start")
        starts = [datetime.fromisoformat(event["time"]).timestamp() for event in events]
        times = [when for _, when in self.kills]
        for kill, following in zip(times, [*times[1:], float("inf")], strict=False):
            if later := [start for start in starts if kill < start < following]:
                yield later[0] - kill

    def _kill(self, job: subprocess.Popen[bytes], victims: Iterator[int]) -> None:
        """Kill one rank. If the victim is not running, the next one is taken."""
        while not _ends_within(job, 0.01):
            if victim := ranks_of(job).get(rank := next(victims)):
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
                    self.kills.append((rank, time.time()))
                    return


def _ends_within(job: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        job.wait(max(seconds, 0))
    return job.poll() is not None


def _victims(ranks: int, seed: int) -> Iterator[int]:
    """The ranks in one random order after another, so that each is hit equally often."""
    draw = random.Random(seed)
    while True:
        yield from draw.sample(range(ranks), ranks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a corpus file")
    parser.add_argument("--minutes", type=float, default=15, help="the undisturbed length")
    parser.add_argument("--interval", type=float, default=60, help="the seconds between kills")
    parser.add_argument("--ranks", type=int, default=3)
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="it chooses the victims")
    report.add_arguments(parser)
    arguments = parser.parse_args()

    with TemporaryDirectory(dir=".") as folder:
        trial = Training(Path(folder, "trial"), TRIAL_PASSES, arguments)
        trial.seconds()
        passes = max(1, round(arguments.minutes * 60 / Log(trial.run.events()).pass_seconds))
        calm, disturbed = (Training(Path(folder, n), passes, arguments) for n in ("calm", "hit"))
        print(f"{passes} passes, undisturbed:", end=" ", flush=True)
        calm_seconds = calm.seconds()
        print(f"{calm_seconds:.0f} s", flush=True)
        seconds = disturbed.seconds(_victims(arguments.ranks, arguments.seed), arguments.interval)
        is_same = calm.run.model.read_bytes() == disturbed.run.model.read_bytes()
        restarts = list(disturbed.restart_seconds())
        paces = (Log(training.run.events()).pass_seconds for training in (calm, disturbed))
        # If these differ, the machine's own speed has changed between the runs.
        print("The median pass took {:.2f} s undisturbed, and {:.2f} s disturbed.".format(*paces))

    row = TABLE.row(
        arguments.ranks,
        f"{arguments.interval:g} s",
        f"{len(disturbed.kills)} ({sum(rank == 0 for rank, _ in disturbed.kills)})",
        f"{median(restarts):.1f} s" if restarts else "no restart",
        f"{calm_seconds:.0f} s",
        f"{seconds:.0f} s",
        f"**{calm_seconds / seconds:.0%}**",
        "yes" if is_same else "**no**",
    )
    report.update(arguments.out, arguments.name, [row])
    if not is_same:
        raise SystemExit("The models differ.")
