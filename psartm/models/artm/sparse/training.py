"""The training of ARTM with the sparse E-step."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from psartm.models.artm.base import Artm
from psartm.models.artm.objective import Objective
from psartm.models.artm.sparse.active import MOST_CELLS
from psartm.models.artm.sparse.e_step import SparseDirective, SparseEStep
from psartm.models.artm.sparse.growth import FIRST_TOPICS
from psartm.models.artm.sparse.m_step import SparseMStep, columns_in
from psartm.models.artm.sparse.result import sparse_result
from psartm.models.artm.sparse.scoring import BlockScorer
from psartm.models.artm.tokens import token_counts
from psartm.models.artm.watch import watched_parts
from psartm.models.base import Result, Setup, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.interface import Scores
from psartm.models.options import Pace
from psartm.models.passive import Selection
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.sparse_sums import SparseAccumulator, SparseSums
from psartm.tables.table import Table
from psartm.tables.update import Blend, Rounds, Summary, Update, Version

BETA = 0.005
FIRST_CLUSTERS = 128  # More topics are formed by dividing these.
# Once topics with so many tokens have settled, documents get twice the slots. Smaller topics are
# limited by their data, and gain too little for the time.
REFINING_AGE = 96
REFINING_TOKENS = 10_000


class SparseArtm(Artm[SparseDirective, SparseSums]):
    """The family that joins the sparse E-step and M-step."""

    # The loss goes on falling slowly after held-out documents have ceased to gain.
    plain_pace = Pace(tolerance=5e-3)

    def __init__(self, setup: Setup, objective: Objective) -> None:
        super().__init__(setup, objective)
        self.width = self.n_topics + 1  # With the prior column.
        self.beta = BETA * token_counts(self.vocabulary)[self.main]
        if objective.options.beta is not None:
            self.beta = objective.options.beta
        self.e_step = SparseEStep(
            objective, self.vocabulary, self.train.seed, self.train.inner_passes
        )

    @property
    def variant(self) -> list[str]:
        return ["sparse", *super().variant]

    @cached_property
    def _m_step(self) -> SparseMStep:
        return SparseMStep(
            self.objective,
            self.vocabulary,
            self.first,
            self.repairs,
            self.previous,
            self.e_step.scales,
            self.beta,
            self.train.seed,
        )

    @property
    def first_bytes(self) -> int:
        """A word starts in all first topics, and later has at most a few for each document."""
        nonzeros = np.minimum(self.vocabulary.document_frequency * 2, self.n_topics // 4)
        return 6 * int(np.maximum(nonzeros, FIRST_TOPICS).sum())

    @property
    def step_bytes(self) -> int:
        return 32 * MOST_CELLS

    def accumulator(self) -> SparseAccumulator:
        return SparseAccumulator(self.layout.n_rows, self.width)

    def directive(
        self, pass_number: int, summary: Summary, history: Sequence[Scores]
    ) -> SparseDirective:
        pass_number += self.passes_before
        has_terms = bool(self.e_step.terms(pass_number))
        sizes = self.objective.topic_sizes(summary) if has_terms else np.empty(0)
        tokens = self.corpus.totals[:, self.main].sum() / self.n_topics
        is_watched = self.is_watched(pass_number, history)
        has_settled = not is_watched if self.pace.is_watched else summary["age"][0] >= REFINING_AGE
        generosity = 2 if has_settled and tokens >= REFINING_TOKENS else 1
        return SparseDirective(pass_number, columns_in(summary), generosity, sizes, is_watched)

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: SparseSums, directive: SparseDirective
    ) -> dict[str, float]:
        parts = defaultdict[str, float](float, unexplained=0, fallbacks=0)
        if directive.is_watched and not batch.is_test:
            batch, watched = self.watch.divided(batch)
            parts |= self._watched_parts(batch, watched, table, directive)
        scorer = BlockScorer(self, batch, table, directive.columns, parts)
        if batch.is_test:
            scorer.add(slice(0, batch.batch.n_documents))
        else:
            for documents, active in self.e_step.run(batch, table.refs, sums, directive, parts):
                scorer.add(documents, active)
        return dict(parts)

    def _watched_parts(
        self, batch: LoadedBatch, watched: Selection, table: Rows, directive: SparseDirective
    ) -> dict[str, float]:
        own = replace(batch, batch=watched.batch, split=None)
        parts = defaultdict[str, float](float)
        for _ in self.e_step.run(own, table.refs[watched.places], _discard, directive, parts):
            pass
        return watched_parts(parts["log_likelihood"], parts["tokens"])

    def start(self, shard: Shard) -> Update:
        found = None
        if self.first.is_spectral:
            found = yield from self.finder.found(shard, FIRST_CLUSTERS)
        return (yield from self._m_step.first_version(shard, self.passes_before + 1, found))

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        pass_number += self.passes_before
        update = self._m_step.next_version(shard, old, sums.packed(), blend, pass_number)
        del sums
        version = yield from update
        self.check_alive(version.summary, pass_number)
        return version

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        phi, private, summary = version
        scores = self.phi_scores(summary)
        if unformed := int(summary["unformed"].sum()):
            scores |= {"unformed_topics": unformed, "dead_topics": scores["dead_topics"] - unformed}
        sizes = summary["sizes"]
        smoothing = summary["smoothing"]
        counts = private["counts"]
        return scores | (yield from self.board.table_scores(shard, phi, counts, sizes, smoothing))

    def conclude(self, trained: Trained) -> Result:
        prior = self._m_step.prior(self.n_topics, self.passes_before + max(1, len(trained.history)))
        return sparse_result(self, trained, self._m_step.growth, prior)


def _discard(_counts: Table) -> None:
    """Stands for the sums, if a step is made only for its score."""
