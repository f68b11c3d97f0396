"""Weighted least squares, with a level and the controls as the columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.effects.controls import Control
from psartm.analysis.effects.levels import Levels
from psartm.util.errors import InputError

MOST_COLUMNS = 3000  # The cost grows with their cube. The groups do not count.
_ROUNDING = 1e-10


class Sample(NamedTuple):
    """The R rows of the regression. A document has one for each level that it is in."""

    documents: np.ndarray
    levels: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray  # The rows of one cluster may depend on each other in any way.


class Design:
    """The columns of a regression, and the weight of each row in each contrast.

    The C contrasts are the levels' shares, and then their slope if they have positions. A share is
    the one that the level would have with the controls of the whole collection.

    The largest control of categories gets no columns, since it may have thousands of values. They
    are *groups*, whose means are subtracted from the P other columns, which gives the same fit
    (Frisch, Waugh and Lovell). Without such a control, all rows are one group.
    """

    def __init__(self, levels: Levels, controls: Sequence[Control], sample: Sample) -> None:
        partitions = [control for control in controls if control.is_partition]
        largest = max(partitions, key=lambda control: control.columns.shape[1], default=None)
        others = [control for control in controls if control is not largest]
        _check_size(others)
        groups = np.zeros(len(sample.documents), np.int64)
        if largest:
            groups[:] = largest.columns[sample.documents].indices
        order = np.lexsort((groups, sample.clusters))
        self.sample = Sample._make(array[order] for array in sample)
        self.groups = groups[order]
        self.n_levels = len(levels.names)
        self._weights = self.sample.weights / sample.weights.sum()
        self.group_weights = np.bincount(self.groups, self._weights)
        indicators = sparse.eye_array(self.n_levels, format="csr")[self.sample.levels]
        columns = [control.columns[self.sample.documents] for control in others]
        self._columns = sparse.hstack([indicators, *columns], format="csr")
        self._means = self.group_means(slice(None), self._columns)
        self._root, gram = self._factored()
        # (C, L): each contrast as a sum of the levels' shares.
        self._mixtures = _mixtures(levels)
        self.level_weights = np.bincount(self.sample.levels, self._weights)
        self._contrasts = np.zeros((len(self._mixtures), len(gram)))
        self._contrasts[:, : self.n_levels] = self._mixtures @ (
            np.eye(self.n_levels) - self.level_weights
        )
        self._directions = self._root @ (self._contrasts @ self._root).T  # (P, C)
        _check_told_apart(self._contrasts, self._directions.T @ gram, controls)

    @property
    def n_contrasts(self) -> int:
        return len(self._contrasts)

    @property
    def rank(self) -> int:
        return self._root.shape[1]

    def weights(self, rows: slice) -> np.ndarray:
        """The weights of some rows. Those of all rows sum to 1."""
        return self._weights[rows]

    def group_means(self, rows: slice, values: sparse.csr_array) -> sparse.csr_array:
        """(groups, T): what the values of some rows add to each group's mean."""
        groups = self.groups[rows]
        entries = self._weights[rows] / self.group_weights[groups], (groups, np.arange(len(groups)))
        return sparse.csr_array(entries, (len(self.group_weights), len(groups))) @ values

    def moments(self, rows: slice, values: sparse.csr_array) -> np.ndarray:
        """(P, T): what the values of some rows add to the products with the columns."""
        return ((self._columns[rows].T * self._weights[rows]) @ values).toarray()

    def solved(self, moments: np.ndarray, means: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """The contrasts (C, T) and the coefficients (P, T), from the sums over all rows."""
        centred = moments - ((self._means.T * self.group_weights) @ means).toarray()
        overall = np.outer(self._mixtures.sum(axis=1), self.group_weights @ means)
        return overall + self._directions.T @ centred, self._root @ (self._root.T @ centred)

    def predicted(
        self, rows: slice, coefficients: np.ndarray, means: sparse.csr_array
    ) -> np.ndarray:
        """(rows, T): the fit of values that have these coefficients and these groups' means."""
        groups, places = np.unique(self.groups[rows], return_inverse=True)
        predicted = self._columns[rows] @ coefficients
        predicted += (means[groups] - self._means[groups] @ coefficients)[places]
        return predicted

    def influences(self, rows: slice) -> np.ndarray:
        """(rows, C): the weight of each row's value in each contrast."""
        relative = self._centred(rows, self._directions) + self._mixtures.sum(axis=1)
        # Without controls, a row has no part in another level's share. An exact 0 saves the work.
        relative[np.abs(relative) < 1e3 * _ROUNDING * np.abs(self._mixtures).max(axis=1)] = 0
        return relative * self._weights[rows, None]

    def whitened(self, rows: slice) -> np.ndarray:
        """(rows, rank): the columns in a basis in which they are orthonormal."""
        return self._centred(rows, self._root)

    def _centred(self, rows: slice, factor: np.ndarray) -> np.ndarray:
        """The product of the columns, less their groups' means, with a matrix."""
        groups, places = np.unique(self.groups[rows], return_inverse=True)
        return self._columns[rows] @ factor - (self._means[groups] @ factor)[places]

    def _factored(self) -> tuple[np.ndarray, np.ndarray]:
        """A root (P, rank) of the Gram matrix's inverse, and that matrix. Columns may repeat."""
        raw = ((self._columns.T * self._weights) @ self._columns).toarray()
        gram = raw - ((self._means.T * self.group_weights) @ self._means).toarray()
        scales = 1 / np.sqrt(np.where(raw.diagonal() > 0, raw.diagonal(), 1))
        values, vectors = np.linalg.eigh(gram * np.outer(scales, scales))
        is_kept = values > _ROUNDING
        return scales[:, None] * vectors[:, is_kept] / np.sqrt(values[is_kept]), gram


def _mixtures(levels: Levels) -> np.ndarray:
    shares = np.eye(len(levels.names))
    if levels.positions is None or len(shares) < 2:
        return shares
    sizes = levels.members.sum(axis=0)
    offsets = levels.positions - np.average(levels.positions, weights=sizes)
    return np.vstack([shares, sizes * offsets / (sizes @ offsets**2)])


def _check_size(controls: Sequence[Control]) -> None:
    if sum(control.columns.shape[1] for control in controls) > MOST_COLUMNS:
        widest = max(controls, key=lambda control: control.columns.shape[1])
        raise InputError(
            f"The control {widest.title} is too large. One control may have any number of values, "
            f"if each document has only one. The others may have {MOST_COLUMNS:,} together."
        )


def _check_told_apart(asked: np.ndarray, found: np.ndarray, controls: Sequence[Control]) -> None:
    misfits = np.abs(found - asked).max(axis=1)
    if controls and (misfits > 1e-4 * np.abs(asked).max(axis=1) + _ROUNDING).any():
        titles = " and ".join(control.title for control in controls)
        raise InputError(
            f"The field cannot be told apart from {titles}: some levels have a control's values "
            "all to themselves. Leave that control out. If it is a quantity, give --continuous."
        )
