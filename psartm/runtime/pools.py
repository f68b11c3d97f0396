"""`map` on other cores: in order, and never far ahead of its reader."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import joblib

T = TypeVar("T")
R = TypeVar("R")

WORTH_PROCESSES = 6  # Items. Fewer are done before a process has started.
MOST_PROCESSES = 16  # One reader cannot feed more.


def in_threads(cores: int | None, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    cores = cores or joblib.cpu_count()
    return _in_order(ThreadPoolExecutor(cores), cores, function, items)


def in_processes(cores: int | None, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """For work that holds the GIL. The main module must be safe to import."""
    cores, rest = cores or min(joblib.cpu_count(), MOST_PROCESSES), iter(items)
    first = list(islice(rest, WORTH_PROCESSES))
    if cores == 1 or len(first) < WORTH_PROCESSES:
        return map(function, chain(first, rest))
    context, deaf = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(cores, context, signal.signal, deaf)
    return _in_order(pool, cores, function, chain(first, rest))


def _in_order(
    pool: Executor, cores: int, function: Callable[[T], R], items: Iterable[T]
) -> Iterator[R]:
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
