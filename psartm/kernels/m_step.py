"""The M-step of ARTM on one block of rows. Tables are (rows, P), and totals (P,) float64."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.randomness import random_bits

_ZERO = np.float32(0)
_TINY_PROBABILITY = np.float32(1e-16)
# A smaller count becomes 0. Otherwise it would decay to a denormal number, which is slow.
_TINY_COUNT = np.float32(1e-30)
# The noise of the first phi is small, so that the data, and not the noise, make topics differ.
_CONTRAST = 0.3


@kernel
def random_rows(keys: np.ndarray, zero_rates: np.ndarray, n_topics: int, rows: np.ndarray) -> None:
    """Overwrite each of the rows with a distribution that depends only on its uint64 key.

    keys and zero_rates have a value for each row. A zero rate is the chance that a topic gets 0.
    """
    for w, key in enumerate(keys):
        row = rows[w]
        total = 0.0
        for t in range(n_topics):
            bits = random_bits(key, t)
            size = 1 + _CONTRAST * np.int32(bits >> np.uint64(40)) / 2**24
            kept = np.int32((bits >> np.uint64(16)) & np.uint64(2**24 - 1)) / 2**24 >= zero_rates[w]
            row[t] = size if kept else 0
        sure = key % np.uint64(n_topics)  # No word may be left without a topic.
        if not row[sure]:
            row[sure] = 1
        for t in range(n_topics):
            total += row[t]
        for t in range(n_topics):
            row[t] /= total


@kernel
def blend(
    old: np.ndarray,
    decay: np.float32,
    sums: np.ndarray,
    gains: np.ndarray,
    new: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Overwrite new with decay * old + gains * sums, and add its column sums to totals.

    There is one gain for each row.
    """
    for w in range(len(new)):
        before = old[w]
        added = sums[w]
        row = new[w]
        gain = gains[w]
        for t in range(len(row)):
            count = gain * np.float32(added[t])
            if decay:
                count += decay * before[t]
            row[t] = count if count >= _TINY_COUNT else _ZERO
            totals[t] += row[t]


@kernel
def measure(raw: np.ndarray, shift: np.ndarray, totals: np.ndarray, nonzeros: np.ndarray) -> None:
    """Add the column sums of max(raw + shift, 0) to totals, and its nonzeros to nonzeros (P,)."""
    for w in range(len(raw)):
        row = raw[w]
        for t in range(len(row)):
            clipped = max(row[t] + shift[t], _ZERO)
            totals[t] += clipped
            nonzeros[t] += clipped > _ZERO


@kernel
def normalize(raw: np.ndarray, shift: np.ndarray, inverses: np.ndarray, phi: np.ndarray) -> None:
    """Overwrite phi with max(raw + shift, 0) * inverses. shift and inverses are (P,)."""
    for w in range(len(phi)):
        source = raw[w]
        row = phi[w]
        for t in range(len(row)):
            share = (source[t] + shift[t]) * inverses[t]
            row[t] = share if share >= _TINY_PROBABILITY else _ZERO
