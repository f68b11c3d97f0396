"""The training of ARTM."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from psartm.kernels.fixed_point import Sums
from psartm.kernels.thetas import Step
from psartm.models.artm.e_step import Directive, EStep
from psartm.models.artm.m_step import MStep
from psartm.models.artm.objective import Objective
from psartm.models.artm.result import result_of
from psartm.models.artm.start import Start
from psartm.models.base import FixedPointFamily, Result, Setup, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.interface import Scores
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.sums import FixedPoint
from psartm.tables.table import Table, dense_bytes
from psartm.tables.update import Blend, Rounds, Summary, Update, Version
from psartm.util.errors import ConfigError

INNER_PASSES = {"collapsed": 5, "classic": 10}
DEAD_SHARE = 1e-6  # A topic is dead if it has less than this fraction of the mean topic's tokens.


class Artm(FixedPointFamily[Directive]):
    """The family that joins ARTM's objective, its first phi, its E-step and its M-step."""

    def __init__(self, setup: Setup) -> None:
        corpus, vocabulary = setup.corpus, setup.corpus.vocabulary
        self.objective = objective = Objective(setup.model, setup.regularizers, corpus)
        super().__init__(setup, objective.targets, objective.needs_edges)
        self.first = Start(objective, corpus, self.train.seed)

        weights = objective.weights[vocabulary.modality_of_row]
        if objective.has_transactions:
            weights = (weights > 0) * weights.max() * objective.type_weights.max()
        self.fixed = FixedPoint.fitting(vocabulary.frequency * weights, corpus.n_batches)
        self._e_step = EStep(objective, vocabulary, self.board_parts)
        self._m_step = MStep(self.options, self.layout, self.fixed.scales, self.weights, self.first)

    @property
    def steady_from(self) -> int:
        steady = max(self.objective.steady_from, (self.train.fast_passes or 0) + 1)
        return max(1, steady - self._passes_before)

    @property
    def _passes_before(self) -> int:
        """The previous model's passes.

        In an update, the regularizers' schedules go on from there.
        """
        return len(self.previous.model.history) if self.previous else 0

    def check(self) -> None:
        super().check()
        _ = self.first.frozen, [scope.data for scope in self.objective.scopes if scope.modalities]

    def remarks(self, last_pass: int) -> Iterator[str]:
        return self.objective.remarks(self._passes_before + last_pass)

    def directive(self, pass_number: int, summary: Summary, history: Sequence[Scores]) -> Directive:
        options, pass_number = self.train, pass_number + self._passes_before
        is_fast = pass_number <= (options.fast_passes or pass_number)
        step = Step.of(
            self.objective.prior(pass_number),
            options.inner_passes or INNER_PASSES[options.e_step],
            options.e_step == "collapsed",
            options.fast_inner_passes * is_fast,
            options.loss_power,
        )
        is_needed = self.objective.theta_terms(pass_number)
        return Directive(
            pass_number, step, summary["sizes"].sum(axis=0) if is_needed else np.empty(0)
        )

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: Sums, directive: Directive
    ) -> dict[str, float]:
        return self._e_step.run(batch, table, sums, directive)

    def start(self, shard: Shard) -> Update:
        return self._m_step.first_version(shard, self.previous)

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        pass_number += self._passes_before
        terms = self.objective.phi_terms(pass_number)
        update = self._m_step.next_version(shard, old, sums, blend, terms)
        del sums
        version = yield from update
        if not version.summary["nonzeros"][self.objective.main].any():
            raise ConfigError(self._cause_of_death(pass_number))
        return version

    @property
    def first_bytes(self) -> int:
        options = self.objective.options
        nonzeros = (1 - self.first.zero_rates.mean()) * self.layout.n_rows * self.width
        dense = dense_bytes(self.layout.n_rows, self.width)
        return dense if options.storage == "dense" else min(dense, int(6 * nonzeros))

    def table_scores(self, shard: Shard, version: Version) -> Rounds[dict[str, Any]]:
        phi, private, summary = version
        size = len(self.layout.groups[self.objective.main]) * self.width
        return {
            "phi_sparsity": 1 - float(summary["nonzeros"][self.objective.main].sum()) / size,
            "dead_topics": int(self.dead_topics(summary).sum()),
        } | (yield from self.board.table_scores(shard, phi, private["counts"], summary["sizes"]))

    def pass_scores(self, parts: Mapping[str, float]) -> dict[str, Any]:
        return self._e_step.pass_scores(parts) | self.board.pass_scores(parts)

    def conclude(self, trained: Trained) -> Result:
        dead, last_pass = self.dead_topics(trained.summary), len(trained.history)
        prior = self.objective.prior(self._passes_before + max(1, last_pass))
        return result_of(self, trained, dead, prior, self.first.names)

    def dead_topics(self, summary: Summary) -> np.ndarray:
        """(T,): whether a topic has no word, or so few tokens that only smoothing is left."""
        main = self.objective.main
        sizes, nonzeros = summary["sizes"][main], summary["nonzeros"][main]
        return ((nonzeros == 0) | (sizes < DEAD_SHARE * sizes.mean())) & ~self.first.frozen[main]

    def _cause_of_death(self, pass_number: int) -> str:
        terms = self.objective.phi_terms(pass_number)
        acting = " and ".join(f"{scope.hook.name} (weight {weight:g})" for scope, weight in terms)
        advice = f"Weaken the regularizer {acting}, or make its weight relative."
        return f"Every topic died in pass {pass_number}: phi is all zeros. " + (
            advice if terms else "Give model.beta a value above 0."
        )
