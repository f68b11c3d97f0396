"""Time and memory of `edit`, `stability` and `describe`, with more documents and more topics."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import Data
from benchmarks.growth import repeated
from benchmarks.jobs import cost, train
from benchmarks.report import Row, Table
from psartm.storage.run_folder import RunFolder

TABLE = Table(
    "curating.md",
    "curation",
    "topics | documents | edit | reduce to a tenth | split | describe | one training | "
    "stability | stability with no batches kept",
    keys=2,
)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    """Few passes suffice, since the memory does not grow with them. `stability` has one seed."""
    word = data.words[0]
    n_documents = data.train.shape[0]
    with data.corpus() as corpus, repeated(corpus, 10) as larger:
        for n_topics in 100, 200:  # This compiles the dense and the sparse step.
            train(corpus.path, {"model.n_topics": n_topics, "train.passes": 2})
        cases = (100, corpus.path, 1, 2), (100, larger, 10, 2), (10_000, corpus.path, 1, 5)
        for n_topics, path, times, passes in cases:
            with TemporaryDirectory(dir=".") as folder:
                own, edited, reduced = (Path(folder, name) for name in ("run", "edited", "reduced"))
                training = cost(
                    "train", path, "-o", own, f"--topics={n_topics}", f"--passes={passes}"
                )
                changes = "--merge=1,2", "--drop=3", "--name=4=Four", f"--drop-word={word}"
                yield TABLE.row(
                    f"{n_topics:,}",
                    f"{times * n_documents:,}",
                    cost("edit", own, "-o", edited, *changes),
                    cost("edit", own, "-o", reduced, f"--reduce={n_topics // 10}"),
                    cost("edit", own, "-o", Path(folder, "split"), "--split=1"),
                    cost("describe", edited),
                    training,
                    _stability_cost(edited),
                    _stability_cost(edited, "--set=cluster.kept_gib=0"),
                )


def _stability_cost(run: Path, *more: str) -> str:
    found = cost("stability", run, "--seeds=1", "--json", *more)
    shutil.rmtree(RunFolder(run).reruns)  # The next command would train nothing.
    return found
