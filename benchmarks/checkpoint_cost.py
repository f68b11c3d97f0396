"""What checkpoints cost a run: frequent ones against none, scaled to the default interval."""

from argparse import Namespace
from collections.abc import Iterator
from statistics import median

from benchmarks.data import Data
from benchmarks.jobs import Log, train
from benchmarks.report import Row, judged
from psartm.protocol.options import CheckpointOptions

SETTINGS = {"model.n_topics": 1000, "train.passes": 7, "train.schedule": "offline"}
FREQUENT, NEVER, ROUNDS = 0.5, 1e9, 2


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    delays, lengths = [], []
    with data.corpus() as corpus:
        for _round in range(ROUNDS):
            logs = (
                train(corpus.path, SETTINGS | {"checkpoint.every_seconds": s}, 2)
                for s in (NEVER, FREQUENT)
            )
            without, frequent = map(_after_first_pass, logs)
            extra = sum(e["seconds"] for e in frequent.of("pass")) - sum(
                e["seconds"] for e in without.of("pass")
            )
            delays.append(extra / len(frequent.of("checkpoint")))
            lengths += (event["seconds"] for event in frequent.of("checkpoint"))
    share = median(delays) / CheckpointOptions().every_seconds
    detail = f"each lasts {median(lengths):.1f} s and delays training by {median(delays):.2f} s"
    yield Row(
        "checkpoints at the default interval, T = 1000",
        f"{share:.2%}",
        judged("3%", share < 0.03),
        detail,
    )


def _after_first_pass(log: Log) -> Log:
    passes = log.of("pass")
    return Log(log.events[log.events.index(passes[0]) + 1 : log.events.index(passes[-1]) + 1])
