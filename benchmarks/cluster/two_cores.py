"""The cost of working together: two threads or two worker ranks against two separate runs."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import harmonic_mean, median

from benchmarks.common.data import Data
from benchmarks.common.jobs import train
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table

ROUNDS = 3
COLUMNS = "setup | compared with | its pass | the other's pass | relative throughput"
THROUGHPUT = Table("two cores", COLUMNS, keys=1)
WHOLE = Table(
    "two cores, whole",
    "topics | two separate runs | two threads | two worker ranks",
    keys=1,
)
IDLE = Table("idle rank", "CPU use of an idle rank")


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    passes = max(4, round(1.5e7 / data.train.nnz))
    offline = {
        "model.n_topics": 100,
        "train.passes": passes,
        "train.schedule": "offline",
        "cluster.threads": 1,
    }
    seconds = defaultdict(list)
    with on_cores(2), data.corpus() as corpus, ThreadPoolExecutor(2) as pool:
        for _round in range(ROUNDS):
            apart = pool.map(train, [corpus.path] * 2, [offline] * 2)
            per_pass = harmonic_mean([log.pass_seconds for log in apart]) / 2
            seconds["two separate runs"].append(per_pass)
            seconds["two threads"].append(
                train(corpus.path, offline | {"cluster.threads": 2}).pass_seconds
            )
            seconds["two worker ranks"].append(train(corpus.path, offline, 3).pass_seconds)
            for schedule in "detsync", "async":
                windows = {"train.schedule": schedule, "train.passes": max(3, passes // 2)}
                seconds[f"`{schedule}`"].append(
                    train(corpus.path, offline | windows, 3).pass_seconds
                )

    for setup, baseline in [
        ("two threads", "two separate runs"),
        ("two worker ranks", "two separate runs"),
        ("`detsync`", "`async`"),
    ]:
        a = median(seconds[setup])
        b = median(seconds[baseline])
        yield THROUGHPUT.row(setup, baseline, f"{a:.3f} s", f"{b:.3f} s", f"**{b / a:.0%}**")

    yield from _whole_trainings(data)

    with data.corpus(batch_size=data.train.shape[0]) as corpus:  # One batch leaves a worker idle.
        log = train(corpus.path, offline | {"train.passes": 1, "train.inner_passes": 300}, 3)
    idle = min(usage["cpu"] / usage["wall"] for usage in log.of("usage")[1:])
    yield IDLE.row(f"{idle:.1%}")


def _whole_trainings(data: Data) -> Iterator[Row]:
    with on_cores(2), data.corpus() as corpus, ThreadPoolExecutor(2) as pool:
        settings = {"model.n_topics": 1000, "cluster.threads": 1}
        apart = (
            harmonic_mean(
                [log.seconds for log in pool.map(train, [corpus.path] * 2, [settings] * 2)]
            )
            / 2
        )
        logs = (
            train(corpus.path, settings | {"cluster.threads": 2}),
            train(corpus.path, settings, 3),
        )
    cells = (f"{log.seconds:.1f} s, **{apart / log.seconds:.0%}**" for log in logs)
    yield WHOLE.row("1,000", f"{apart:.1f} s", *cells)
