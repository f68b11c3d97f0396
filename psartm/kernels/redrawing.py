"""Drawing documents anew from their topics, for a parametric bootstrap."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.randomness import random_bits, uniform
from psartm.kernels.sampling.draws import Alias, build_alias, new_alias

_STREAM = np.uint64(0x5EED)
# The columns of an urn. A draw picks a row evenly, and takes its OWN word with its CHANCE, which
# is in units of 1 / _CERTAIN. All three lie side by side, so a draw reads memory only once.
_CHANCE, _OWN, _OTHER = range(3)
_CERTAIN = 2**30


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
        reach = uniform(keys[d : d + 1])
        given = 0
        for entry in range(indptr[d], indptr[d + 1]):
            reach += length * shares[entry]
            end = length if entry == indptr[d + 1] - 1 else min(int(reach), length)
            drawn[entry] = end - given
            given = end


def urns_of(starts: np.ndarray, words: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """(N, 3) int32: the alias tables of all topics.

    starts (T + 1,) int64, words (N,) int32 and phi (N,) are the topics in CSR form.
    """
    urns = np.empty((len(words), 3), np.int32)
    _fill_urns(starts, words, phi, new_alias(np.diff(starts).max()), urns)
    return urns


@kernel
def _fill_urns(
    starts: np.ndarray, words: np.ndarray, phi: np.ndarray, alias: Alias, urns: np.ndarray
) -> None:
    for topic in range(len(starts) - 1):
        first = starts[topic]
        n = starts[topic + 1] - first
        for i in range(n):
            alias.chances[i] = phi[first + i]
        build_alias(alias, n)
        for i in range(n):
            urns[first + i, _CHANCE] = min(alias.chances[i], 1) * _CERTAIN
            urns[first + i, _OWN] = words[first + i]
            urns[first + i, _OTHER] = words[first + alias.others[i]]


@kernel
def draw_words(
    indptr: np.ndarray,
    topics: np.ndarray,
    drawn: np.ndarray,
    starts: np.ndarray,
    urns: np.ndarray,
    states: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
) -> None:
    """Draw a word for each token, and overwrite words (tokens,) int32.

    indptr (D + 1,), topics (N,) and drawn (N,) are the documents' tokens by topic, in CSR form.
    Topic t has the rows starts[t] : starts[t + 1] of the urns. states (D,) uint64 are advanced, and
    rows (tokens,) int64 is working memory.
    """
    token = 0
    for d in range(len(states)):
        for entry in range(indptr[d], indptr[d + 1]):
            first = starts[topics[entry]]
            size = starts[topics[entry] + 1] - first
            for _ in range(drawn[entry]):
                place = np.int64(uniform(states[d : d + 1]) * (size * _CERTAIN - 1))
                rows[token] = first + place // _CERTAIN
                words[token] = place % _CERTAIN
                token += 1
    # The urns are larger than the cache. In a loop without branches, many reads overlap.
    for token, row in enumerate(rows):
        urn = urns[np.uint64(row)]
        words[token] = urn[_OWN + (words[token] >= urn[_CHANCE])]
