"""The topics' shares in each level, by least squares, with intervals.

The model is y_td = x_d b_t + e_td, where y_td is topic t's share of document d, and x_d holds the
document's level and its controls. The variances come from the residuals of whole clusters. A
residual holds both a document's own mix of topics and the error in fitting it, so the intervals
include both.

There are two steps. The first sums the moments, which give the estimates. It also deals the rows
into *hands*, so that each cluster lies in a single one. The second sums the residuals of each hand.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import add
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from psartm.analysis.effects.design import Design, Layout, last_columns
from psartm.analysis.effects.intervals import Estimates, Spread, on_simplex
from psartm.kernels.cluster_sums import ClusterSums, Totals
from psartm.storage.spool import Saved, SavedValues, Spool
from psartm.util.runner import Runner

T = TypeVar("T")

VALUES_AT_ONCE = 2**21
# The correction for bias leaves some, and topics that were learned from short documents are
# blurred. More documents reduce neither error. So two further standard errors are added: a part of
# the correction, and a part of all tokens that it moved. The values were chosen on planted topics.
DOUBT_OF_CORRECTION = 0.55
DOUBT_OF_MOVED = 0.14


class Sample(NamedTuple):
    """R rows of the regression, from D documents. A document has one for each level it is in."""

    documents: np.ndarray  # (R,)
    columns: sparse.csr_array  # (R, P + G), from `Layout.columns`.
    weights: np.ndarray  # (R,)
    clusters: np.ndarray  # (R,) int64. The rows of one cluster may depend on each other in any way.
    shares: sparse.csr_array  # (D, T): y.
    bias: sparse.csr_array  # (D, T): what was subtracted from y.
    n_capped: int = 0  # The documents that count as shorter than they are.


class Fitted(NamedTuple):
    """The result of a regression."""

    shares: Estimates  # (L, T)
    slopes: Estimates | None  # (T,): the change in the share for one unit, if levels have an order.
    p_values: np.ndarray | None  # (T,): of a slope of 0.
    n_clusters: int
    n_capped: int


class _Sums(NamedTuple):
    """Sums over some rows. All but the last are moments. See `Design`."""

    columns: sparse.csr_array
    shares: sparse.csr_array
    bias: sparse.csr_array
    moved: sparse.csr_array  # Of the absolute bias.
    n_capped: int


class _Rows(NamedTuple):
    """Rows with their own shares. A *cell* is all rows that have the same columns."""

    clusters: np.ndarray
    cells: np.ndarray  # A number that only the rows of one cell have in common.
    weights: np.ndarray
    # These are the arrays of CSR matrices, which SciPy is slow to cut up and to join.
    columns: "_Lines"
    shares: "_Lines"


class _Lines(NamedTuple):
    """The rows of a sparse matrix."""

    starts: np.ndarray
    places: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, rows: slice) -> Self:
        starts = matrix.indptr[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        return cls(starts - starts[0], matrix.indices[entries], matrix.data[entries])


def fit(
    layout: Layout, sample: Callable[[T], Sample], tasks: Sequence[T], runner: Runner, spool: Spool
) -> Fitted:
    """Fit all topics at once. `sample` gives the rows of a task."""
    deals: list[SavedValues] = []
    sums = None
    for own, deal in runner.map(partial(_summed_and_dealt, sample, len(tasks), spool), tasks):
        sums = own if sums is None else _added(sums, own)
        deals.append(deal)
    assert sums
    with threadpool_limits(1, "blas"):  # The number of threads would change the last bits.
        design = Design(layout, sums.columns)
        contrasts = design.contrasts(sums.shares)
        corrections = DOUBT_OF_CORRECTION * design.contrasts(sums.bias)
        doubts = np.hypot(corrections, DOUBT_OF_MOVED * design.contrasts(sums.moved))
        solution = design.solved(sums.shares)
    scattered = partial(_scattered, design, *solution, [deal.path for deal in deals])
    hands = np.column_stack([deal.offsets for deal in deals])
    totals = None
    for found in runner.map(scattered, hands):
        totals = found if totals is None else _added(totals, found)
    assert totals
    of_levels = contrasts[: design.n_levels]
    spread = Spread(totals, doubts, on_simplex(of_levels), design.level_weights)
    slopes = p_values = None
    if design.n_contrasts > design.n_levels:
        slopes, p_values = spread.slopes(contrasts[-1])
    return Fitted(spread.shares(of_levels), slopes, p_values, totals.n_clusters, sums.n_capped)


_Summable = TypeVar("_Summable", _Sums, Totals)


def _added(sums: _Summable, more: _Summable) -> _Summable:
    return type(sums)(*map(add, sums, more))


def _summed_and_dealt(
    sample_of: Callable[[T], Sample], n_hands: int, spool: Spool, task: T
) -> tuple[_Sums, SavedValues]:
    sample = sample_of(task)
    n_rows = len(sample.weights)
    entries = sample.weights, sample.documents, np.arange(n_rows + 1)
    weighted = sparse.csr_array(entries, (n_rows, sample.shares.shape[0]))
    transposed = sample.columns.T.tocsr()
    of_documents = transposed @ weighted
    sums = _Sums(
        columns=transposed @ sparse.diags_array(sample.weights, format="csr") @ sample.columns,
        shares=of_documents @ sample.shares,
        bias=of_documents @ sample.bias,
        moved=of_documents @ _absolute(sample.bias),
        n_capped=sample.n_capped,
    )
    return sums, spool.save_each(_dealt(sample, n_hands))


def _absolute(matrix: sparse.csr_array) -> sparse.csr_array:
    """SciPy's `abs` would first sort the entries of each row."""
    return sparse.csr_array((np.abs(matrix.data), matrix.indices, matrix.indptr), matrix.shape)


