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
from psartm.util.iterables import runs_of

GENEROSITY, INNER_PASSES = 2, 30  # Here theta is the result, so it gets more slots and passes.


def fold_in(model: Model, batch: Batch, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return theta (D, T), and whether sparsing left a document no topic. `weights` is (R,)."""
    assert model.phi.smoothing is not None
    prior, live = model.topics.prior, ~model.topics.dead
    columns = columns_of(model.phi.smoothing, prior, live)
    modalities = model.vocabulary.modality_of_row[batch.rows]
    phi = model.phi.table.take(batch.rows).packed()
    rows = ranked_rows(phi, modalities, np.ones_like(model.phi.smoothing), columns)
    entries = Entries(
        batch.indptr, batch.words, batch.counts, weights.astype(np.float32), modalities, rows.refs()
    )
    n_passes = model.settings["train"]["inner_passes"] or INNER_PASSES
    thetas, has_topics = _thetas(entries, columns, prior, n_passes)
    is_blank = np.diff(batch.indptr) == 0
    if (fell_back := ~has_topics & ~is_blank).any():
        unsparsed = columns._replace(sparsing=0 * columns.sparsing)
        others, has_topics = _thetas(entries, unsparsed, np.maximum(prior, 0), n_passes)
        thetas[fell_back] = others[fell_back]
    thetas[is_blank | ~has_topics] = live / live.sum()
    return thetas, fell_back


def _thetas(
    entries: Entries, columns: Columns, prior: np.ndarray, n_passes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return norm(n_td + r_td) (D, T), and whether each document has anything to normalize."""
    votes, smoothing = votes_of(entries, columns), np.maximum(prior, 0).astype(np.float32)
    n_slots = slot_counts(entries.indptr, len(prior), GENEROSITY)
    thetas, totals = np.empty((len(n_slots), len(prior)), np.float32), np.empty(len(n_slots))
    for part in runs_of(np.diff(entries.indptr) * n_slots, MOST_CELLS):
        active = ActiveTopics(entries, columns, n_slots, part)
        active.choose(votes)
        active.fit(n_passes, discount=0)
        _, topics, counts, _ = active.slots
        counts[:] = np.maximum(counts + columns.sparsing[topics], 0)
        totals[part] = active.masses + smoothing.sum(dtype=np.float64)
        inverses = (1 / np.maximum(totals[part], 1e-30)).astype(np.float32)
        np.outer(inverses, smoothing, out=thetas[part])
        owners = active.owners[used := np.flatnonzero(counts)]
        thetas[part][owners, topics[used]] += counts[used] * inverses[owners]
    return thetas, totals > 1e-30
