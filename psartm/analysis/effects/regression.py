"""The topics' shares in each level, by least squares, with intervals.

The model is y_td = x_d b_t + e_td, where y_td is topic t's share of document d, and x_d holds the
document's level and its controls. The variances come from the residuals of whole clusters. A
residual holds both a document's own mix of topics and the error in fitting it, so the intervals
include both.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.effects.design import Design
from psartm.analysis.effects.intervals import Estimates, Spread, on_simplex
from psartm.kernels.cluster_sums import ClusterSums

VALUES_AT_ONCE = 2**21
# The correction for bias leaves some, and topics that were learned from short documents are
# blurred. More documents reduce neither error. So two further standard errors are added: a part of
# the correction, and a part of all tokens that it moved. The values were chosen on planted topics.
DOUBT_OF_CORRECTION, DOUBT_OF_MOVED = 0.55, 0.14


class Fitted(NamedTuple):
    """The result of a regression."""

    shares: Estimates  # (L, T)
    slopes: Estimates | None  # (T,): the change in the share for one unit, if levels have an order.
    p_values: np.ndarray | None  # (T,): of a slope of 0.


class _Solution(NamedTuple):
    contrasts: np.ndarray  # (C, T)
    coefficients: np.ndarray  # (P, T)
    means: sparse.csr_array  # (groups, T)


def fit(design: Design, shares: sparse.csr_array, bias: sparse.csr_array) -> Fitted:
    """Fit all topics at once. `shares` is y (D, T), and `bias` is what was subtracted from it."""
    solution = _solved(design, _blocks(design, shares))
    corrections = _solved(design, _blocks(design, bias)).contrasts
    moved = _solved(design, ((rows, abs(own)) for rows, own in _blocks(design, bias))).contrasts
    doubts = np.hypot(DOUBT_OF_CORRECTION * corrections, DOUBT_OF_MOVED * moved)
    sums = ClusterSums(design.n_contrasts, shares.shape[1], design.rank)
    clusters = design.sample.clusters
    ends_cluster = np.append(clusters[1:] != clusters[:-1], True)
    ends_group = np.append(design.groups[1:] != design.groups[:-1], True) | ends_cluster
    for rows, values in _blocks(design, shares):
        sums.add(
            influences=design.influences(rows),
            residuals=values - design.predicted(rows, solution.coefficients, solution.means),
            whitened=design.whitened(rows),
            weights=design.weights(rows),
            group_weights=design.group_weights[design.groups[rows]],
            ends_group=ends_group[rows],
            ends_cluster=ends_cluster[rows],
        )
    of_levels = solution.contrasts[: design.n_levels]
    spread = Spread(sums.totals, doubts, on_simplex(of_levels), design.level_weights)
    if design.n_contrasts == design.n_levels:
        return Fitted(spread.shares(of_levels), None, None)
    return Fitted(spread.shares(of_levels), *spread.slopes(solution.contrasts[-1]))


def _blocks(design: Design, values: sparse.csr_array) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Some rows of the regression at a time, with the values of their documents."""
    documents = design.sample.documents
    step = 1 + VALUES_AT_ONCE // max(values.shape[1], design.n_contrasts, design.rank)
    for first in range(0, len(documents), step):
        rows = slice(first, first + step)
        yield rows, values[documents[rows]].astype(np.float64)


def _solved(design: Design, blocks: Iterable[tuple[slice, sparse.csr_array]]) -> _Solution:
    moments = means = 0
    for rows, values in blocks:
        moments = moments + design.moments(rows, values)
        means = means + design.group_means(rows, values)
    return _Solution(*design.solved(np.asarray(moments), means), means)
