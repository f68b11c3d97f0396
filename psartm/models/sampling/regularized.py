"""Gibbs sampling with ARTM's regularizers, whose terms r are added to the counts:

    p(k) ~ max(n_dk + alpha + r_dk, 0) * (max(n_kw + r_kw, 0) + beta_k) / (the sum over all words)

r_kw is computed after each window, and r_dk before each batch. The terms that are the same for all
words are added to beta first. Their sum is beta_k if it is positive, and else a part of r_kw.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from psartm.kernels.sampling.dense import Additions
from psartm.kernels.thetas import Step
from psartm.models.artm.phi_terms import weighed, with_terms
from psartm.models.artm.stepwise import Fitter
from psartm.models.base import Result, Setup, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.sampling.em_start import word_objective
from psartm.models.sampling.lda import GibbsLda
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.training import SweepDirective
from psartm.regularizers import TextRegularizer
from psartm.regularizers.hooks import ShardView
from psartm.regularizers.hooks.batch_views import Documents
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.packed_totals import any_column_totals
from psartm.tables.table import Packed, joined, nothing
from psartm.tables.update import Summary, Update, Version
from psartm.util.errors import ConfigError

LEAST_SMOOTHING = 1e-3  # Sparsing leaves this share of beta, so that no token is impossible.
LAST_INNER_PASS = 10**6  # A sweep has no inner passes, so a regularizer's last inner weight holds.
NOTE = "note."  # In a summary, this begins the keys of the regularizers' notes.


class RegularizedLda(GibbsLda):
    """The table that workers pull holds n_kw + r_kw. The counts themselves are private."""

    has_mean = True

    def __init__(self, setup: Setup) -> None:
        for hook in setup.regularizers:
            if isinstance(hook, TextRegularizer):
                raise ConfigError(f"{hook.title} acts on running text, and needs the family artm.")
        super().__init__(setup)
        self._objective = word_objective(setup)

    @property
    def steady_from(self) -> int:
        return max(super().steady_from, self._objective.steady_from - self.passes_before)

    @property
    def step_bytes(self) -> int:
        return super().step_bytes + 40 * self.corpus.largest_batch * self.n_topics

    def check(self) -> None:
        super().check()
        _ = [scope.data for scope in self._objective.scopes if scope.modalities]

    def remarks(self, last_pass: int) -> Iterator[str]:
        return self._objective.remarks(self.passes_before + last_pass)

    def sweep_of(self, batch: LoadedBatch, table: Rows, directive: SweepDirective) -> Sweep:
        sweep = super().sweep_of(batch, table, directive)
        objective = self._objective
        pass_number = self.passes_before + directive.pass_number
        fitter = Fitter(
            Step.of(objective.prior(directive.alpha, pass_number), 1),
            objective.theta_terms(pass_number),
            directive.sizes[0],
            objective.document_mass,
            Documents(batch.batch, batch.cards),
        )
        counts = sweep.by_document().array().astype(np.float64)
        smoothed = counts + directive.alpha
        thetas = (smoothed / smoothed.sum(axis=1, keepdims=True)).astype(np.float32)
        terms = fitter.regularized(LAST_INNER_PASS, thetas, counts) - smoothed
        sweep.additions = Additions(directive.smoothing, terms)
        return sweep

    def advanced(
        self, shard: Shard, old: Version, changes: Packed, pass_number: int, ends_pass: bool
    ) -> Update:
        old = old._replace(table=old.private.get("counts", old.table))
        version = yield from super().advanced(shard, old, changes, pass_number, ends_pass)
        return (yield from self._regularized(shard, version, max(1, pass_number)))

    def first_counts(self, shard: Shard) -> Update:
        return (yield from self._regularized(shard, (yield from super().first_counts(shard)), 1))

    def sample_in(self, shard: Shard, version: Version) -> Packed:
        table = version.table.packed()
        return table.only(table.values > 0)

    def conclude(self, trained: Trained) -> Result:
        result = super().conclude(trained)
        pass_number = self.passes_before + max(1, len(trained.history))
        result.topics.prior[:] = self._objective.prior(result.topics.prior, pass_number)
        result.topics.prior[result.topics.dead] = 0
        return result._replace(arrays=_notes_in(trained.summary) | result.arrays)

    def _regularized(self, shard: Shard, version: Version, pass_number: int) -> Update:
        """Add the terms to a version that holds counts."""
        counts = version.table.packed()
        private = version.private
        summary = version.summary
        beta = self.beta(summary)
        sizes = summary["sizes"]
        totals = self.totals(sizes, beta)
        shifts = np.full(sizes.shape, beta)
        notes = _notes_in(summary)
        real = replace(counts, values=counts.values.astype(np.float32))
        phi = replace(counts, values=(counts.values / totals[0, counts.topics]).astype(np.float32))
        view = partial(
            ShardView,
            shard=shard,
            phi=phi,
            counts=real,
            sizes=sizes,
            shifts=shifts,
            notes=notes,
            smoothing=beta / totals,
        )
        terms = self._objective.phi_terms(self.passes_before + pass_number)
        varying = yield from weighed(terms, view)
        blocks = with_terms(shard, real, shifts, varying, np.ones(self.n_topics))
        table = joined(blocks, shard.n_rows, nothing(0, self.n_topics, np.float32))
        version = Version(table, private | {"counts": counts}, summary)

        summary["table_sizes"], _ = yield from any_column_totals(
            shard, self.sample_in(shard, version)
        )
        if sizes.any() and not summary["table_sizes"].any():
            raise ConfigError("The regularizers leave no count above 0. Weaken them.")
        summary["smoothing"] = np.maximum(shifts[0], LEAST_SMOOTHING * beta)
        summary |= {NOTE + key: own for key, own in notes.items()}
        return version


def _notes_in(summary: Summary) -> Summary:
    return {key.removeprefix(NOTE): own for key, own in summary.items() if key.startswith(NOTE)}
