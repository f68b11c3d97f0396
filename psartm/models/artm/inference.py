"""The topics of a new document under ARTM."""

from collections.abc import Iterable

import numpy as np

from psartm.models.artm.transactions import parts_of
from psartm.models.folding import Folding
from psartm.models.inference import SparseThetas, Thetas
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.tables.table import Dense


class ArtmFolding(Folding):
    """Folding that reads every modality, and reads transactions as training did."""

    reads_all_modalities = True
    sparse_from = 1  # Only the sparse E-step makes a smoothed phi.

    def __init__(self, model: Model, hidden: Iterable[str] = ()) -> None:
        super().__init__(model, hidden)
        self.reads_edges = bool(model.vocabulary.types) and not model.settings["model"]["flatten"]

    def of_chunk(self, chunk: Chunk) -> Thetas:
        return self.sparse_of_chunk(chunk).dense(self.model.topics)

    def sparse_of_chunk(self, chunk: Chunk) -> SparseThetas:
        model = self.model
        options = self.model.settings["model"]
        if not self.reads_edges:
            return self.sparse_of_batch(chunk.batch(model.vocabulary.rows_of(chunk.tokens)))
        rows = model.vocabulary.rows_of(chunk.tokens)
        batch = chunk.batch(rows)
        edges, types = chunk.as_edges()
        phi = Dense(model.phi.rows(batch.rows).padded(), model.n_topics)
        type_weights = np.array([options["transactions"].get(name, 1) for name in types])
        parts = parts_of(
            edges.renumbered(rows).over(batch.rows), phi, self.weights[batch.rows], type_weights
        )
        return SparseThetas.joined([self._fitted(part.words) for part in parts])