def _dealt(sample: Sample, n_hands: int) -> Iterator[_Rows]:
    """The rows of each hand.

    The rows that a cluster has in one cell become a single row with their mean. That changes no
    sum, and keeps a huge cluster from filling its hand.
    """
    cells = sample.columns @ np.random.default_rng(0).random(sample.columns.shape[1])
    hands = sample.clusters % n_hands
    order = np.lexsort((cells, sample.clusters, hands))
    is_first = np.roll(_ends(sample.clusters[order]) | _ends(cells[order]), 1)
    merged = np.cumsum(is_first) - 1
    firsts = order[is_first]
    weights = np.bincount(merged, sample.weights[order])
    parts = (sample.weights[order] / weights[merged]).astype(np.float32)
    starts = np.append(np.flatnonzero(is_first), len(order))
    shape = len(firsts), sample.shares.shape[0]
    shares = sparse.csr_array((parts, sample.documents[order], starts), shape) @ sample.shares
    shares.indices = shares.indices.astype(np.uint16)
    columns = sample.columns[firsts]
    for first, end in pairwise(np.searchsorted(hands[firsts], np.arange(n_hands + 1))):
        rows = slice(first, end)
        yield _Rows(
            clusters=sample.clusters[firsts[rows]],
            cells=cells[firsts[rows]],
            weights=weights[rows],
            columns=_Lines.of(columns, rows),
            shares=_Lines.of(shares, rows),
        )


def _scattered(
    design: Design,
    coefficients: np.ndarray,
    means: sparse.csr_array,
    deals: list[Path],
    hand: np.ndarray,
) -> Totals:
    """The sums over the clusters of one hand, which is given as its offset in each deal."""
    pieces: list[_Rows] = [Saved(*place).load() for place in zip(deals, hand.tolist(), strict=True)]
    n_columns, n_topics = coefficients.shape
    columns = _stacked([own.columns for own in pieces], n_columns + means.shape[0])
    shares = _stacked([own.shares for own in pieces], n_topics)
    clusters = np.concatenate([own.clusters for own in pieces])
    cells = np.concatenate([own.cells for own in pieces])
    weights = np.concatenate([own.weights for own in pieces]) / design.total_weight
    groups = last_columns(columns)
    order = np.lexsort((groups, clusters))
    ends_cluster = _ends(clusters[order])
    ends_group = _ends(groups[order]) | ends_cluster
    sums = ClusterSums(design.n_contrasts, design.rank, shares, weights)
    width = max(n_topics, design.n_contrasts, design.rank)
    step = 1 + VALUES_AT_ONCE // width
    if len(np.unique(cells)) <= step:
        step = 1 + len(order)
    for first in range(0, len(order), step):
        block = slice(first, first + step)
        rows = order[block]
        _, examples, places = np.unique(cells[rows], return_index=True, return_inverse=True)
        fitted = design.cells(columns[rows[examples]], coefficients, means)
        sums.add(fitted, rows, places, ends_group[block], ends_cluster[block])
    return sums.totals


def _stacked(pieces: list[_Lines], width: int) -> sparse.csr_array:
    starts = np.cumsum(np.concatenate([[0], *(np.diff(own.starts) for own in pieces)]))
    places = np.concatenate([own.places for own in pieces])
    values = np.concatenate([own.values for own in pieces])
    return sparse.csr_array((values, places, starts), (len(starts) - 1, width))


def _ends(keys: np.ndarray) -> np.ndarray:
    """Whether each key is the last of a run of equal ones."""
    ends = np.ones(len(keys), bool)
    ends[:-1] = keys[1:] != keys[:-1]
    return ends
