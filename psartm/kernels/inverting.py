"""The kernels of the search index: documents' main topics, and a list of documents for a term."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.util.iterables import starts_of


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
