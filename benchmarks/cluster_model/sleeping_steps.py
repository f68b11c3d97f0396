"""Steps whose tasks sleep, on real ranks and in the simulation. Run it under mpirun."""

import json
import time
from functools import partial
from typing import NamedTuple

import numpy as np

from psartm.runtime.following import follow
from psartm.runtime.joining import join_world
from psartm.runtime.signals import StopRequests

RANKS = 16


class Case(NamedTuple):
    name: str
    threads: int  # Those of each rank.
    n_tasks: int
    seconds: float  # The mean of a task.
    combining: float = 0.0  # Rank 0's seconds for each result.
    result_bytes: int = 0

    def tasks(self) -> list[float]:
        return (self.seconds * np.random.default_rng(0).uniform(0.5, 1.5, self.n_tasks)).tolist()


CASES = [
    Case("few tasks", threads=1, n_tasks=40, seconds=1.0),
    Case("many tasks", threads=1, n_tasks=1500, seconds=0.05),
    Case("many threads", threads=16, n_tasks=1500, seconds=1.0),
    Case("short tasks", threads=16, n_tasks=12_000, seconds=0.1),
    Case("large results", threads=16, n_tasks=1500, seconds=1.0, result_bytes=400_000),
    Case("rank 0 is the limit", threads=16, n_tasks=1000, seconds=0.3, combining=0.005),
]


def _task(n_bytes: int, seconds: float) -> np.ndarray:
    time.sleep(seconds)
    return np.zeros(n_bytes, np.uint8)


def main() -> None:
    world = join_world()
    if world.rank:
        follow(world, StopRequests())
    seconds = []
    for case in CASES:
        runner = world.runner(case.threads)
        list(runner.map(time.sleep, [0.1] * runner.size))  # The threads start.
        began = time.perf_counter()
        for _ in runner.map(partial(_task, case.result_bytes), case.tasks()):
            if case.combining:
                time.sleep(case.combining)
        seconds.append(time.perf_counter() - began)
    print(json.dumps(seconds), flush=True)
    world.exit(0)


if __name__ == "__main__":
    main()
