"""The topics of documents under a sparse model. It is the E-step with more care."""

import numpy as np

from psartm.kernels.active.arrays import Columns, Entries
from psartm.kernels.active.voting import votes_of
from psartm.models.artm.sparse.active import (
    MOST_CELLS,
    ActiveTopics,
    columns_of,
    ranked_rows,
    slot_counts,
)
from psartm.models.inference import SparseThetas
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.tables.cache import RowStore
from psartm.tables.table import Packed, nothing, stacked
from psartm.util.iterables import lengths_of, runs_of

# Here theta is the result, so it gets more slots and passes.
GENEROSITY = 2
INNER_PASSES = 30


class SparseFolding:
    """Holds a model in the form that the E-step reads, so that a batch needs no preparation."""

    def __init__(self, model: Model, weights: np.ndarray) -> None:
        """`weights` is (W,). A batch may have only those rows whose weight is not 0."""
        assert model.phi.smoothing is not None
        prior = model.topics.prior
        live = ~model.topics.dead
        self._columns = columns_of(model.phi.smoothing, prior, live)
        self._n_topics = len(prior)
        self._prior_mass = np.maximum(prior, 0).astype(np.float32).sum(dtype=np.float64)
        self._weights = weights.astype(np.float32)
        self._modalities = model.vocabulary.modality_of_row
        self._n_passes = model.settings["train"]["inner_passes"] or INNER_PASSES
        self._phi = RowStore(len(weights))
        for modality, span in enumerate(model.vocabulary.modalities.values()):
            rows = slice(span.start, span.stop)
            if weights[rows].any():
                own = self._columns._replace(smoothing=self._columns.smoothing[[modality]])
                phi = model.phi.table[rows].packed()
                ones = np.ones((1, len(prior)))
                self._phi.put(np.array(span), ranked_rows(phi, np.zeros(len(phi)), ones, own))

    def thetas(self, batch: Batch) -> SparseThetas:
        entries = Entries(
            indptr=batch.indptr,
            words=batch.words,
            counts=batch.counts,
            weights=self._weights[batch.rows],
            modalities=self._modalities[batch.rows],
            phi=self._phi.get(batch.rows).refs,
        )
        own, rest = self._fitted(entries, self._columns)
        is_blank = lengths_of(batch.indptr) == 0
        fell_back = (rest == 0) & ~is_blank
        if fell_back.any():
            unsparsed = self._columns._replace(sparsing=0 * self._columns.sparsing)
            others, other_rest = self._fitted(entries, unsparsed)
            rows = np.arange(len(own))
            rows[fell_back] += len(own)
            own = stacked([own, others]).take(rows).packed()
            rest[fell_back] = other_rest[fell_back]
        rest[is_blank] = 0
        return SparseThetas.flagged(own, rest, is_blank, fell_back)

    def _fitted(self, entries: Entries, columns: Columns) -> tuple[Packed, np.ndarray]:
        """Return the own shares, and 1 / the sum of n_td + r_td. That is 0 if the sum is."""
        votes = votes_of(entries, columns)
        n_slots = slot_counts(entries.indptr, self._n_topics, GENEROSITY)
        inverses = np.zeros(len(n_slots), np.float32)
        parts = [nothing(0, self._n_topics, np.float32)]
        for part in runs_of(lengths_of(entries.indptr) * n_slots, MOST_CELLS):
            active = ActiveTopics(entries, columns, n_slots, part)
            active.choose(votes)
            active.fit(self._n_passes, discount=0)
            starts, topics, counts, _ = active.slots
            counts[:] = np.maximum(counts + columns.sparsing[topics], 0)
            totals = active.masses + self._prior_mass
            np.divide(1, totals, out=inverses[part], where=totals > 1e-30)
            shares = counts * inverses[part][active.owners]
            parts.append(Packed(starts, topics, shares, self._n_topics).only(shares > 0))
        matrix = stacked(parts).matrix()
        matrix.sort_indices()
        return Packed.of(matrix), inverses
