"""Running `psartm train` as a separate process, and reading its log."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from psartm.runtime.launcher import AS_ROOT, Launcher
from psartm.storage.run_folder import RunFolder

TIMEOUT = 3600
PSARTM = sys.executable, "-m", "psartm"
# A child's peak memory includes that of its parent at the fork, so a small process starts it.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:,.0f} MiB")
"""


@dataclass(frozen=True)
class Log:
    """The events in a run's log.jsonl."""

    events: list[dict[str, Any]]

    def of(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["event"] == kind]

    @property
    def seconds(self) -> float:
        """From the start of training until the model is written."""
        began, ended = (self.of(kind)[0]["time"] for kind in ("start", "finished"))
        return (datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds()

    @property
    def pass_seconds(self) -> float:
        """The median time of a pass, without the first, in which ranks start and may compile."""
        return median(event["seconds"] for event in self.of("pass")[1:])


def train(
    corpus: Path,
    settings: dict[str, object],
    ranks: int = 1,
    *,
    module: str = "psartm",
    launcher: Launcher | None = None,
    hosts: Sequence[str] = (),
    prefix: Sequence[str] = (),
) -> Log:
    """Train in a temporary run folder, under mpirun if there are several ranks."""
    with TemporaryDirectory(dir=".") as folder:  # Other hosts cannot see this host's /tmp.
        command = [sys.executable, "-m", module, "train", str(corpus), "-o", folder]
        command += [f"--set={key}={value}" for key, value in settings.items()]
        if ranks > 1:
            command = (launcher or Launcher.find(ulfm=False)).command(ranks, hosts, command)
        run([*prefix, *command])
        return Log(RunFolder(Path(folder)).events())


def run(command: Sequence[object], **environment: str) -> str:
    environment = AS_ROOT | dict(os.environ) | environment
    return subprocess.check_output(
        list(map(str, command)), text=True, timeout=TIMEOUT, env=environment
    )


def cost(*arguments: object) -> str:
    """The CPU time and the peak memory of a command, with its start-up."""
    return run([sys.executable, "-c", _MEASURE, *PSARTM, *arguments]).strip()
