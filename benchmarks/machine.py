"""The cores that a benchmark runs on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def on_cores(n: int) -> Iterator[None]:
    """Confine new threads and processes, so that no side gets a spare core for its helpers."""
    allowed = os.sched_getaffinity(0)
    if n > len(allowed):
        raise SystemExit(f"This needs {n} cores, and there are {len(allowed)}.")
    os.sched_setaffinity(0, sorted(allowed)[:n])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
