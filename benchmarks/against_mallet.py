"""The topics of a default training against MALLET's, and how soon they are as good. One core."""

import warnings
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from benchmarks.contenders.mallet import mallet
from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table, speed_up

TOPICS, SWEEPS = 1000, 500
COLUMNS = "program | time | perplexity | NPMI | duplicates | MALLET's perplexity is reached"
TABLE = Table("performance.md", "against MALLET", COLUMNS, keys=1)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    warnings.filterwarnings("ignore", ".* topics")
    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, TOPICS, 1).train(3)  # Compile before timing.
        phi, seconds = mallet(data.train, TOPICS, SWEEPS)
        ours, stepped = Psartm(corpus, TOPICS, 1), Psartm(corpus, TOPICS, 1)
        own_seconds, level, reached = ours.train(None), data.perplexity(phi), "never"
        for elapsed in np.cumsum(ours.pass_seconds):  # The same model again, with pauses.
            stepped.train(1)
            if data.perplexity(stepped.phi()) <= level:
                reached = f"after {elapsed:.1f} s, {speed_up(elapsed, seconds)} sooner"
                break
        yield TABLE.row("MALLET", f"{seconds:.0f} s", *_scores(data, phi), "")
        yield TABLE.row("psartm", f"{own_seconds:.1f} s", *_scores(data, ours.phi()), reached)


def _scores(data: Data, phi: np.ndarray) -> tuple[str, str, str]:
    phi = phi[:, phi.any(axis=0)]
    directions = phi / np.linalg.norm(phi, axis=0)
    cosines = directions.T @ directions - np.eye(phi.shape[1])
    duplicates = (cosines.max(axis=0) > 0.9).mean()
    return f"{data.perplexity(phi):.0f}", f"{data.npmi(phi):.3f}", f"{duplicates:.1%}"
