"""The start of a chain: topics are found by EM, and each token's first topic is drawn from them.

From random topics a chain needs hundreds of sweeps to come as far. The start does not change the
distribution that the chain samples.
"""

from typing import NamedTuple

import numpy as np

from psartm.models.artm.objective import Objective
from psartm.models.artm.options import ArtmOptions, ArtmTrainOptions
from psartm.models.artm.repairs import PASS_AGE
from psartm.models.artm.sparse import e_step
from psartm.models.artm.sparse.training import SparseArtm
from psartm.models.base import Setup
from psartm.models.batches import LoadedBatch
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.sparse_sums import SparseSums
from psartm.tables.table import Table
from psartm.tables.update import Blend, Summary, Update, Version

AGE = 95  # By then all topics are formed, and duplicates have been given new work three times.


class StartDirective(NamedTuple):
    """What the scheduler tells a worker with each batch before the first sweep."""

    step: e_step.SparseDirective
    is_drawing: bool


def word_objective(setup: Setup) -> Objective:
    """ARTM's objective for the words alone, with the user's regularizers."""
    options = ArtmOptions.for_words(setup.model, setup.corpus.vocabulary)
    return Objective(options, setup.regularizers, setup.corpus)


class EmStart:
    """Sparse ARTM for `n_updates` windows. An update has its topics already, and needs none."""

    def __init__(self, setup: Setup) -> None:
        own = Setup(
            setup.corpus, setup.model, ArtmTrainOptions(schedule="detsync", seed=setup.train.seed)
        )
        objective = word_objective(setup)
        self.artm = SparseArtm(own._replace(model=objective.options), objective)
        age_of_update = max(1, PASS_AGE // setup.corpus.n_batches)
        self.n_updates = 0 if setup.model.previous else AGE // age_of_update

    def is_over(self, summary: Summary) -> bool:
        return bool(summary["updates"][0] >= self.n_updates)

    def directive(self, summary: Summary) -> StartDirective:
        return StartDirective(self.artm.directive(1, summary, []), self.is_over(summary))

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: SparseSums, directive: StartDirective
    ) -> None:
        self.artm.batch_step(batch, table, sums, directive.step)

    def drawn_topics(
        self, batch: LoadedBatch, table: Rows, directive: StartDirective, starts: np.ndarray
    ) -> np.ndarray:
        """A topic for each token. Those of the batch's row r are at starts[r] : starts[r + 1]."""
        return self.artm.e_step.drawn_topics(batch, table.refs, directive.step, starts)

    def start(self, shard: Shard) -> Update:
        version = yield from self.artm.start(shard)
        return version._replace(summary=version.summary | {"updates": np.zeros(1)})

    def update(self, shard: Shard, old: Version, sums: Table, blend: Blend) -> Update:
        if self.artm.first.is_spectral and not self.artm.objective.is_regularized:
            blend = blend._replace(ends_pass=True)  # No pass ends here, and repairs wait for one.
        version = yield from self.artm.update(shard, old, sums, blend, 1)
        return version._replace(summary=version.summary | {"updates": old.summary["updates"] + 1})
