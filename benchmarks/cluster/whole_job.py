"""The steps of a whole job, from raw text to answers, and what each of them uses."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from psartm.runtime.launcher import AS_ROOT, Launcher

TIMEOUT = 4 * 3600
# A child's peak memory includes that of its parent at the fork, so a small process starts each
# rank. Only rank 0 prints results. The files that are open for the launcher must stay so.
_MEASURE = """
import json, os, resource, subprocess, sys, tempfile
code = subprocess.call(sys.argv[2:], close_fds=False)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
with os.fdopen(tempfile.mkstemp(dir=sys.argv[1])[0], "w") as file:
    json.dump([used.ru_utime + used.ru_stime, used.ru_maxrss * 1024], file)
sys.exit(code)
"""


class Step(NamedTuple):
    """One command, to be run in the job's folder."""

    name: str
    arguments: list[str]
    outputs: tuple[str, ...] = ()  # Patterns of its files. Without any, what it prints counts.
    is_needed_later: bool = False  # Otherwise its files are removed, since they may be huge.


@dataclass(frozen=True, kw_only=True)
class WholeJob:
    """What a user asks of a corpus."""

    inputs: list[str]
    import_flags: list[str]
    train_flags: list[str]
    query: str
    by: str
    later_by: str
    top: int | None  # With it, the tables of theta are long ones.

    def steps(self) -> list[Step]:
        top = ["--top", str(self.top)] if self.top else []
        importing = ["import", *self.inputs, "-o", "corpus.h5", *self.import_flags]
        training = ["train", "corpus.h5", "-o", "run", *self.train_flags]
        export = ["export", "run", "-o", "tables", "--to", "parquet", *top]
        transform = ["transform", "run", "corpus.h5", "-o", "theta.csv", *top]
        return [
            Step("start-up", ["effects", "--help"]),
            Step("import", importing, ("corpus.h5",), is_needed_later=True),
            Step("train", training, ("run/model.h5",), is_needed_later=True),
            Step("export", export, ("tables/*",)),
            Step("search", ["search", "run", self.query, "--json"]),
            Step("effects", ["effects", "run", "--by", self.by, "--json"]),
            Step("later-effects", ["effects", "run", "--by", self.later_by, "--json"]),
            Step("report", ["report", "run", "-o", "report.html"], ("report.html",)),
            Step("transform", transform, ("theta.csv",)),
            Step("evaluate", ["evaluate", "run", "corpus.h5", "--json"]),
        ]


class Used(NamedTuple):
    """What a step has used, with its start-up, and what it has made."""

    wall_seconds: float
    cpu_seconds: list[float]  # Those of each rank, with its children.
    peak_bytes: int  # Those of the largest process.
    output_bytes: int
    digest: str

    @property
    def cpu(self) -> float:
        return sum(self.cpu_seconds)

    @property
    def imbalance(self) -> float:
        return max(self.cpu_seconds) / median(self.cpu_seconds)


class Setup(NamedTuple):
    """A psartm command, and where it runs."""

    program: Sequence[str]
    ranks: int = 1
    hosts: Sequence[str] = ()
    threads: int | None = None

    def run(self, step: Step, folder: Path) -> Used:
        with TemporaryDirectory(dir=folder.parent) as notes:
            command = [sys.executable, "-S", "-c", _MEASURE, notes, *self.program, *step.arguments]
            if self.threads:
                command += ["--threads", str(self.threads)]
            if self.ranks > 1:
                command = Launcher.find(ulfm=False).command(self.ranks, self.hosts, command)
            began = time.perf_counter()
            printed = subprocess.check_output(
                command, cwd=folder, env=_environment(), stdin=subprocess.DEVNULL, timeout=TIMEOUT
            )
            wall_seconds = time.perf_counter() - began
            ranks = [json.loads(path.read_text()) for path in Path(notes).iterdir()]
        paths = [path for pattern in step.outputs for path in sorted(folder.glob(pattern))]
        used = Used(
            wall_seconds=wall_seconds,
            cpu_seconds=sorted(seconds for seconds, _ in ranks),
            peak_bytes=max(peak for _, peak in ranks),
            output_bytes=sum(path.stat().st_size for path in paths),
            digest=_digest_of(paths) if step.outputs else hashlib.sha256(printed).hexdigest(),
        )
        if not step.is_needed_later:
            for path in paths:
                path.unlink()
        return used


def _environment() -> dict[str, str]:
    """The steps run in another folder, and must still find this checkout."""
    return AS_ROOT | dict(os.environ) | {"PYTHONPATH": str(Path(__file__).parents[2])}


def _digest_of(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
