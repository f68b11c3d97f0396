"""The *pieces* of documents: each is the part of one document that one topic explains.

The sparse E-step fits the documents, and draws a topic for each of their entries. A *cell* is a
word with a topic, in which it has a count.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.active.arrays import Columns, Entries
from psartm.kernels.active.voting import votes_of
from psartm.kernels.halving import NO_CELL, cells_of
from psartm.models.artm.sparse.active import (
    MOST_CELLS,
    ActiveTopics,
    columns_of,
    ranked_rows,
    slot_counts,
)
from psartm.models.survey.sample import damped
from psartm.tables.table import Packed
from psartm.util.iterables import Mapper, lengths_of, runs_of
from psartm.util.keyed import keyed_hash

INNER_PASSES = 4
# All topics together are smoothed by this share of a document, and a topic by this share of itself.
THETA_SMOOTHING = 0.01
PHI_SMOOTHING = 0.01


class Pieces(NamedTuple):
    """P pieces, in the order of their topics. Each has two words or more."""

    counts: sparse.csr_array  # (P, cells), damped.
    topics: np.ndarray  # (P,)


def pieces_of(
    sample: sparse.csr_array, counts: Packed, sizes: np.ndarray, key: int, mapper: Mapper = map
) -> Pieces:
    """Cut a sample (D, W) by the topics with these counts (W, T) and sizes (T,)."""
    n_rows = len(counts)
    n_topics = counts.width
    columns = _columns(sample, sizes)
    inverses = np.divide(1, sizes, out=np.zeros(n_topics), where=sizes > 0)
    phi = ranked_rows(counts, np.zeros(n_rows), inverses[None], columns)
    entries = Entries(
        indptr=sample.indptr.astype(np.int64),
        words=sample.indices.astype(np.int32),
        counts=sample.data.astype(np.float32),
        weights=np.ones(n_rows, np.float32),
        modalities=np.zeros(n_rows, np.int32),
        phi=phi.refs(),
    )
    votes = votes_of(entries, columns)
    n_slots = slot_counts(entries.indptr, n_topics)
    once_each = np.ones_like(entries.counts)

    def of_some(part: slice) -> sparse.csr_array:
        active = ActiveTopics(entries, columns, n_slots, part)
        active.choose(votes)
        active.fit(INNER_PASSES, discount=0)
        by_word = sample[part].tocsc()
        topics = np.empty(by_word.nnz, np.int32)
        random = np.array([keyed_hash(key, part.start)], np.uint64)
        active.entries = active.entries._replace(counts=once_each)
        active.draw_topics(random, by_word.indptr[:-1].astype(np.int64), topics)
        return _cut(by_word, topics, counts)

    parts = mapper(of_some, runs_of(lengths_of(entries.indptr) * n_slots, MOST_CELLS))
    pieces = sparse.vstack(list(parts), format="csr")
    topics = counts.topics[pieces.indices[pieces.indptr[:-1]]]
    order = np.argsort(topics, kind="stable")  # Then each topic's cells stay in the cache.
    return Pieces(pieces[order], topics[order])


def _columns(sample: sparse.csr_array, sizes: np.ndarray) -> Columns:
    is_alive = sizes > 0
    mean_length = sample.data.sum(dtype=np.float64) / sample.shape[0]
    prior = THETA_SMOOTHING * mean_length * sizes / sizes.sum()
    # The number of rows would let passive modalities bear on the result.
    smoothing = is_alive * PHI_SMOOTHING / np.count_nonzero(np.bincount(sample.indices))
    return columns_of(smoothing[None], prior, is_alive)


def _cut(by_word: sparse.csc_array, drawn: np.ndarray, counts: Packed) -> sparse.csr_array:
    """The pieces of some documents, given each entry's topic. One without a cell is left out."""
    cells = cells_of(counts.starts, counts.topics, by_word, drawn)
    has_cell = cells != NO_CELL
    places = by_word.indices[has_cell], cells[has_cell]
    shape = by_word.shape[0], len(counts.topics)
    by_document = sparse.csr_array((damped(by_word.data[has_cell]), places), shape)

    topics = counts.topics[by_document.indices]
    order = np.argsort(topics, kind="stable")
    owners = np.arange(shape[0]).repeat(lengths_of(by_document.indptr))
    numbers = (owners * counts.width + topics)[order]
    starts = np.flatnonzero(np.diff(numbers, prepend=-1, append=-2))
    arrays = by_document.data[order], by_document.indices[order], starts.astype(np.int32)
    pieces = sparse.csr_array(arrays, (len(starts) - 1, shape[1]))
    return pieces[lengths_of(starts) > 1]
