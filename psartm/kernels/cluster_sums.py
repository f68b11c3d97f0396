"""The sums over clusters from which a regression's errors come: the sandwich estimate.

A contrast is a weighted sum of the rows' values, and a row's weight in it is its *influence*. A
cluster's *score* is that sum over the cluster's residuals. The fit has drawn the residuals toward
0. So each score is enlarged until its square is unbiased for independent rows. That is HC2 where
each row is a cluster, and the CR2 of Bell and McCaffrey where each cluster lies in one level of a
fit without controls.

C counts the contrasts, T the topics, and P the columns of the regression.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.compiler import helper, kernel

LEAST_FREEDOM = 1e-6  # A cluster with less has a coefficient all to itself.


class Totals(NamedTuple):
    """Sums over the clusters. A cluster's size is the sum of its absolute influences."""

    second: np.ndarray  # (C, T): of the scores' squares.
    third: np.ndarray  # (C, T): of their cubes.
    # (C, 4): of the sizes, their squares, their fourth powers, and the squares of those clusters
    # that leave no residual.
    sizes: np.ndarray
    n_clusters: int


class Cells(NamedTuple):
    """What the fit says of each cell. All rows of a cell have the same columns."""

    influences: np.ndarray  # (cells, C): a row's influence, divided by its weight.
    predicted: np.ndarray  # (cells, T)
    whitened: np.ndarray  # (cells, P): the columns in a basis in which they are orthonormal.
    group_weights: np.ndarray  # (cells,)


class _Rows(NamedTuple):
    """The weights (R,) of all rows, and their values in CSR form."""

    weights: np.ndarray
    starts: np.ndarray
    topics: np.ndarray
    values: np.ndarray


class _Open(NamedTuple):
    """Sums over the rows so far of the cluster that has not ended."""

    scores: np.ndarray  # (C, T)
    columns: np.ndarray  # (C, P): of the influence times the whitened columns.
    sizes: np.ndarray  # (C,)
    variances: np.ndarray  # (C,): of the squared influence over the weight.
    fitted: np.ndarray  # (C,): how much of that variance the groups' means have taken.
    in_group: np.ndarray  # (C,): of the influence, within the group that has not ended.


class ClusterSums:
    """Takes the rows in blocks. They are sorted by cluster, and within a cluster by group."""

    def __init__(
        self, n_contrasts: int, n_columns: int, values: sparse.csr_array, weights: np.ndarray
    ) -> None:
        """`values` (R, T) and `weights` (R,) are those of all rows, in any order."""
        n_topics = values.shape[1]
        second, third, scores = np.zeros((3, n_contrasts, n_topics))
        self.totals = Totals(second, third, np.zeros((n_contrasts, 4)), 0)
        self._open = _Open(scores, np.zeros((n_contrasts, n_columns)), *np.zeros((4, n_contrasts)))
        self._rows = _Rows(
            weights=weights,
            starts=np.asarray(values.indptr, np.int64),
            topics=np.asarray(values.indices, np.uint16),
            values=np.asarray(values.data, np.float32),
        )

    def add(
        self,
        cells: Cells,
        numbers: np.ndarray,
        places: np.ndarray,
        ends_group: np.ndarray,
        ends_cluster: np.ndarray,
    ) -> None:
        """Take the rows that have these `numbers`, and these `places` among the cells."""
        cells = Cells._make(map(np.ascontiguousarray, cells))
        totals = self.totals
        _add_rows(cells, self._rows, numbers, places, ends_group, ends_cluster, self._open, totals)
        self.totals = totals._replace(n_clusters=totals.n_clusters + int(ends_cluster.sum()))


@kernel
def _add_rows(
    cells: Cells,
    rows: _Rows,
    numbers: np.ndarray,
    places: np.ndarray,
    ends_group: np.ndarray,
    ends_cluster: np.ndarray,
    cluster: _Open,
    totals: Totals,
) -> None:
    """Add to `cluster` and `totals`."""
    for i, row in enumerate(numbers):
        cell = places[i]
        weight = rows.weights[row]
        influences = cells.influences[cell]
        for c in range(len(influences)):
            influence = weight * influences[c]
            if influence != 0:
                scores = cluster.scores[c]
                _add_scaled(scores, -influence, cells.predicted[cell])
                for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
                    scores[rows.topics[entry]] += influence * rows.values[entry]
                _add_scaled(cluster.columns[c], influence, cells.whitened[cell])
                cluster.sizes[c] += abs(influence)
                cluster.variances[c] += influence * influence / weight
                cluster.in_group[c] += influence
            if cluster.sizes[c] == 0:
                continue
            if ends_group[i]:
                cluster.fitted[c] += cluster.in_group[c] ** 2 / cells.group_weights[cell]
                cluster.in_group[c] = 0
            if ends_cluster[i]:
                _close(c, cluster, totals)


@helper
def _add_scaled(sums: np.ndarray, factor: float, values: np.ndarray) -> None:
    for i in range(len(sums)):
        sums[i] += factor * values[i]


@helper
def _close(c: int, cluster: _Open, totals: Totals) -> None:
    """Move the cluster's sums for one contrast into the totals."""
    fitted = cluster.fitted[c]
    columns = cluster.columns[c]
    for p in range(len(columns)):
        fitted += columns[p] * columns[p]
        columns[p] = 0
    freedom = 1 - fitted / cluster.variances[c]
    factor = 1 / np.sqrt(freedom) if freedom > LEAST_FREEDOM else 0.0
    scores = cluster.scores[c]
    second = totals.second[c]
    third = totals.third[c]
    for t in range(len(scores)):
        score = factor * scores[t]
        second[t] += score * score
        third[t] += score * score * score
        scores[t] = 0
    square = cluster.sizes[c] ** 2
    totals.sizes[c, 0] += cluster.sizes[c]
    totals.sizes[c, 1] += square
    totals.sizes[c, 2] += square * square
    if freedom <= LEAST_FREEDOM:
        totals.sizes[c, 3] += square
    cluster.sizes[c] = 0
    cluster.variances[c] = 0
    cluster.fitted[c] = 0
