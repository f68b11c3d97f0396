"""psartm with a batch step that sleeps until a fixed time is over.

The step also does its real work, which is far shorter. So the deltas, the M-step and the number of
passes are real, and yet many ranks fit on a few cores.
"""

import os
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.common.data import Data
from psartm.cli import main
from psartm.models.artm.sparse.training import SparseArtm
from psartm.training import start
from psartm.training.config import Config

VARIABLE = "BATCH_SECONDS"


def load_kernels() -> None:
    """Ranks that share cores take long over this, and so would distort the first pass."""
    counts = sparse.csr_array(np.eye(40) + np.eye(40, k=1))
    settings = {"model.n_topics": 40, "train.e_step": "sparse", "train.passes": 4}
    with Data(counts, counts, list(map(str, range(40)))).corpus(2) as corpus:
        start.train(corpus, Config.of({}, settings | {"cluster.threads": 1}))


def slowed(step: Callable[..., Any], seconds: float) -> Callable[..., Any]:
    def slow_step(*arguments: object) -> Any:
        end = time.monotonic() + seconds
        scores = step(*arguments)
        time.sleep(max(0, end - time.monotonic()))
        return scores

    return slow_step


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        load_kernels()
    SparseArtm.batch_step = slowed(SparseArtm.batch_step, float(os.environ[VARIABLE]))
    main()
