"""Two ways to draw an index in proportion to its weight: binary search, and alias tables."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper


@helper
def first_above(sums: np.ndarray, start: int, stop: int, value: float) -> int:
    """The first index in the rising sums[start:stop] whose sum is above the value.

    If there is none, it returns the last index. The range must not be empty.
    """
    n = stop - start
    while n > 1:
        half = n >> 1
        start += half * (sums[np.uint64(start + half - 1)] <= value)
        n -= half
    return start


class Alias(NamedTuple):
    """Walker's table, which draws from n weights in constant time."""

    # The caller writes the weights here, and `build_alias` turns them into chances.
    chances: np.ndarray
    others: np.ndarray
    work: np.ndarray


def new_alias(size: int) -> Alias:
    return Alias(np.empty(size), np.empty(size, np.int32), np.empty(size, np.int32))


@helper
def build_alias(table: Alias, n: int) -> float:
    """Build the table in place from n weights, by Vose's method. Return their sum."""
    chances, others, work = table
    total = 0.0
    small = 0
    large = n
    for i in range(n):
        total += chances[i]
    for i in range(n):
        chances[i] = chances[i] * (n / total)
        others[i] = i
        if chances[i] < 1:
            work[small] = i
            small = small + 1
        else:
            work[large - 1] = i
            large = large - 1
    while small and large < n:
        poor = work[small - 1]
        rich = work[large]
        others[poor] = rich
        chances[rich] -= 1 - chances[poor]
        if chances[rich] < 1:
            work[small - 1] = rich
            large = large + 1
        else:
            small -= 1
    return total


@helper
def draw_alias(table: Alias, n: int, u: float) -> int:
    i = min(int(u * n), n - 1)
    return i if u * n - i < table.chances[i] else table.others[i]
