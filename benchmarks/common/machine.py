"""The cores that a benchmark runs on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba import njit

from benchmarks.contenders import timed
from psartm.kernels.lanes import LANES, fma, load, minimum, splat, store


@contextmanager
def on_cores(n: int) -> Iterator[None]:
    """Keep new threads and processes on n cores, so that no program gets a spare core."""
    allowed = os.sched_getaffinity(0)
    if n > len(allowed):
        raise SystemExit(f"This needs {n} cores, and there are {len(allowed)}.")
    os.sched_setaffinity(0, sorted(allowed)[:n])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def fma_peak() -> float:
    """One core's peak rate of float32 operations per second, with all operands in registers."""
    values = np.ones(LANES, np.float32)
    rounds = 10**7
    seconds = min(timed(lambda: _spin(values, rounds)) for _ in range(5))
    return rounds * 8 * LANES * 2 / seconds


@njit
def _spin(values: np.ndarray, rounds: int) -> None:
    """Run eight independent chains of multiply-adds. values: (LANES,) float32, overwritten."""
    x = load(values, 0)
    a = splat(1)
    b = splat(2)
    c = splat(3)
    d = splat(4)
    e = splat(5)
    f = splat(6)
    g = splat(7)
    h = splat(8)
    for _ in range(rounds):
        a = fma(x, x, a)
        b = fma(x, x, b)
        c = fma(x, x, c)
        d = fma(x, x, d)
        e = fma(x, x, e)
        f = fma(x, x, f)
        g = fma(x, x, g)
        h = fma(x, x, h)
    store(values, 0, minimum(fma(fma(a, b, c), fma(d, e, f), fma(g, h, x)), x))
