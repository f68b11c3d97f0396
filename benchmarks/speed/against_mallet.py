"""The topics of a default training against MALLET's, and how soon they are as good. One core."""

import warnings
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from benchmarks.common.data import Data
from benchmarks.common.likeness import duplicate_share
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table
from benchmarks.contenders.mallet import mallet
from benchmarks.contenders.ours import Psartm

TOPICS = 1000
SWEEPS = 500
COLUMNS = "program | time | perplexity | NPMI | duplicates | MALLET's perplexity is reached"
TABLE = Table("against MALLET", COLUMNS, keys=1)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    warnings.filterwarnings("ignore", ".* topics")
    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, TOPICS, 1).train(3)  # Compile before timing.
        phi, seconds = mallet(data.train, TOPICS, SWEEPS)
        ours = Psartm(corpus, TOPICS, 1)
        own_seconds = ours.train(None)
        reached = ours.reaching(data.perplexity, data.perplexity(phi), seconds)
        yield TABLE.row("MALLET", f"{seconds:.0f} s", *_scores(data, phi), "")
        yield TABLE.row("psartm", f"{own_seconds:.1f} s", *_scores(data, ours.phi()), reached)


def _scores(data: Data, phi: np.ndarray) -> tuple[str, str, str]:
    phi = phi[:, phi.any(axis=0)]
    return f"{data.perplexity(phi):.0f}", f"{data.npmi(phi):.3f}", f"{duplicate_share(phi):.1%}"
