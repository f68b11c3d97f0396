"""Topics whose counts are shrunk toward those that a log-linear model expects.

The arrays (R, P) hold a block of rows, and the vectors (P,) have zeros in the padding.
"""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.lanes import (
    LANES,
    add,
    exponential,
    load,
    minimum,
    multiply,
    splat,
    store,
    total,
)

_ZERO = np.float32(0)
GREATEST_LOGIT = np.float32(20)


@kernel
def to_odds(rows: np.ndarray, counts: np.ndarray, unseen: float, totals: np.ndarray) -> None:
    """Replace logits h in `rows` by a constant times (the word's count + unseen) exp(h).

    Add the columns of the result to totals (P,) float64.
    """
    for w in range(len(rows)):
        row = rows[w]
        sums = splat(_ZERO)
        for k in range(0, len(row), LANES):
            sums = add(sums, load(counts[w], k))
        frequency = splat(total(sums) + np.float32(unseen))
        for k in range(0, len(row), LANES):
            logits = minimum(add(load(row, k), splat(-GREATEST_LOGIT)), splat(_ZERO))
            store(row, k, multiply(frequency, exponential(logits)))
        for t in range(len(row)):
            totals[t] += row[t]


@kernel
def to_shrunk(
    rows: np.ndarray, counts: np.ndarray, scales: np.ndarray, strength: float, totals: np.ndarray
) -> None:
    """Replace odds in `rows` by m (counts + s) / (m + s): m = odds * scales, s = strength sqrt(m).

    Add the columns of the result to totals (P,) float64.
    """
    weight = np.float32(strength)
    for w in range(len(rows)):
        row = rows[w]
        own = counts[w]
        for t in range(len(row)):
            root = np.sqrt(row[t] * scales[t])
            row[t] = root * (own[t] + weight * root) / (root + weight)
        for t in range(len(row)):
            totals[t] += row[t]


@kernel
def add_scaled(rows: np.ndarray, scales: np.ndarray, others: np.ndarray, sums: np.ndarray) -> None:
    """Overwrite sums with rows * scales + others, in the columns that `scales` has."""
    for w in range(len(rows)):
        row = rows[w]
        other = others[w]
        own = sums[w]
        for t in range(len(scales)):
            own[t] = row[t] * scales[t] + other[t]
