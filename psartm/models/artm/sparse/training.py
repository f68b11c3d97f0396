"""The training of ARTM with the sparse E-step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from psartm.kernels.active.arrays import Columns
from psartm.kernels.active.rows import divided
from psartm.kernels.thetas import Step
from psartm.models.artm.base import Artm
from psartm.models.artm.objective import Objective
from psartm.models.artm.result import result_of
from psartm.models.artm.sparse.active import MOST_CELLS, ActiveTopics
from psartm.models.artm.sparse.e_step import Directive, SparseEStep
from psartm.models.artm.sparse.growth import FIRST_TOPICS
from psartm.models.artm.sparse.m_step import SparseMStep, columns_in
from psartm.models.artm.sparse.tokens import token_counts
from psartm.models.base import Result, Setup, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.interface import Scores
from psartm.models.options import Pace
from psartm.storage.batch import Label
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.sparse_sums import SparseAccumulator, SparseSums
from psartm.tables.table import Dense, Packed, Table, dense, unpacked
from psartm.tables.update import Blend, Rounds, Summary, Update, Version
from psartm.util.iterables import runs_of

BETA = 0.005
SCORE_PASSES = 10  # The inner passes of the scores that fit a theta themselves.


class SparseArtm(Artm[Directive, SparseSums]):
    """The family that joins the sparse E-step and M-step."""

    # The loss goes on falling slowly after held-out documents have ceased to gain.
    pace = Pace(tolerance=5e-3)

    def __init__(self, setup: Setup, objective: Objective) -> None:
        super().__init__(setup, objective)
        self.width = self.n_topics + 1  # With the prior column.
        self.beta = BETA * token_counts(self.vocabulary)[self.main]
        if objective.options.beta is not None:
            self.beta = objective.options.beta
        self._e_step = SparseEStep(
            objective, self.vocabulary, self.train.seed, self.train.inner_passes
        )

    @cached_property
    def _m_step(self) -> SparseMStep:
        return SparseMStep(
            self.objective,
            self.vocabulary,
            self.first,
            self.previous,
            self._e_step.scales,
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

    def directive(self, pass_number: int, summary: Summary, history: Sequence[Scores]) -> Directive:
        pass_number += self.passes_before
        sizes = summary["sizes"].sum(axis=0) if self._e_step.terms(pass_number) else np.empty(0)
        return Directive(pass_number, columns_in(summary), sizes)

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: SparseSums, directive: Directive
    ) -> dict[str, float]:
        parts = defaultdict[str, float](float, unexplained=0, fallbacks=0)
        if batch.is_test:
            whole = slice(0, batch.batch.n_documents)
            self._score(batch, table, directive.columns, whole, None, parts)
            return dict(parts)
        for documents, active in self._e_step.run(batch, table.refs, sums, directive, parts):
            self._score(batch, table, directive.columns, documents, active, parts)
        return dict(parts)

    def start(self, shard: Shard) -> Update:
        return self._m_step.first_version(shard, self.passes_before + 1)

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
        sizes, smoothing = summary["sizes"], summary["smoothing"]
        return scores | (
            yield from self.board.table_scores(shard, phi, private["counts"], sizes, smoothing)
        )

    def conclude(self, trained: Trained) -> Result:
        """A topic that has not formed yet is a copy of the topic that it would have come from."""
        summary, topics = trained.summary, np.arange(self.n_topics)
        unformed = np.flatnonzero(summary["unformed"])
        heirs = self._m_step.growth.heirs(summary["sizes"][self.main], unformed, topics)
        n_heirs, origins = np.diff(heirs.starts), topics.copy()
        parents = np.repeat(topics, n_heirs)
        origins[heirs.topics[heirs.topics != parents]] = parents[heirs.topics != parents]

        def read(blocks: Iterable[int]) -> Iterator[Table]:
            for block in trained.read("table", blocks):
                phi = block.packed()
                phi = replace(phi.only(phi.topics < self.n_topics), width=self.n_topics)
                if len(unformed):
                    arrays = divided(phi.arrays, heirs.arrays, np.zeros(len(phi), np.uint64), 0)
                    phi = Packed(*arrays, self.n_topics)
                    phi.values[:] *= n_heirs[origins[phi.topics]]
                yield phi.sorted()

        kept = {name: summary[name] for name in summary.keys() - set(SparseMStep.OWN_KEYS)}
        kept["sizes"] = (summary["sizes"] / n_heirs)[:, origins]
        kept["nonzeros"] = summary["nonzeros"][:, origins]
        if "psi" in kept:
            kept["psi"] = (kept["psi"] / n_heirs)[:, origins]
        dead = self.dead_topics(kept)
        prior = self._m_step.prior(self.n_topics, self.passes_before + max(1, len(trained.history)))
        result = result_of(
            self, trained._replace(summary=dict(sorted(kept.items()))), dead, prior, read
        )
        if len(unformed):
            result.warnings[:] = [
                f"Training has not gone far enough to form all topics, so {len(unformed):,} are "
                "copies of others. Train for more passes, or leave their number to psartm."
            ]
        return result._replace(phi_smoothing=summary["smoothing"][:, origins] * ~dead)

    def _score(
        self,
        loaded: LoadedBatch,
        table: Rows,
        columns: Columns,
        documents: slice,
        active: ActiveTopics | None,
        parts: defaultdict[str, float],
    ) -> None:
        """Add the parts of the user's scores. They get dense blocks of a few documents each."""
        if not self.board.scores_documents(loaded.is_test):
            return
        prior, lengths = (columns.prior + columns.sparsing)[:-1], np.diff(loaded.batch.indptr)
        step = Step.of(prior, SCORE_PASSES, collapsed=True)
        for group in runs_of((lengths[documents] + 1) * self.n_topics, 4 * MOST_CELLS):
            own = slice(documents.start + group.start, documents.start + group.stop)
            batch, thetas = loaded.batch.part(own, self.board.rows), None
            if active:
                thetas = np.maximum(active.counts(documents=group) + prior, 0)
                thetas /= np.maximum(thetas.sum(axis=1, keepdims=True), 1e-30)

            def phi(rows: np.ndarray = batch.rows) -> Dense:
                refs = table.refs[np.searchsorted(loaded.rows, rows)]
                values = unpacked(refs, self.width, np.float32).array()
                values += columns.smoothing[self.vocabulary.modality_of_row[rows]]
                return dense(values[:, :-1])

            part = replace(loaded, batch=batch, labels=partial(_labels_of, loaded, own))
            for name, value in self.board_parts(part, cache(phi), step, thetas).items():
                parts[name] += value


def _labels_of(loaded: LoadedBatch, documents: slice) -> Sequence[Label]:
    return loaded.labels()[documents]
