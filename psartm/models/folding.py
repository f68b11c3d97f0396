"""Finding a document's theta by iteration, with phi held fixed."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from psartm.kernels.folding import Pace, fold
from psartm.kernels.thetas import Step, Words
from psartm.models.artm.sparse.active import SPARSE_FROM
from psartm.models.artm.sparse.folding import SparseFolding
from psartm.models.inference import Inference, SparseThetas, Thetas
from psartm.storage.batch import Batch
from psartm.storage.model import Model
from psartm.tables.table import Dense
from psartm.util.iterables import lengths_of

MOST_PASSES = 50  # Here theta is the result, so it may take more iterations than in training.
PACE = Pace(momentum=np.float32(0.6), tolerance=np.float32(1e-3))
STEADY = Pace(momentum=np.float32(0), tolerance=np.float32(0))
# With more topics than this, those that have less than SMALL_COUNT tokens of a document are pooled.
POOLED_ABOVE = 64
SMALL_COUNT = 0.05


class Folding(Inference):
    """Fits theta by the E-step. With many topics and a sparse phi, it is the sparse E-step."""

    case = "folding"
    sparse_from = SPARSE_FROM  # Topics.

    def __init__(self, model: Model, hidden: Iterable[str] = ()) -> None:
        self._is_sparse = model.phi.smoothing is not None and model.n_topics >= self.sparse_from
        if self._is_sparse:
            self.case = "sparse folding"
        super().__init__(model, hidden)

    def of_batch(self, batch: Batch) -> Thetas:
        return self.sparse_of_batch(batch).dense(self.model.topics)

    def sparse_of_batch(self, batch: Batch) -> SparseThetas:
        if self._is_sparse:
            return self._sparse.thetas(self.informative(batch)[0])
        # Smoothed rows must be unpacked, so leaving out the useless ones saves time.
        if self.model.phi.smoothing is not None:
            batch, _ = self.informative(batch)
        phi = self.model.phi.for_computing(batch.rows)
        return self._fitted(Words.of(batch, phi.refs, self.weights[batch.rows]))

    def _fitted(self, words: Words) -> SparseThetas:
        n_topics = self.model.n_topics
        pace = STEADY if self.model.settings["train"]["inner_passes"] else PACE
        small = SMALL_COUNT if n_topics > POOLED_ABOVE else 0
        own, rest, fell_back = fold(words, self._step, pace, small)
        ends = (words.weights[words.words] > 0).nonzero()[0].searchsorted(words.indptr)
        packed = Dense(own, n_topics).packed()
        return SparseThetas.flagged(packed, rest, lengths_of(ends) == 0, fell_back)

    @cached_property
    def _step(self) -> Step:
        inner_passes = self.model.settings["train"]["inner_passes"] or MOST_PASSES
        return Step.of(self.model.topics.prior, inner_passes)

    @cached_property
    def _sparse(self) -> SparseFolding:
        return SparseFolding(self.model, self.weights)
