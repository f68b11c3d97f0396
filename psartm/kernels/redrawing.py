"""Drawing documents anew from their topics, for a parametric bootstrap."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.randomness import random_bits, uniform

_STREAM = np.uint64(0x5EED)


@kernel
def draw_topic_counts(
    indptr: np.ndarray, shares: np.ndarray, lengths: np.ndarray, keys: np.ndarray, drawn: np.ndarray
) -> None:
    """Divide each document's tokens among its topics in whole numbers, without bias.

    indptr (D + 1,) and shares (N,) are the thetas in CSR form, and lengths (D,) the tokens.
    keys (D,) uint64 identify the documents, and become the states of their random numbers.
    drawn (N,) is overwritten. The method is systematic sampling, which errs by less than a token.
    """
    for d, length in enumerate(lengths):
        keys[d] = random_bits(_STREAM, keys[d])
        reach, given = uniform(keys[d : d + 1]), 0
        for entry in range(indptr[d], indptr[d + 1]):
            reach += length * shares[entry]
            end = length if entry == indptr[d + 1] - 1 else min(int(reach), length)
            drawn[entry], given = end - given, end


@kernel
def draw_words(
    indptr: np.ndarray,
    topics: np.ndarray,
    drawn: np.ndarray,
    starts: np.ndarray,
    running: np.ndarray,
    states: np.ndarray,
    places: np.ndarray,
) -> None:
    """Draw a word for each token, and overwrite places (tokens,) with its index into phi's values.

    indptr (D + 1,), topics (N,) and drawn (N,) are the documents' tokens by topic, in CSR form.
    Topic t has the values starts[t] : starts[t + 1], and `running` has the sum before each value
    and after the last. states (D,) uint64 are advanced.
    """
    token = 0
    for d in range(len(states)):
        for entry in range(indptr[d], indptr[d + 1]):
            first, end = starts[topics[entry]], starts[topics[entry] + 1]
            for _ in range(drawn[entry]):
                mass = running[end] - running[first]
                target, low, high = running[first] + mass * uniform(states[d : d + 1]), first, end
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if running[middle] <= target else (low, middle)
                places[token] = low
                token += 1
