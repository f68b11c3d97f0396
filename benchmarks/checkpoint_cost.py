"""The cost of checkpoints: frequent ones against none, scaled to the default interval."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import median

from benchmarks.data import Data
from benchmarks.jobs import Log, train
from benchmarks.report import Row, Table
from psartm.protocol.options import CheckpointOptions

SETTINGS = {
    "model.n_topics": 1000,
    "train.e_step": "collapsed",
    "train.passes": 7,
    "train.schedule": "offline",
}
FREQUENT, NEVER, ROUNDS = 0.5, 1e9, 2
TABLE = Table(
    "performance.md", "checkpoints", "time to write | delay of training | share of the run"
)


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    delays, durations = [], []
    with data.corpus() as corpus:
        for _round in range(ROUNDS):
            logs = (
                train(corpus.path, SETTINGS | {"checkpoint.every_seconds": s}, 2)
                for s in (NEVER, FREQUENT)
            )
            without, frequent = map(_after_first_pass, logs)
            extra = _seconds(frequent) - _seconds(without)
            delays.append(extra / len(frequent.of("checkpoint")))
            durations += (event["seconds"] for event in frequent.of("checkpoint"))
    share = median(delays) / CheckpointOptions().every_seconds
    yield TABLE.row(f"{median(durations):.1f} s", f"{median(delays):.2f} s", f"**{share:.2%}**")


def _seconds(log: Log) -> float:
    return sum(event["seconds"] for event in log.of("pass"))


def _after_first_pass(log: Log) -> Log:
    passes = log.of("pass")
    return Log(log.events[log.events.index(passes[0]) + 1 : log.events.index(passes[-1]) + 1])
