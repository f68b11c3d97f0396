"""Steps whose tasks sleep, on real ranks. Run it under mpirun, with a file for the timings."""

import json
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.runtime.following import follow
from psartm.runtime.joining import join_world
from psartm.runtime.signals import StopRequests
from psartm.util.runner import Runner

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


class Timing(NamedTuple):
    """The seconds of a real step, of each of its tasks, and of combining one result."""

    seconds: float
    tasks: list[float]
    combining: float


CASES = [
    Case("few tasks", threads=1, n_tasks=40, seconds=1.0),
    Case("many tasks", threads=1, n_tasks=1500, seconds=0.05),
    Case("many threads", threads=16, n_tasks=1500, seconds=1.0),
    Case("short tasks", threads=16, n_tasks=12_000, seconds=0.1),
    Case("large results", threads=16, n_tasks=1500, seconds=1.0, result_bytes=400_000),
    Case("rank 0 is the limit", threads=16, n_tasks=1000, seconds=0.3, combining=0.005),
]


def _slept(seconds: float) -> float:
    """On shared cores, a sleep takes longer than it should."""
    began = time.perf_counter()
    time.sleep(seconds)
    return time.perf_counter() - began


def _task(n_bytes: int, seconds: float) -> tuple[float, np.ndarray]:
    return _slept(seconds), np.zeros(n_bytes, np.uint8)


def _timed(case: Case, runner: Runner) -> Timing:
    list(runner.map(time.sleep, [0.1] * runner.size))  # The threads start.
    tasks = []
    combining = 0.0
    began = time.perf_counter()
    for seconds, _ in runner.map(partial(_task, case.result_bytes), case.tasks()):
        tasks.append(seconds)
        if case.combining:
            combining += _slept(case.combining)
    return Timing(time.perf_counter() - began, tasks, combining / len(tasks))


def main() -> None:
    world = join_world()
    if world.rank:
        follow(world, StopRequests())
    timings = [_timed(case, world.runner(case.threads)) for case in CASES]
    Path(sys.argv[1]).write_text(json.dumps(timings))
    world.exit(0)


if __name__ == "__main__":
    main()
