"""The speed and file size of one sparse model with 1,000 topics, stored packed and dense."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table, speed_up
from psartm.storage.model_file import save_model

COLUMNS = "zeros asked for | actual zeros | sparse | dense | speed-up"
PASSES = Table("performance.md", "sparse pass", COLUMNS, keys=1)
FILES = Table("performance.md", "sparse file", "zeros asked for | sparse | dense | ratio", keys=1)


def sparsing(weight: float) -> dict[str, object]:
    return {"model.beta": 0, "regularizer": [{"name": "sparse_phi", "weight": weight}]}


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus:
        formed = Psartm(corpus, 1000, 2, {"train.warmup_passes": 2, "train.e_step": "collapsed"})
        formed.train(3)
        model = formed.model()
        counts = model.phi.array() * model.topics.shares * data.train.sum()
        for share in 0.95, 0.99:
            name = f"{share:.0%}"
            weight = float(np.quantile(counts, share))
            forms = {
                s: formed.fork(sparsing(weight) | {"model.storage": s}) for s in ("sparse", "dense")
            }
            for form in forms.values():
                form.train(1)  # This pass reads the phi from before the sparsing.
                form.threads = 1
            with on_cores(1):
                times = [[form.train(1) for form in forms.values()] for _round in range(3)]
            packed, dense = map(median, zip(*times, strict=True))
            zeros = [scores["phi_sparsity"] for scores in forms["sparse"].model().history[-4:-1]]
            ratio = speed_up(packed, dense)
            yield PASSES.row(
                name, f"{median(zeros):.1%}", f"{packed:.2f} s", f"{dense:.2f} s", ratio
            )
            packed, dense = map(_file_size, forms.values())
            ratio = f"**{dense / packed:.1f}x**"
            yield FILES.row(name, f"{packed / 1e6:.1f} MB", f"{dense / 1e6:.0f} MB", ratio)


def _file_size(trained: Psartm) -> int:
    with TemporaryDirectory() as folder:
        model = trained.model()
        path = Path(folder, "model.h5")
        save_model(path, model)
        return path.stat().st_size
