"""Dividing a document's tokens among those of its main topics that have them as top words.

A slot is one top word of one topic, and S counts the slots.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import kernel


class Sparse(NamedTuple):
    """A matrix in CSR form."""

    starts: np.ndarray  # int64
    columns: np.ndarray  # int32
    values: np.ndarray  # float32


def claimed(words: Sparse, thetas: Sparse, top: Sparse, frequencies: np.ndarray) -> Sparse:
    """The tokens (D, S) of each slot.

    words (D, W) has the counts, thetas (D, T) the main topics, and top (T, W) has p(w | t) of the
    slots. A word's part of the `frequencies` (W,) stands for the claims of all other topics.
    """
    most = int(np.diff(words.starts) @ np.diff(thetas.starts)) + 1
    starts = np.zeros(len(words.starts), np.int64)
    slots = Sparse(starts, np.empty(most, np.int32), np.empty(most, np.float32))
    counts, totals = np.zeros((2, len(frequencies)), np.float32)
    _claim(words, thetas, top, frequencies, counts, totals, slots)
    return Sparse(starts, slots.columns[: starts[-1]], slots.values[: starts[-1]])


@kernel
def _claim(
    words: Sparse,
    thetas: Sparse,
    top: Sparse,
    frequencies: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    slots: Sparse,
) -> None:
    """Fill `slots`. `counts` and `totals` (W,) are working memory, and the first must be zeros."""
    n = np.uint64(0)
    for d in range(len(words.starts) - 1):
        for entry in range(words.starts[d], words.starts[d + 1]):
            word = np.uint64(words.columns[entry])
            counts[word] = words.values[entry]
            totals[word] = frequencies[word]
        first = n
        for pair in range(thetas.starts[d], thetas.starts[d + 1]):
            topic = thetas.columns[pair]
            theta = thetas.values[pair]
            for slot in range(np.uint64(top.starts[topic]), np.uint64(top.starts[topic + 1])):
                # Storing always avoids a branch that cannot be foreseen.
                slots.columns[n] = slot
                slots.values[n] = theta * top.values[slot]
                n += np.uint64(counts[np.uint32(top.columns[slot])] > 0)
        for i in range(first, n):
            totals[top.columns[slots.columns[i]]] += slots.values[i]
        for i in range(first, n):
            claimed_word = top.columns[slots.columns[i]]
            slots.values[i] *= counts[claimed_word] / totals[claimed_word]
        for entry in range(words.starts[d], words.starts[d + 1]):
            counts[words.columns[entry]] = 0
        slots.starts[d + 1] = n
