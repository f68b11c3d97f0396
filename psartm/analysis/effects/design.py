"""Weighted least squares, with a level and the controls as the columns."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from psartm.analysis.effects.controls import Control
from psartm.analysis.effects.levels import Levels
from psartm.kernels.cluster_sums import Cells
from psartm.util.errors import InputError

MOST_COLUMNS = 3000  # The cost grows with their cube. The groups do not count.
_ROUNDING = 1e-10


class Layout:
    """The columns of a regression: P for the levels and the controls, and then G groups.

    The groups are the values of the largest control of categories, which may have thousands. Their
    means are subtracted from the P other columns, which gives the same fit (Frisch, Waugh and
    Lovell). Without such a control, all rows are one group.
    """

    def __init__(self, levels: Levels, sizes: np.ndarray, controls: Sequence[Control]) -> None:
        """`sizes` (L,) are the levels' numbers of documents."""
        self.levels = levels
        self.sizes = sizes
        self.controls = controls
        partitions = [control for control in controls if control.is_partition]
        self._largest = max(partitions, key=lambda control: control.width, default=None)
        others = [control for control in controls if control is not self._largest]
        _check_size(others)
        self.n_columns = len(sizes) + sum(control.width for control in others)

    def columns(self, levels: np.ndarray, holders: Sequence[sparse.csr_array]) -> sparse.csr_array:
        """(R, P + G), for rows that have these levels (R,) and these values of each control."""
        columns = [sparse.eye_array(len(self.sizes), format="csr")[levels]]
        groups = sparse.csr_array(np.ones((len(levels), 1)))
        for control, own in zip(self.controls, holders, strict=True):
            if control is self._largest:
                groups = own @ control.columns
            else:
                columns.append(own @ control.columns)
        return sparse.hstack([*columns, groups], format="csr", dtype=np.float64).sorted_indices()


class Design:
    """The weight of each row in each contrast.

    The C contrasts are the levels' shares, and then their slope if they have positions. A share is
    the one that the level would have with the controls of the whole collection.

    A *moment* is the weighted sum over all rows of a column times a value.
    """

    def __init__(self, layout: Layout, moments: sparse.csr_array) -> None:
        """`moments` (P + G, P + G) are those of the columns themselves."""
        width = layout.n_columns
        self._n_columns = width
        self.n_levels = len(layout.sizes)
        self.total_weight = moments.diagonal()[width:].sum()
        weights = moments.diagonal() / self.total_weight
        self.level_weights = weights[: self.n_levels]
        self._group_weights = weights[width:]
        raw, self._means = self._divided(moments[:, :width])
        self._root, gram = self._factored(raw)
        # (C, L): each contrast as a sum of the levels' shares.
        mixtures = _mixtures(layout.levels, layout.sizes)
        self._overall = mixtures.sum(axis=1)
        self._negligible = 1e3 * _ROUNDING * np.abs(mixtures).max(axis=1)
        contrasts = np.zeros((len(mixtures), width))
        contrasts[:, : self.n_levels] = mixtures @ (np.eye(self.n_levels) - self.level_weights)
        self._directions = self._root @ (contrasts @ self._root).T  # (P, C)
        _check_told_apart(contrasts, self._directions.T @ gram, layout.controls)

    @property
    def n_contrasts(self) -> int:
        return len(self._overall)

    @property
    def rank(self) -> int:
        return self._root.shape[1]

    def contrasts(self, moments: sparse.csr_array) -> np.ndarray:
        """(C, T), for values that have these moments (P + G, T)."""
        centred, means = self._centred(moments)
        return np.outer(self._overall, self._group_weights @ means) + self._directions.T @ centred

    def solved(self, moments: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
        """The coefficients (P, T) and the groups' means (G, T) of such values."""
        centred, means = self._centred(moments)
        return self._root @ (self._root.T @ centred), means

    def cells(
        self, columns: sparse.csr_array, coefficients: np.ndarray, means: sparse.csr_array
    ) -> Cells:
        """What the fit says of rows that have these columns (cells, P + G)."""
        groups = last_columns(columns) - self._n_columns
        present, places = np.unique(groups, return_inverse=True)
        own = columns[:, : self._n_columns]
        usual = self._means[present]

        def centred(factor: np.ndarray) -> np.ndarray:
            """The product of the columns, less their groups' means, with a matrix."""
            return own @ factor - (usual @ factor)[places]

        influences = centred(self._directions) + self._overall
        # Without controls, a row has no part in another level's share. An exact 0 saves the work.
        influences[np.abs(influences) < self._negligible] = 0
        return Cells(
            influences=influences,
            predicted=centred(coefficients) + means[present].toarray()[places],
            whitened=centred(self._root),
            group_weights=self._group_weights[groups],
        )

    def _divided(self, moments: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
        """The P columns' moments for weights that sum to 1, and the groups' means."""
        shares = moments / self.total_weight
        inverses = sparse.diags_array(1 / self._group_weights, format="csr")
        return shares[: self._n_columns].toarray(), inverses @ shares[self._n_columns :]

    def _centred(self, moments: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
        raw, means = self._divided(moments)
        return raw - ((self._means.T * self._group_weights) @ means).toarray(), means

    def _factored(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A root (P, rank) of the Gram matrix's inverse, and that matrix. Columns may repeat."""
        gram = raw - ((self._means.T * self._group_weights) @ self._means).toarray()
        scales = 1 / np.sqrt(np.where(raw.diagonal() > 0, raw.diagonal(), 1))
        values, vectors = np.linalg.eigh(gram * np.outer(scales, scales))
        is_kept = values > _ROUNDING
        return scales[:, None] * vectors[:, is_kept] / np.sqrt(values[is_kept]), gram


def last_columns(columns: sparse.csr_array) -> np.ndarray:
    """(R,): each row's last column, which is that of its group."""
    return columns.indices[columns.indptr[1:] - 1]


def _mixtures(levels: Levels, sizes: np.ndarray) -> np.ndarray:
    shares = np.eye(len(levels.names))
    if levels.positions is None or len(shares) < 2:
        return shares
    offsets = levels.positions - np.average(levels.positions, weights=sizes)
    return np.vstack([shares, sizes * offsets / (sizes @ offsets**2)])


def _check_size(controls: Sequence[Control]) -> None:
    if sum(control.width for control in controls) > MOST_COLUMNS:
        widest = max(controls, key=lambda control: control.width)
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
