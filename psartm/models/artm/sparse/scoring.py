"""The user's document scores in a sparse training."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from psartm.kernels.active.arrays import Columns
from psartm.kernels.thetas import Step
from psartm.models.artm.base import Artm
from psartm.models.artm.sparse.active import MOST_CELLS, ActiveTopics
from psartm.models.batches import LoadedBatch
from psartm.storage.batch import Card
from psartm.tables.cache import Rows
from psartm.tables.table import Dense, dense, unpacked
from psartm.util.iterables import runs_of

INNER_PASSES = 10  # For the scores that fit a theta themselves.


@dataclass(frozen=True)
class BlockScorer:
    """Adds one batch's score parts to `parts`. A score sees a few documents at a time, densely."""

    family: Artm
    loaded: LoadedBatch
    table: Rows
    columns: Columns
    parts: defaultdict[str, float]

    def add(self, documents: slice, active: ActiveTopics | None = None) -> None:
        """`active` has the topics of these documents, unless they are held out."""
        family = self.family
        loaded = self.loaded
        if not family.board.scores_documents(loaded.is_test):
            return
        prior = (self.columns.prior + self.columns.sparsing)[:-1]
        step = Step.of(prior, INNER_PASSES, collapsed=True)
        sizes = (np.diff(loaded.batch.indptr)[documents] + 1) * family.n_topics
        for group in runs_of(sizes, 4 * MOST_CELLS):
            own = slice(documents.start + group.start, documents.start + group.stop)
            batch = loaded.batch.part(own, family.board.rows)
            thetas = None
            if active:
                thetas = np.maximum(active.counts(documents=group) + prior, 0)
                thetas /= np.maximum(thetas.sum(axis=1, keepdims=True), 1e-30)
            part = replace(loaded, batch=batch, cards=partial(self._cards, own))
            phi = cache(partial(self._phi, batch.rows))
            for name, value in family.board_parts(part, phi, step, thetas).items():
                self.parts[name] += value

    def _phi(self, rows: np.ndarray) -> Dense:
        refs = self.table.refs[np.searchsorted(self.loaded.rows, rows)]
        values = unpacked(refs, self.family.width, np.float32).array()
        values += self.columns.smoothing[self.family.vocabulary.modality_of_row[rows]]
        return dense(values[:, :-1])

    def _cards(self, documents: slice) -> Sequence[Card]:
        return self.loaded.cards()[documents]
