"""The kernels of the search index: documents' main topics, and a list of documents for a term."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.util.iterables import starts_of

# Numba has no float16, so a table gives the value of each pattern of 16 bits.
with np.errstate(invalid="ignore"):  # Some are signalling NaNs, which ARM reports.
    _HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


class Terms(NamedTuple):
    """Some terms of D documents, in CSR form. A document may have a term several times."""

    indptr: np.ndarray  # (D + 1,) int64
    columns: np.ndarray  # (N,) int32
    weights: np.ndarray  # (N,) float32
    numbers: np.ndarray  # (K,) int32: the number of each column's term. 0 stands for none.


class Inverted(NamedTuple):
    """For each term from number 1 on, the documents that have it, in rising order."""

    starts: np.ndarray  # int64: where each term's list begins, and where the last one ends.
    documents: np.ndarray  # uint32
    weights: np.ndarray  # float32: the sum of the term's weights in the document.
    totals: np.ndarray  # (sources, D) float32: the sum of the weights of all terms.


def inverted(sources: Sequence[Terms], n_numbers: int) -> Inverted:
    """All sources have the same documents."""
    sources = tuple(sources)
    latest = np.full(n_numbers, -1, np.int32)
    sizes = np.zeros(n_numbers, np.int32)
    totals = np.empty((len(sources), len(sources[0].indptr) - 1), np.float32)
    _count_documents(sources, latest, sizes, totals)
    starts = starts_of(sizes)
    documents = np.empty(starts[-1], np.uint32)
    weights = np.zeros(starts[-1], np.float32)
    latest[:] = -1
    _list_documents(sources, latest, starts - 1, documents, weights)
    first = starts[1]
    return Inverted(starts[1:] - first, documents[first:], weights[first:], totals)


def join_lists(
    keys: np.ndarray,
    starts: np.ndarray,
    documents: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Put lists with float16 weights in an order, and join neighbours that have the same key.

    The result is the new lists' keys and lengths, and their documents and weights.
    """
    given = documents, weights.view(np.uint16)
    joined = np.empty_like(documents), np.empty_like(given[1])
    new_keys = np.empty_like(keys)
    lengths = np.zeros(len(keys), np.uint32)
    n = _join_lists(keys, starts, given, order, new_keys, lengths, joined)
    return new_keys[:n], lengths[:n], joined[0], joined[1].view(np.float16)


def add_list(
    documents: np.ndarray,
    weights: np.ndarray,
    factor: float,
    halfway: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add factor * w to the documents' scores (D,), for their weights w in float16.

    Unless halfway (D,) is empty, w / (w + halfway) stands for w.
    """
    if len(documents) != len(weights) or documents.max(initial=0) >= len(scores):
        raise ValueError("a list has documents that do not exist")
    _add_list(documents, weights.view(np.uint16), _HALVES, np.float32(factor), halfway, scores)


def strongest(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the values, both (D, n), of each row's n entries of the greatest magnitude.

    They are in no order. An unused place has the value 0.
    """
    shape = len(indptr) - 1, n
    kept_columns = np.zeros(shape, np.uint16)
    kept_values = np.zeros(shape, np.float32)
    _keep_strongest(
        np.asarray(indptr, np.int64),
        np.asarray(columns, np.uint16),
        np.asarray(values, np.float32),
        kept_columns,
        kept_values,
    )
    return kept_columns, kept_values


@kernel
def _count_documents(
    sources: tuple[Terms, ...], latest: np.ndarray, sizes: np.ndarray, totals: np.ndarray
) -> None:
    """Add to sizes, and overwrite totals. `latest` has the last document seen with each term."""
    for d in range(totals.shape[1]):
        for s, (indptr, columns, weights, numbers) in enumerate(sources):
            total = np.float32(0)
            for e in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
                term = np.uint32(numbers[np.uint32(columns[e])])
                sizes[term] += latest[term] != d
                latest[term] = d
                total += weights[e] * np.float32(term != 0)
            totals[s, d] = total


@kernel
def _list_documents(
    sources: tuple[Terms, ...],
    latest: np.ndarray,
    places: np.ndarray,
    documents: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill documents, and add to sums. `places` has the last filled place of each term's list."""
    for d in range(len(sources[0].indptr) - 1):
        for indptr, columns, weights, numbers in sources:
            for e in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
                term = np.uint32(numbers[np.uint32(columns[e])])
                place = places[term] + (latest[term] != d)
                places[term] = place
                latest[term] = d
                documents[np.uint64(place)] = d
                sums[np.uint64(place)] += weights[e]


@kernel
def _join_lists(
    keys: np.ndarray,
    starts: np.ndarray,
    given: tuple[np.ndarray, np.ndarray],
    order: np.ndarray,
    new_keys: np.ndarray,
    lengths: np.ndarray,
    joined: tuple[np.ndarray, np.ndarray],
) -> int:
    """Fill the last three, and return the number of the new lists. `lengths` starts as zeros."""
    n_lists = 0
    place = np.uint64(0)
    for old in order:
        n_lists += n_lists == 0 or keys[old] != new_keys[n_lists - 1]
        new_keys[n_lists - 1] = keys[old]
        lengths[n_lists - 1] += starts[old + 1] - starts[old]
        for e in range(np.uint64(starts[old]), np.uint64(starts[old + 1])):
            joined[0][place] = given[0][e]
            joined[1][place] = given[1][e]
            place += np.uint64(1)
    return n_lists


@kernel
def _add_list(
    documents: np.ndarray,
    weights: np.ndarray,
    halves: np.ndarray,
    factor: np.float32,
    halfway: np.ndarray,
    scores: np.ndarray,
) -> None:
    for e, document in enumerate(documents):
        weight = halves[weights[e]]
        if len(halfway):
            weight /= weight + halfway[document]
        scores[document] += factor * weight


@kernel
def _keep_strongest(
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    kept_columns: np.ndarray,
    kept_values: np.ndarray,
) -> None:
    """Fill the two arrays (D, n), which start as zeros."""
    n = kept_values.shape[1]
    for d, kept in enumerate(kept_values):
        n_filled = 0
        weakest = 0
        least = np.float32(0)
        for e in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            if abs(values[e]) <= least:
                continue
            kept_columns[d, weakest] = columns[e]
            kept[weakest] = values[e]
            n_filled += 1
            if n_filled < n:
                weakest = n_filled
                continue
            least = np.float32(np.inf)
            for place in range(n):
                weakest = place if abs(kept[place]) < least else weakest
                least = min(least, abs(kept[place]))
