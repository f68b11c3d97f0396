"""BigARTM, which runs in the environment from `make peers` and gets commands through a pipe."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

HERE = Path(__file__).parent
PYTHON = HERE.parents[1] / ".venv-bigartm" / "bin" / "python"


class Bigartm:
    """A Contender that passes each call to the process of bigartm_child.py."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self._process = process
        self._folder = folder

    def train(self, steps: int) -> float:
        return self._ask(steps)

    def phi(self) -> np.ndarray:
        self._ask("phi")
        return np.load(self._folder / "phi.npy")

    def _ask(self, order: object) -> float:
        print(order, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())


@contextmanager
def bigartm(
    counts: sparse.csr_array, topics: int, threads: int, **options: object
) -> Iterator[Bigartm]:
    if not PYTHON.exists():
        raise SystemExit("BigARTM is not installed. Run `make peers`.")
    with TemporaryDirectory() as folder:  # BigARTM writes logs into its working folder.
        sparse.save_npz(Path(folder, "counts.npz"), sparse.csr_matrix(counts.T))
        settings = json.dumps({"topics": topics, "threads": threads, **options})
        command = [PYTHON, "-I", "-Wignore", HERE / "bigartm_child.py", settings]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as process:
            process.stdout.readline()  # Wait until the child has loaded the counts.
            yield Bigartm(process, Path(folder))
