"""What cooperating costs: two threads and two worker ranks against two separate trainings."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import harmonic_mean, median

from benchmarks.data import Data
from benchmarks.jobs import train
from benchmarks.machine import on_cores
from benchmarks.report import Row, judged

ROUNDS = 3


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
            seconds["apart"].append(harmonic_mean([log.pass_seconds for log in apart]) / 2)
            seconds["threads"].append(
                train(corpus.path, offline | {"cluster.threads": 2}).pass_seconds
            )
            seconds["worker ranks"].append(train(corpus.path, offline, 3).pass_seconds)
            for schedule in "detsync", "async":
                windows = {"train.schedule": schedule, "train.passes": max(3, passes // 2)}
                seconds[schedule].append(train(corpus.path, offline | windows, 3).pass_seconds)

    for name, own, other, aim in [
        ("two threads against two separate runs", "threads", "apart", 0.9),
        ("two worker ranks against two separate runs", "worker ranks", "apart", 0.9),
        ("DetSync against async, two worker ranks", "detsync", "async", 0.95),
    ]:
        a, b = median(seconds[own]), median(seconds[other])
        yield Row(
            f"throughput of {name}",
            f"{b / a:.0%}",
            judged(f"{aim:.0%}", b / a >= aim),
            f"{a:.3f} s and {b:.3f} s a pass",
        )

    with data.corpus(batch_size=data.train.shape[0]) as corpus:  # One batch leaves a worker idle.
        log = train(corpus.path, offline | {"train.passes": 1, "train.inner_passes": 300}, 3)
    idle = min(usage["cpu"] / usage["wall"] for usage in log.of("usage")[1:])
    yield Row("CPU of an idle rank", f"{idle:.1%}", judged("5%", idle < 0.05))
