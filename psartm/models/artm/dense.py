"""The training of ARTM with a dense E-step, in which every document has every topic."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from psartm.kernels.fixed_point import Sums
from psartm.kernels.thetas import Step
from psartm.models.artm.base import Artm
from psartm.models.artm.e_step import DenseDirective, EStep
from psartm.models.artm.m_step import MStep
from psartm.models.artm.objective import ALPHA, Objective
from psartm.models.artm.result import result_of
from psartm.models.artm.watch import watched_parts
from psartm.models.base import FixedPointFamily, Result, Setup, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.interface import Scores
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.sums import FixedPoint
from psartm.tables.table import Table, dense_bytes
from psartm.tables.update import Blend, Rounds, Summary, Update, Version

INNER_PASSES = {"collapsed": 5, "classic": 10}
BETA = 0.01
BACKGROUND_PULL = 0.5


class DenseArtm(Artm[DenseDirective, Sums], FixedPointFamily[DenseDirective]):
    """The family that joins the dense E-step and M-step."""

    def __init__(self, setup: Setup, objective: Objective) -> None:
        super().__init__(setup, objective)
        corpus = setup.corpus
        vocabulary = setup.corpus.vocabulary
        options = objective.options
        alpha = ALPHA if options.alpha is None else options.alpha
        self.alpha = alpha + objective.background(BACKGROUND_PULL)
        self.beta = BETA if options.beta is None else options.beta
        self._e_step_name = self.train.e_step
        if self._e_step_name == "auto":
            self._e_step_name = "classic" if objective.has_long_rows else "collapsed"

        weights = objective.count_weights.copy()
        if objective.has_transactions:
            weights[self.weights > 0] = self.weights.max() * objective.type_weights.max()
        weights = weights[vocabulary.modality_of_row]
        self.fixed = FixedPoint.fitting(vocabulary.frequency * weights, corpus.n_batches)
        self._e_step = EStep(objective, vocabulary, self.board_parts)
        self._m_step = MStep(
            objective, self.layout, self.fixed.scales, self.first, self.repairs, self.beta
        )

    def directive(
        self, pass_number: int, summary: Summary, history: Sequence[Scores]
    ) -> DenseDirective:
        options = self.train
        pass_number = pass_number + self.passes_before
        is_fast = pass_number <= (options.fast_passes or pass_number)
        step = Step.of(
            self.objective.prior(self.alpha, pass_number),
            options.inner_passes or self.objective.inner_passes(INNER_PASSES[self._e_step_name]),
            self._e_step_name == "collapsed",
            options.fast_inner_passes if is_fast else 0,
            options.loss_power,
        )
        is_needed = self.objective.theta_terms(pass_number)
        sizes = self.objective.topic_sizes(summary) if is_needed else np.empty(0)
        return DenseDirective(pass_number, step, sizes, self.is_watched(pass_number, history))

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: Sums, directive: DenseDirective
    ) -> dict[str, float]:
        if batch.is_test or not directive.is_watched:
            return self._e_step.run(batch, table, sums, directive)
        rest, watched = self.watch.divided(batch)
        parts = watched_parts(*self._e_step.likelihood(watched, table, sums, directive.step))
        return self._e_step.run(rest, table, sums, directive) | parts

    def start(self, shard: Shard) -> Update:
        if not self.first.is_spectral:
            return (yield from self._m_step.first_version(shard, self.previous))
        found = yield from self.finder.found(shard)
        return (yield from self._m_step.found_version(shard, found, self.vocabulary))

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        pass_number += self.passes_before
        terms = self.objective.phi_terms(pass_number)
        update = self._m_step.next_version(shard, old, sums, blend, terms)
        del sums
        version = yield from update
        self.check_alive(version.summary, pass_number)
        return version

    @property
    def first_bytes(self) -> int:
        options = self.objective.options
        nonzeros = (1 - self.first.zero_rates.mean()) * self.layout.n_rows * self.width
        dense = dense_bytes(self.layout.n_rows, self.width)
        return dense if options.storage == "dense" else min(dense, int(6 * nonzeros))

    def table_scores(self, shard: Shard, version: Version) -> Rounds[dict[str, Any]]:
        phi, private, summary = version
        own = yield from self.board.table_scores(shard, phi, private["counts"], summary["sizes"])
        return self.phi_scores(summary) | own

    def conclude(self, trained: Trained) -> Result:
        dead = self.dead_topics(trained.summary)
        last_pass = len(trained.history)
        prior = self.objective.prior(self.alpha, self.passes_before + max(1, last_pass))
        return result_of(self, trained, dead, prior, partial(trained.read, "table"))
