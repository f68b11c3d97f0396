"""The topics of a model in which some are split: their probabilities, smoothing and sizes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.editing.lines import Lines
from psartm.analysis.editing.plan import Plan
from psartm.models.survey.division import halves_of, quotients
from psartm.storage.model import Model
from psartm.tables.table import Dense, Packed, Table, stacked


class _Divided(NamedTuple):
    """One modality of 2S halves. Those that stay come first, and then those that leave."""

    phi: sparse.csr_array  # (R, 2S) float32
    fractions: np.ndarray  # (2S,): the half's part of its topic's tokens.
    floors: np.ndarray  # (2S,): see `Phi.smoothing`.


class Halves:
    """Divides the counts of the split topics, and smooths each half like any topic.

    The result is what training would have stored for those counts, so an update can recover them.
    """

    def __init__(self, model: Model, plan: Plan, lines: Lines) -> None:
        self._model = model
        self._plan = plan
        self._lines = lines
        parts = [self._divided(*pair) for pair in enumerate(model.vocabulary.modalities)]
        self._phi = sparse.vstack([part.phi for part in parts], format="csr")

        fractions = np.ones((len(parts), len(plan.leaders)))
        fractions[:, plan.halves] = [part.fractions for part in parts]
        # (N,): each topic's part of the words of the topic that it comes from.
        self.fractions = fractions[list(model.vocabulary.modalities).index(model.main_modality)]
        self.sizes = model.arrays["sizes"][:, plan.leaders] * fractions
        self.shares = model.topics.shares[plan.leaders] * self.fractions
        self.dead = model.topics.dead[plan.leaders]
        self.smoothing = None
        if model.phi.smoothing is not None:
            self.smoothing = model.phi.smoothing[:, plan.leaders]
            self.smoothing[:, plan.halves] = [part.floors for part in parts]

    def blocks(self) -> Iterator[Table]:
        table = self._model.phi.table
        plan = self._plan
        sources = plan.leaders.copy()
        sources[plan.halves] = table.width + np.arange(len(plan.halves))
        for rows in self._model.phi.row_blocks():
            both = sparse.hstack([table[rows].packed().matrix(), self._phi[rows]], format="csr")
            block = Packed.of(both[:, sources]).sorted()
            yield Dense(block.padded(), block.width) if isinstance(table, Dense) else block

    def _divided(self, modality: int, name: str) -> _Divided:
        model = self._model
        topics = self._plan.split
        rows = model.vocabulary.span(name)
        n_rows = rows.stop - rows.start
        old = self._split_columns(name)
        counts = model.counts_in(old, rows)[:, topics]
        leaving = halves_of(counts, self._lines.shares, self._lines.tilts[rows])
        halves = sparse.hstack([counts - leaving, leaving], format="csr")
        fractions = quotients(_sums(halves), np.tile(_sums(counts), 2))

        # What phi holds besides the counts is smoothing, and each half gets all of it.
        beta = model.arrays["smoothing"][modality]
        masses = model.arrays["sizes"][modality, topics] + beta * n_rows
        floors = np.zeros(2 * len(topics))
        if model.phi.smoothing is None:
            added = old.matrix()[:, topics].astype(np.float64)
            added.data = np.minimum(added.data * masses[added.indices], beta)
            halves = halves + sparse.hstack([added, added], format="csr")
        else:
            floors = np.tile(model.phi.smoothing[modality, topics] * masses, 2)
        totals = _sums(halves) + floors * n_rows
        halves.data = quotients(halves.data, totals[halves.indices]).astype(np.float32)
        halves.eliminate_zeros()
        return _Divided(halves, fractions, quotients(floors, totals))

    def _split_columns(self, modality: str) -> Packed:
        """One modality of phi, in which all other topics are empty."""
        phi = self._model.phi
        blocks = (phi.table[rows].packed() for rows in phi.row_blocks(modality))
        return stacked([block.only(np.isin(block.topics, self._plan.split)) for block in blocks])


def _sums(columns: sparse.csr_array) -> np.ndarray:
    return np.bincount(columns.indices, columns.data, columns.shape[1])
