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
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.tables.cache import RowStore
from psartm.util.iterables import lengths_of, runs_of

GENEROSITY, INNER_PASSES = 2, 30  # Here theta is the result, so it gets more slots and passes.


class SparseFolding:
    """Holds a model in the form that the E-step reads, so that a batch needs no preparation."""

    def __init__(self, model: Model, weights: np.ndarray) -> None:
        """`weights` is (W,). A batch may have only those rows whose weight is not 0."""
        assert model.phi.smoothing is not None
        prior, live = model.topics.prior, ~model.topics.dead
        self._columns = columns_of(model.phi.smoothing, prior, live)
        self._smoothing = np.maximum(prior, 0).astype(np.float32)
        self._prior_mass = self._smoothing.sum(dtype=np.float64)
        self._uniform, self._weights = live / live.sum(), weights.astype(np.float32)
        self._modalities = model.vocabulary.modality_of_row
        self._n_passes = model.settings["train"]["inner_passes"] or INNER_PASSES
        self._phi = RowStore(len(weights))
        for modality, span in enumerate(model.vocabulary.modalities.values()):
            if weights[rows := slice(span.start, span.stop)].any():
                own = self._columns._replace(smoothing=self._columns.smoothing[[modality]])
                phi, ones = model.phi.table[rows].packed(), np.ones((1, len(prior)))
                self._phi.put(np.array(span), ranked_rows(phi, np.zeros(len(phi)), ones, own))

    def thetas(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Return theta (D, T), and whether sparsing left a document no topic."""
        entries = Entries(
            indptr=batch.indptr,
            words=batch.words,
            counts=batch.counts,
            weights=self._weights[batch.rows],
            modalities=self._modalities[batch.rows],
            phi=self._phi.get(batch.rows).refs,
        )
        thetas, has_topics = self._fitted(entries, self._columns)
        is_blank = lengths_of(batch.indptr) == 0
        if (fell_back := ~(has_topics | is_blank)).any():
            unsparsed = self._columns._replace(sparsing=0 * self._columns.sparsing)
            others, has_topics = self._fitted(entries, unsparsed)
            thetas[fell_back] = others[fell_back]
        thetas[is_blank | ~has_topics] = self._uniform
        return thetas, fell_back

    def _fitted(self, entries: Entries, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        """Return norm(n_td + r_td) (D, T), and whether each document has anything to normalize."""
        votes, n_topics = votes_of(entries, columns), len(self._smoothing)
        n_slots = slot_counts(entries.indptr, n_topics, GENEROSITY)
        thetas, totals = np.empty((len(n_slots), n_topics), np.float32), np.empty(len(n_slots))
        for part in runs_of(lengths_of(entries.indptr) * n_slots, MOST_CELLS):
            active = ActiveTopics(entries, columns, n_slots, part)
            active.choose(votes)
            active.fit(self._n_passes, discount=0)
            _, topics, counts, _ = active.slots
            counts[:] = np.maximum(counts + columns.sparsing[topics], 0)
            totals[part] = active.masses + self._prior_mass
            inverses = (1 / np.maximum(totals[part], 1e-30)).astype(np.float32)
            np.multiply(inverses[:, None], self._smoothing, out=thetas[part])
            owners = active.owners[used := counts.nonzero()[0]]
            thetas[part][owners, topics[used]] += counts[used] * inverses[owners]
        return thetas, totals > 1e-30
