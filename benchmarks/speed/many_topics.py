"""The sparse E-step against the dense one and BigARTM: time, traffic and the size of the model."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.common.data import Data
from benchmarks.common.jobs import train
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table, speed_up
from benchmarks.contenders.bigartm import bigartm
from benchmarks.contenders.ours import Psartm
from psartm.storage.model_file import save_model

TOPICS = 1000
FORMING_PASSES = 5
ROUNDS = 2
DENSE = {"train.e_step": "collapsed"}
PASS = Table(
    "many topics",
    "sparse | dense | speed-up | BigARTM | speed-up | sparse at 10,000 topics",
)
SIZES = Table("sparse sizes", "measure | sparse | dense | ratio", keys=1)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    warnings.filterwarnings("ignore", ".* topics are")
    with data.corpus() as corpus:
        runs = [
            Psartm(corpus, TOPICS, 1),
            Psartm(corpus, TOPICS, 1, DENSE),
            Psartm(corpus, 10 * TOPICS, 1),
        ]
        with on_cores(1), bigartm(data.train, TOPICS, 1) as peer:
            for run in runs:
                run.train(FORMING_PASSES + 1)
            files = [_file_size(run) for run in runs[:2]]
            peer_seconds = []
            for _round in range(ROUNDS):
                peer_seconds.append(peer.train(1))
                for run in runs:
                    run.train(3)
        ours, dense, more = (median(run.pass_seconds[FORMING_PASSES:]) for run in runs)
        theirs = median(peer_seconds)
        yield PASS.row(
            f"{ours:.2f} s",
            f"{dense:.2f} s",
            speed_up(ours, dense),
            f"{theirs:.0f} s",
            speed_up(ours, theirs),
            f"{more:.2f} s",
        )
        settings = {"model.n_topics": TOPICS, "train.passes": 6, "cluster.threads": 1}
        logs = (train(corpus.path, settings | own, ranks=3) for own in ({}, DENSE))
        traffic = [sum(usage["bytes_sent"] for usage in log.of("usage")) for log in logs]
    for name, (small, large) in ("traffic between 3 ranks", traffic), ("model file", files):
        yield SIZES.row(
            name, f"{small / 1e6:.1f} MB", f"{large / 1e6:.0f} MB", speed_up(small, large)
        )


def _file_size(run: Psartm) -> int:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.h5")
        save_model(path, run.model())
        return path.stat().st_size
