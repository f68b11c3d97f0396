"""Time and memory of `edit`, `stability` and `describe`, with more documents and more topics."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import Data
from benchmarks.growth import repeated
from benchmarks.jobs import run, train
from benchmarks.report import Row, Table

PSARTM = sys.executable, "-m", "psartm"
# A child's peak memory includes that of its parent at the fork, so a small process starts it.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:,.0f} MiB")
"""
TABLE = Table(
    "curating.md",
    "curation",
    "topics | documents | edit | reduce to a tenth | describe | stability | one training",
    keys=2,
)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    """Few passes suffice, since the memory does not grow with them. `stability` has one seed."""
    word, n_documents = data.words[0], data.train.shape[0]
    with data.corpus() as corpus, repeated(corpus, 10) as larger:
        for n_topics in 100, 200:  # This compiles the dense and the sparse step.
            train(corpus.path, {"model.n_topics": n_topics, "train.passes": 2})
        cases = (100, corpus.path, 1, 2), (100, larger, 10, 2), (10_000, corpus.path, 1, 5)
        for n_topics, path, times, passes in cases:
            with TemporaryDirectory(dir=".") as folder:
                own, edited, reduced = (Path(folder, name) for name in ("run", "edited", "reduced"))
                training = _cost(
                    "train", path, "-o", own, f"--topics={n_topics}", f"--passes={passes}"
                )
                changes = "--merge=1,2", "--drop=3", "--name=4=Four", f"--drop-word={word}"
                yield TABLE.row(
                    f"{n_topics:,}",
                    f"{times * n_documents:,}",
                    _cost("edit", own, "-o", edited, *changes),
                    _cost("edit", own, "-o", reduced, f"--reduce={n_topics // 10}"),
                    _cost("describe", edited),
                    _cost("stability", edited, "--seeds=1", "--json"),
                    training,
                )


def _cost(*arguments: object) -> str:
    """The CPU time and the peak memory of a command, with its start-up."""
    return run([sys.executable, "-c", _MEASURE, *PSARTM, *arguments]).strip()
