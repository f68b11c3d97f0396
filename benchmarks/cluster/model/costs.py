"""All that the simulation of a whole job knows of a real one, and the file that keeps it."""

import json
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

from benchmarks.cluster.model.rates import Rates, Shape, measure_rates
from benchmarks.cluster.model.tracing import Trace
from benchmarks.cluster.whole_job import Setup, Step, WholeJob
from benchmarks.common.jobs import run
from psartm.runtime.launcher import Launcher
from psartm.storage.corpus_file import Corpus

TOP = 10
# The export of launch/slurm.sbatch. A dense table of a huge job would fill any disk.
EXPORT = Step("export", ["export", "run", "-o", "tables", "--top", str(TOP)], ("tables/*",))
COMMANDS = "import", "train", "export", "search", "effects", "report"


class Traced(NamedTuple):
    """The commands of a job on one corpus."""

    shape: Shape
    traces: dict[str, Trace]

    def stored(self) -> dict[str, Any]:
        traces = {name: asdict(trace) for name, trace in self.traces.items()}
        return {"shape": self.shape._asdict(), "traces": traces}

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        traces = {name: Trace.of(trace) for name, trace in stored["traces"].items()}
        return cls(Shape(**stored["shape"]), traces)


class Costs(NamedTuple):
    whole: Traced
    small: Traced  # About a tenth of the documents.
    rates: Rates
    corpus_bytes: int
    launching: float  # The seconds on the clock of `psartm launch` and mpirun, without the ranks.

    def save(self, path: Path) -> None:
        stored = self._asdict() | {
            "whole": self.whole.stored(),
            "small": self.small.stored(),
            "rates": self.rates._asdict(),
        }
        path.write_text(json.dumps(stored))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        stored["whole"] = Traced.of(stored["whole"])
        stored["small"] = Traced.of(stored["small"])
        stored["rates"] = Rates(**stored["rates"])
        return cls(**stored)


def measure_costs(job: WholeJob, small: Path, topics: int, out: Path) -> Costs:
    """Run the job in one thread and with a default training, on `small` and on its own inputs."""
    with TemporaryDirectory(dir=out) as name:
        folder = Path(name)
        little = replace(job, inputs=[str(small.absolute())])
        traces = {command: _traced(little, command, folder) for command in COMMANDS}
        with Corpus(folder / "corpus.h5") as corpus:
            of_small = Traced(Shape.of(corpus, topics), traces)
    with TemporaryDirectory(dir=out) as name:
        folder = Path(name)
        traces = {"import": _traced(job, "import", folder)}
        with Corpus(folder / "corpus.h5") as corpus:
            shape = Shape.of(corpus, topics)
            rates = measure_rates(corpus, topics, folder / "run")
        (folder / "run/model.h5").unlink()  # Then `train` does all again but the passes.
        traces |= {command: _traced(job, command, folder) for command in COMMANDS[1:]}
        corpus_bytes = (folder / "corpus.h5").stat().st_size
    return Costs(Traced(shape, traces), of_small, rates, corpus_bytes, _launching())


def _traced(job: WholeJob, command: str, folder: Path) -> Trace:
    step = {step.name: step for step in [*job.steps(), EXPORT]}[command]
    path = folder / "trace.json"
    module = "benchmarks.cluster.model.tracing"
    program = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-m", module, str(path)]
    Setup(program, threads=1).run(step, folder)
    return Trace.of(json.loads(path.read_text()))


def _launching() -> float:
    mpi = Launcher.find().command(2, [], [sys.executable, "-c", "from mpi4py import MPI"])
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        run([sys.executable, "-m", "psartm", "launch", "--help"])
        run(mpi)
        seconds.append(time.perf_counter() - began)
    return min(seconds)
