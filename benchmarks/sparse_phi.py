"""The same sparse model at 1,000 topics, held packed and held densely."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, ratio
from psartm.storage.model_file import save_model


def sparsing(weight: float) -> dict[str, object]:
    return {"model.beta": 0, "regularizer": [{"name": "sparse_phi", "weight": weight}]}


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus:
        formed = Psartm(corpus, 1000, 2, {"train.warmup_passes": 2})
        formed.train(3)
        model = formed.model()
        counts = model.phi.array() * model.topics.shares * data.train.sum()
        for share, aims in (0.95, (3, 5)), (0.99, (None, None)):
            name, weight = f"{share:.0%} zeros", float(np.quantile(counts, share))
            forms = {
                s: formed.fork(sparsing(weight) | {"model.storage": s}) for s in ("sparse", "dense")
            }
            for model in forms.values():
                model.train(1)  # This pass reads the phi from before the sparsing.
                model.threads = 1
            with on_cores(1):
                times = [[model.train(1) for model in forms.values()] for _round in range(3)]
            packed, dense = map(median, zip(*times, strict=True))
            zeros = [scores["phi_sparsity"] for scores in forms["sparse"].model().history[-4:-1]]
            detail = f"{median(zeros):.1%} in fact; {packed:.2f} s and {dense:.2f} s"
            yield ratio(
                f"pass with sparse phi against dense, {name}",
                dense / packed,
                aims[0],
                detail,
            )
            packed, dense = map(_file_size, forms.values())
            detail = f"{packed / 1e6:.1f} MB and {dense / 1e6:.0f} MB"
            yield ratio(f"model file smaller, {name}", dense / packed, aims[1], detail)


def _file_size(trained: Psartm) -> int:
    with TemporaryDirectory() as folder:
        model, path = trained.model(), Path(folder, "model.h5")
        save_model(path, model)
        return path.stat().st_size
