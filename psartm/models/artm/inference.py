"""The topics of a new document under ARTM."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from psartm.models.artm.sparse.folding import SparseFolding
from psartm.models.artm.transactions import parts_of
from psartm.models.inference import FALLBACK, Folding, Thetas, joined
from psartm.storage.batch import Batch
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.tables.table import Dense


class ArtmFolding(Folding):
    """Folding that reads every modality, and reads transactions as training did."""

    reads_all_modalities = True

    def __init__(self, model: Model, hidden: Iterable[str] = ()) -> None:
        if model.phi.smoothing is not None:
            self.case = "sparse folding"
        super().__init__(model, hidden)
        self.reads_edges = bool(model.vocabulary.types) and not model.settings["model"]["flatten"]

    def of_batch(self, batch: Batch) -> Thetas:
        if self.model.phi.smoothing is None:
            return super().of_batch(batch)
        batch, flags = self.informative(batch)
        thetas, fell_back = self._sparse.thetas(batch)
        return Thetas(thetas, np.where(fell_back, FALLBACK, flags))

    @cached_property
    def _sparse(self) -> SparseFolding:
        return SparseFolding(self.model, self.weights)

    def of_chunk(self, chunk: Chunk) -> Thetas:
        model, options = self.model, self.model.settings["model"]
        if not self.reads_edges:
            return super().of_chunk(chunk)
        rows = model.vocabulary.rows_of(chunk.tokens)
        batch, (edges, types) = chunk.batch(rows), chunk.as_edges()
        phi = Dense(model.phi.rows(batch.rows).padded(), model.n_topics)
        type_weights = np.array([options["transactions"].get(name, 1) for name in types])
        parts = parts_of(
            edges.renumbered(rows).over(batch.rows), phi, self.weights[batch.rows], type_weights
        )
        return joined([self._fitted(part.words) for part in parts])
