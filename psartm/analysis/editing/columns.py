"""The topics of an edited model: their probabilities, their smoothing and their sizes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from psartm.analysis.editing.plan import Plan
from psartm.kernels.products import sparse_matmul
from psartm.models.families import family_of
from psartm.storage.model import Model
from psartm.tables.phi import VALUES_AT_ONCE
from psartm.tables.table import Dense, Packed, Table

DEAD_SHARE = 1e-4  # A topic is dead if the dropped words leave it less than this of its tokens.


class Columns:
    """Adds the counts of merged topics, removes rows, and normalizes the columns that changed.

    The result is what training would have stored for those counts, so an update can recover them.
    """

    def __init__(self, model: Model, plan: Plan) -> None:
        self._model = model
        self._plan = plan
        vocabulary = model.vocabulary
        old = model.arrays["sizes"]
        self._spans = list(vocabulary.modalities.values())
        main = list(vocabulary.modalities).index(model.main_modality)
        n_rows = np.c_[[len(rows) for rows in self._spans]]
        # (M, T): the counts and the smoothing that each column of phi was divided by.
        masses = (old + model.arrays["smoothing"][:, None] * n_rows) * ~model.topics.dead
        self._mixings = [plan.mixing(own).astype(np.float32) for own in masses]
        self._masses = plan.combined(np.add, masses)
        self._n_live = plan.combined(np.add, (~model.topics.dead).astype(int))

        lost, is_changed = self._losses()
        left = np.maximum(old - lost, 0)
        self.sizes = plan.combined(np.add, left)
        self.dead = plan.combined(np.logical_and, model.topics.dead)
        self.dead |= self.sizes[main] < DEAD_SHARE * plan.combined(np.add, old[main])
        self.shares = self._shares(left[main] / np.where(old[main] > 0, old[main], 1))
        self.fractions = np.ones(len(plan.members))  # See `Halves`. Here no topic is divided.

        floor = self._floor()
        self.smoothing = floor
        totals = self._sums() if is_changed.any() else 0 * self.sizes
        if floor is not None:
            totals += floor * np.c_[[plan.keeps_row[own].sum() for own in self._spans]]
        # (M, N): what each column is divided by.
        self._divisors = np.where(is_changed & (totals > 0), totals, 1)
        self._divisors[:, is_changed.any(axis=0) & self.dead] = np.inf
        if floor is not None:
            self.smoothing = floor / self._divisors

    def blocks(self) -> Iterator[Table]:
        table = self._model.phi.table
        if not self._plan.changes_phi:
            yield table
            return
        for modality, rows in self._mixed_blocks():
            rows.data /= self._divisors[modality].astype(np.float32)[rows.indices]
            rows.eliminate_zeros()
            block = Packed.of(rows).sorted()
            yield Dense(block.padded(), block.width) if isinstance(table, Dense) else block

    def _losses(self) -> tuple[np.ndarray, np.ndarray]:
        """The tokens (M, T) that go with the lost rows, and which columns (M, N) change."""
        model = self._model
        plan = self._plan
        lost = np.zeros(model.arrays["sizes"].shape)
        is_touched = np.zeros(lost.shape, bool)
        for row in plan.lost_rows:
            modality = model.vocabulary.modality_of_row[row]
            is_touched[modality] |= model.phi.rows(np.array([row])).array()[0] > 0
            if row not in plan.heirs:
                lost[modality] += model.counts(slice(row, row + 1)).toarray()[0]
        return lost, plan.combined(np.logical_or, is_touched) | (self._n_live > 1)

    def _shares(self, kept: np.ndarray) -> np.ndarray:
        """`kept` (T,) is the part of each topic's tokens that stays."""
        model = self._model
        if not self._plan.changes_phi:
            return model.topics.shares
        shares = self._plan.combined(np.add, model.topics.shares * kept) * ~self.dead
        return shares / (shares.sum() or 1) if family_of(model).has_probabilities else shares

    def _floor(self) -> np.ndarray | None:
        """The smoothing (M, N) before normalizing. A merged topic is smoothed once, like any."""
        old = self._model.phi.smoothing
        if old is None:
            return None
        mixed = np.array(list(map(sparse_matmul, old, self._mixings)))
        return mixed / np.maximum(self._n_live, 1)

    def _sums(self) -> np.ndarray:
        sums = np.zeros(self.sizes.shape)
        for modality, rows in self._mixed_blocks():
            sums[modality] += np.bincount(rows.indices, rows.data, rows.shape[1])
        return sums

    def _mixed_blocks(self) -> Iterator[tuple[int, sparse.csr_array]]:
        """The rows that stay, with the new columns before normalizing, and their modality."""
        table = self._model.phi.table
        step = 1 + VALUES_AT_ONCE * len(table) // max(1, table.values.size)
        for modality, span in enumerate(self._spans):
            rows = span.start + np.flatnonzero(self._plan.keeps_row[span.start : span.stop])
            for first in range(0, len(rows), step):
                block = table.take(rows[first : first + step]).packed()
                mixed = sparse_matmul(block.matrix(), self._mixings[modality])
                if self._model.phi.smoothing is None and (self._n_live > 1).any():
                    mixed = mixed - self._repeated_beta(block, modality)
                    np.maximum(mixed.data, 0, out=mixed.data)
                yield modality, mixed

    def _repeated_beta(self, block: Packed, modality: int) -> sparse.csr_array:
        """Where phi includes beta, a sum of k topics holds it k - 1 times too often."""
        members = (self._mixings[modality] > 0).multiply(self._n_live > 1).astype(np.float32)
        repeats = replace(block, values=np.ones_like(block.values)).matrix() @ members.tocsr()
        betas = self._model.arrays["smoothing"][modality] / np.maximum(
            self._masses[modality], 1e-30
        )
        repeats.data = (repeats.data - 1) * betas.astype(np.float32)[repeats.indices]
        return repeats
