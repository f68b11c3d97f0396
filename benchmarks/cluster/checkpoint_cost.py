"""The cost of the default checkpoints: a training with them, against one with only the last."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import median

from benchmarks.common.data import Data
from benchmarks.common.jobs import train
from benchmarks.common.report import Row, Table

SETTINGS = {"model.n_topics": 1000, "cluster.threads": 1}
ROUNDS = 3
TABLE = Table("checkpoints", "time to write | interval | delay of training")


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    never = SETTINGS | {"checkpoint.every_seconds": 1e9}
    with data.corpus() as corpus:
        pairs = [(train(corpus.path, SETTINGS), train(corpus.path, never)) for _ in range(ROUNDS)]
    writing = median(event["seconds"] for log, _ in pairs for event in log.of("checkpoint"))
    interval = median(log.seconds / len(log.of("checkpoint")) for log, _ in pairs)
    delay = median(usual.seconds / without.seconds - 1 for usual, without in pairs)
    yield TABLE.row(f"{writing:.2f} s", f"{interval:.1f} s", f"**{delay:+.1%}**")
