"""How soon the default Gibbs sampler for LDA is as good as tomotopy and MALLET. One core."""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import numpy as np

from benchmarks.common.data import Data
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table, speed_up
from benchmarks.contenders.lda_libraries import ALPHA, Tomotopy
from benchmarks.contenders.mallet import mallet
from benchmarks.contenders.ours import Psartm
from psartm.models.sampling.options import small_alpha

TOMOTOPY_SWEEPS = 200
MALLET_SWEEPS = 1000
CHECKED_SWEEPS = 1, 2, 3, 5, 10, 15, 20, 30, 40, 50, 100, 200
COLUMNS = "topics | program | time | perplexity | NPMI | psartm reaches that perplexity"
TABLE = Table("gibbs", COLUMNS, keys=2)
SETTINGS = {"model.family": "lda"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--topics", type=int, nargs="+", default=[100, 1000])


def measure(data: Data, arguments: Namespace) -> Iterator[Row]:
    warnings.filterwarnings("ignore", ".* topics are dead")
    with on_cores(1), data.corpus() as corpus:
        for topics in arguments.topics:
            Psartm(corpus, topics, 1, SETTINGS).train(1)  # Compile before timing.
            peer = Tomotopy(data.train, topics, 1, alpha=small_alpha(ALPHA, topics))
            seconds = peer.train(TOMOTOPY_SWEEPS)
            results = {"tomotopy": (peer.phi(), seconds)}
            ours = Psartm(corpus, topics, 1, SETTINGS)
            ours.train(None)
            results["MALLET"] = mallet(data.train, topics, MALLET_SWEEPS)

            for name, (phi, seconds) in results.items():
                level = data.perplexity(phi)
                reached = "not before it stops"
                stepped = Psartm(corpus, topics, 1, SETTINGS)  # The same chain, with pauses.
                for sweeps in (n for n in CHECKED_SWEEPS if n <= len(ours.pass_seconds)):
                    stepped.train(sweeps - len(stepped.pass_seconds))
                    if data.perplexity(_alive(stepped.phi())) <= level:
                        own = sum(ours.pass_seconds[:sweeps])
                        reached = f"{own:.1f} s, in sweep {sweeps}: {speed_up(own, seconds)} sooner"
                        break
                yield TABLE.row(topics, name, f"{seconds:.0f} s", *_scores(data, phi), reached)
            time = f"{sum(ours.pass_seconds):.0f} s ({len(ours.pass_seconds)} sweeps)"
            yield TABLE.row(topics, "psartm", time, *_scores(data, _alive(ours.phi())), "")


def _alive(phi: np.ndarray) -> np.ndarray:
    return phi[:, phi.any(axis=0)]


def _scores(data: Data, phi: np.ndarray) -> tuple[str, str]:
    return f"{data.perplexity(phi):.0f}", f"{data.npmi(phi):.3f}"
