"""The training that all variational families have in common.

The table holds lambda, or phi for a point estimate. Divided by its column "totals", it gives phi.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from psartm.kernels.elementary import digammas, exps, logs
from psartm.kernels.fixed_point import Sums
from psartm.kernels.gammas import fit_gammas, word_factors
from psartm.kernels.lanes import aligned_empty
from psartm.kernels.products import dots
from psartm.kernels.randomness import keyed_noise
from psartm.kernels.thetas import Fit, Step, Words, fit_thetas
from psartm.kernels.word_counts import count_words
from psartm.models.base import FixedPointFamily, Result, Setup, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.faults import collapse_note
from psartm.models.interface import Scores
from psartm.models.targets import Targets
from psartm.scores.log_predictive import INNER_PASSES, TOLERANCE, split_and_predict
from psartm.scores.perplexity import perplexity_of
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.sums import FixedPoint
from psartm.tables.table import Dense, Table, dense, padded_row, unpacked
from psartm.tables.update import Rounds, Summary, Version

# The first lambda is uniform around 1 with this width, which gives the variance of Gamma(100,
# 0.01).
NOISE = 0.35
COLLAPSED_PASSES = 5


class VariationalDirective(NamedTuple):
    """What the scheduler tells a worker with each variational batch."""

    totals: np.ndarray  # (T,): the column totals of the table.
    scores: bool  # Whether the batch counts in the scores of the pass.
    predicts: bool = False  # Whether it is also predicted, before it is learned.
    is_early: bool = False  # Whether a stream has yet to reach some of the corpus.
    is_prelude: bool = False  # See `Pace.prelude`.


class Variational(FixedPointFamily[VariationalDirective]):
    """A family whose batch step is the local step of variational Bayes.

    A summary holds the table's "totals", and the topics' "sizes" in tokens, each (T,).
    """

    is_point = False  # Whether phi is a point estimate, and not the mean of a distribution.
    prunes = False  # See `fit_gammas`.
    first_step: Step | None = None  # It is the step of a prelude, and gives each gamma its start.

    def __init__(self, setup: Setup, collapsed: bool = False) -> None:
        super().__init__(setup, Targets.plain(setup.corpus, setup.model.n_topics), words_only=True)
        frequency = self.vocabulary.frequency[: self.layout.n_rows]
        self.fixed = FixedPoint.fitting(frequency, self.corpus.n_batches)
        inner_passes = self.train.inner_passes or (COLLAPSED_PASSES if collapsed else INNER_PASSES)
        self._step = Step.of(np.full(self.width, self.options.alpha), inner_passes, collapsed)

    def directive(
        self, pass_number: int, summary: Summary, history: Sequence[Scores]
    ) -> VariationalDirective:
        return VariationalDirective(
            summary["totals"], bool(pass_number), is_prelude=not pass_number
        )

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: Sums, directive: VariationalDirective
    ) -> dict[str, float]:
        own = batch.batch
        step = (directive.is_prelude and self.first_step) or self._step
        phi = unpacked(table.refs, self.width, np.float32)
        totals = directive.totals
        is_mean = self.is_point or step.collapsed or batch.is_test
        factors = phi if is_mean else _factors(phi, totals)
        np.multiply(phi.values, padded_row(1 / totals), out=phi.values)
        shares = None
        if directive.is_early and self.board.scores_documents(batch.is_test):
            shares = (phi.array() * (totals / totals.sum())).sum(axis=1)
        if batch.is_test:
            return self.board_parts(batch, lambda: phi, step, None, shares)
        words = Words.of(own, factors.refs())
        thetas, fit = self._local_step(words, step)
        count_words(words, step, fit, sums)
        if not directive.scores:
            return {}
        likelihood = (own.counts * logs(dots(phi.values, own.words, thetas, own.owners))).sum()
        parts = {"log_likelihood": likelihood, "tokens": own.counts.sum(dtype=np.float64)}
        if directive.predicts:
            predicted = split_and_predict(own, phi.array(), step.prior[: self.width])
            parts |= {f"lpp {name}": value for name, value in predicted.items()}
        return parts | self.board_parts(batch, lambda: phi, step, thetas[:, : self.width], shares)

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        if not self.board.reads_phi:
            return {}
        phi = _normalized(version.table, version.summary["totals"])
        sizes = version.summary["sizes"]
        counts = dense(phi.array() * sizes.astype(np.float32))
        return (yield from self.board.table_scores(shard, phi, counts, sizes[None]))

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        loss = -parts["log_likelihood"] / (parts["tokens"] or 1)
        perplexity = perplexity_of(loss) if parts["tokens"] else None
        return {"loss": loss, "perplexity": perplexity} | self.board.pass_scores(parts)

    def concluded(self, trained: Trained, smoothing: float, **arrays: np.ndarray) -> Result:
        def phi(numbers: Sequence[int]) -> Iterator[Table]:
            blocks = trained.read("table", numbers)
            return (_normalized(block, trained.summary["totals"]) for block in blocks)

        # No topic is dead here, because smoothing keeps every topic alive.
        sizes = np.maximum(trained.summary["sizes"][None], 1e-30)
        result = self.result(sizes, phi, self.options.alpha, smoothing, **arrays)
        blocks = phi(range(len(self.layout.blocks)))
        return result._replace(warnings=list(collapse_note(result.topics.dead, blocks)))

    def noise(self, shard: Shard, width: int, purpose: str) -> np.ndarray:
        """Noise from -1 to 1 for each row of the shard. It is keyed by the row's word."""
        tokens = (self.vocabulary.tokens[row] for row in shard.rows.tolist())
        return 2 * keyed_noise(tokens, width, purpose, self.train.seed) - 1

    def first_lambda(self, shard: Shard) -> np.ndarray:
        return 1 + NOISE / 2 * self.noise(shard, self.width, "lambda")

    def counts_in(self, shard: Shard, sums: Table) -> np.ndarray:
        """The window's counts S, converted from fixed point."""
        return np.divide(sums.array(), self.fixed.scales[shard.rows, None], dtype=np.float32)

    def _local_step(self, words: Words, step: Step) -> tuple[np.ndarray, Fit]:
        """The documents' mean thetas (D, P), and the fit by which their words are counted."""
        if step.collapsed:
            fit = fit_thetas(words, step)
            return fit.thetas, fit
        first = self.first_step and fit_thetas(words, self.first_step)
        gammas, fit = fit_gammas(words, step, TOLERANCE, self.prunes, first)
        return gammas / gammas.sum(axis=1, keepdims=True), fit


def _factors(lambdas: Dense, totals: np.ndarray) -> Dense:
    """exp(E ln phi), with each row on a scale of its own."""
    factors = aligned_empty(len(lambdas), lambdas.width)
    word_factors(
        lambdas.values, padded_row(exps(digammas(totals).min() - digammas(totals))), factors
    )
    return Dense(factors, lambdas.width)


def _normalized(table: Table, totals: np.ndarray) -> Dense:
    return dense(table.array() * (1 / totals).astype(np.float32))
