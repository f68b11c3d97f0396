"""From a chain's samples to the counts of the model, row by row."""

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.counting import Arrays, room_for, trimmed


def mixed(a: Arrays, a_weights: np.ndarray, b: Arrays, b_weights: np.ndarray, cut: float) -> Arrays:
    """The weighted sum of two tables, as float32. The weights (R,) are those of the rows.

    A value up to `cut` is left out, and is shared among the rest of its row.
    """
    found = room_for(len(a_weights), len(a[1]) + len(b[1]), np.float32)
    _mix(a, a_weights, b, b_weights, cut, found)
    return trimmed(found)


@kernel
def overlaps(
    sampled: Arrays, equal: Arrays, units: np.ndarray, row: np.ndarray, found: np.ndarray
) -> None:
    """Overwrite found (R,) with sum(e min(e, s)) / sum(e e), where e is `equal` times units (R,).

    An empty row of `equal` gives 1. row (T,) must be zeros, and stays so.
    """
    for r in range(len(found)):
        kept = whole = 0.0
        if equal[0][r] < equal[0][r + 1]:
            for i in _entries(sampled, r):
                row[sampled[1][i]] = sampled[2][i]
            for j in _entries(equal, r):
                e = equal[2][j] * units[r]
                kept = kept + e * min(e, row[equal[1][j]])
                whole = whole + e * e
            for i in _entries(sampled, r):
                row[sampled[1][i]] = 0
        found[r] = kept / whole if whole else 1.0


@kernel
def _mix(
    a: Arrays, a_weights: np.ndarray, b: Arrays, b_weights: np.ndarray, cut: float, found: Arrays
) -> None:
    starts, topics, values = found
    n = np.uint64(0)
    for r in range(len(a_weights)):
        i, a_end = np.uint64(a[0][r]), np.uint64(a[0][r + 1])
        j, b_end = np.uint64(b[0][r]), np.uint64(b[0][r + 1])
        whole = kept = 0.0
        while i < a_end or j < b_end:
            s = np.int64(a[1][i]) if i < a_end else 2**16
            t = np.int64(b[1][j]) if j < b_end else 2**16
            value = a[2][i] * (a_weights[r] * (s <= t)) if i < a_end else 0.0
            value += b[2][j] * (b_weights[r] * (t <= s)) if j < b_end else 0.0
            topics[n] = min(s, t)
            values[n] = value
            whole = whole + value
            kept = kept + value * (value > cut)
            n = n + np.uint64(value > cut)
            i = i + np.uint64(s <= t)
            j = j + np.uint64(t <= s)
        starts[r + 1] = n
        if 0 < kept < whole:
            for e in _entries(found, r):
                values[e] *= whole / kept


@helper
def _entries(table: Arrays, row: int) -> range:
    return range(np.uint64(table[0][row]), np.uint64(table[0][row + 1]))
