"""The training that all samplers have in common.

The table holds n_kw in the rows of words, and n_ak in the rows of any authors.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from psartm.kernels.sampling.counts import Counts
from psartm.kernels.sampling.dense import MOST_TOPICS
from psartm.kernels.thetas import Step
from psartm.models.base import Result, Setup, TopicFamily, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.interface import Scores
from psartm.models.options import Pace
from psartm.models.sampling.averaging import averaged, weight_of
from psartm.models.sampling.count_tables import phi_change, size_parts, whole_counts
from psartm.models.sampling.em_start import EmStart, StartDirective
from psartm.models.sampling.options import ChainOptions
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.token_layout import TokenLayout, check_whole
from psartm.models.targets import Targets
from psartm.scores.perplexity import perplexity_of
from psartm.tables.cache import Rows
from psartm.tables.layout import Block, Layout, Shard
from psartm.tables.packed_totals import any_column_totals
from psartm.tables.sparse_sums import SparseAccumulator, SparseSums, plus
from psartm.tables.table import Dense, Packed, Table, joined, nothing, stacked, unpacked
from psartm.tables.update import Blend, Rounds, Summary, Update, Version
from psartm.util.errors import InputError
from psartm.util.keyed import keyed_hash

MOST_IN_BATCH = 2**27  # Tokens.
MOST_OF_WORD = 2**31 - 1
# The measured peak memory of a sweep, for each token.
TOKEN_BYTES = 80
AUTHORED_TOKEN_BYTES = 100
LEAST_TOKENS = 0.5  # A topic with fewer is dead.
FOLD_IN = 20  # The inner passes that fit theta, for the scores that need one.
_SAME_KERNELS = {"mcatm": "gibbs", "ergodic": "mhatm"}


class SweepDirective(NamedTuple):
    """What the scheduler tells a worker with each batch of a sampler."""

    pass_number: int
    sizes: np.ndarray  # n_k (M, T)
    alpha: np.ndarray  # (T,)
    smoothing: np.ndarray  # (T,): beta. It is the same for all topics, unless a regularizer acts.


class Sampler(TopicFamily[SweepDirective | StartDirective, SparseSums]):
    """A family that keeps a topic for each token, and pushes the changes to its counts.

    A summary holds "sizes" (M, T), the "pass", and "beta" if that is learned. If the family
    `has_mean`, the model is made of the private table "mean", whose totals are "mean_sizes".
    """

    pace = Pace("detsync", is_sampled=True, span=5, max_passes=1000)
    has_states = True
    has_mean = False
    authors = range(0)  # The rows of the authors, if the model has any.

    def __init__(self, setup: Setup, targets: Targets, words_only: bool = False) -> None:
        super().__init__(setup, targets, words_only=words_only)
        self.n_words = len(self.layout.groups[0])
        if words_only:  # Totals need a row for each modality, as in ARTM.
            others = [range(self.n_words, self.n_words)] * (len(self.weights) - 1)
            self.layout = Layout([*self.layout.groups, *others])
        self._em: EmStart | None = None
        # An update keeps the old counts, unless it samples their documents again.
        self.keeps_counts = bool(self.options.previous) and not self.options.revisits
        if isinstance(self.options, ChainOptions):
            self.has_mean |= self.options.average
            if not self.keeps_counts and (self.options.em_start or self.options.previous):
                self.width = self.n_topics + 1
                self._em = EmStart(setup)
                self.pace = self.pace._replace(
                    prelude=self._em.n_updates, head_start=self._em.artm.pace.head_start
                )

    @property
    def variant(self) -> list[str]:
        if not isinstance(self.options, ChainOptions):
            return []
        method = _SAME_KERNELS.get(self.method, self.method)
        return [method, "many topics"] if self.n_topics > MOST_TOPICS else [method]

    @abstractmethod
    def sample(
        self, sweep: Sweep, counts: Counts, random: np.ndarray, pass_number: int
    ) -> dict[str, float]:
        """Draw every token's topic anew. Return score parts, "log_likelihood" among them."""

    def alpha(self, history: Sequence[Scores]) -> np.ndarray:
        return np.full(self.n_topics, float(self.options.alpha))

    @property
    def first_beta(self) -> float:
        return float(self.options.beta)

    def beta(self, summary: Summary) -> float:
        return float(summary["beta"][0]) if "beta" in summary else self.first_beta

    @property
    def first_bytes(self) -> int:
        """A sparse table has at most one entry for each token. The states are included."""
        tokens = self.corpus.totals[:, 0].sum()
        frequency = self.vocabulary.frequency[: self.n_words]
        entries = np.minimum(frequency, self.n_topics).sum()
        per_token = 3 if self.authors else 1
        own = int(3 * entries + per_token * tokens)
        return max(own, self._em.artm.first_bytes if self._em else 0)

    @property
    def step_bytes(self) -> int:
        """A sweep lays out every single token, so a large count costs as much as many words."""
        per_token = AUTHORED_TOKEN_BYTES if self.authors else TOKEN_BYTES
        return int(per_token * self.corpus.totals[:, 0].max())

    def check(self) -> None:
        super().check()
        frequency = self.vocabulary.frequency[: self.n_words]
        check_whole(frequency)
        if self.corpus.totals[:, 0].max() > MOST_IN_BATCH or frequency.max() > MOST_OF_WORD:
            raise InputError(
                f"A sampler takes {MOST_IN_BATCH:,} tokens in a batch (see --batch-size), "
                f"and {MOST_OF_WORD:,} of one word."
            )
        if not self.corpus.totals[:, 0].any():
            raise InputError("The documents hold no words.")

    def notes(self) -> Iterator[str]:
        if self.keeps_counts:
            yield "Only the new documents are sampled. The old ones keep their counts."
        elif self.options.previous:
            yield f"All {self.corpus.n_documents:,} documents are sampled, the old ones too."

    def accumulator(self) -> SparseAccumulator:
        return SparseAccumulator(self.layout.n_rows, self.width)

    def directive(
        self, pass_number: int, summary: Summary, history: Sequence[Scores]
    ) -> SweepDirective | StartDirective:
        if self._em and not pass_number:
            return self._em.directive(summary)
        name = "mean_sizes" if "is_tested" in summary else "table_sizes"
        sizes = summary.get(name, summary["sizes"])
        return SweepDirective(pass_number, sizes, self.alpha(history), self._smoothing(summary))

    def batch_step(
        self,
        batch: LoadedBatch,
        table: Rows,
        sums: SparseSums,
        directive: SweepDirective | StartDirective,
    ) -> dict[str, float]:
        if isinstance(directive, StartDirective):
            self._start_step(batch, table, sums, directive)
            return {}

        @cache
        def phi() -> Dense:
            counts = unpacked(table.refs, self.n_topics, table.dtype)
            modalities = self.vocabulary.modality_of_row[batch.rows]
            return self._phi(counts, modalities, directive.sizes, directive.smoothing)

        scores = self.board_parts(batch, phi, Step.of(directive.alpha, FOLD_IN))
        if batch.is_test:
            return scores
        sweep = self.sweep_of(batch, table, directive)
        beta = float(directive.smoothing[0])
        sizes = self.totals(directive.sizes, directive.smoothing)[0]
        counts = Counts(
            0 * sizes, sizes, 1 / sizes, directive.alpha, beta, np.empty(0, table.dtype)
        )
        key = keyed_hash("sweep", self.train.seed, directive.pass_number, batch.number)
        scores |= self.sample(sweep, counts, np.array([key], np.uint64), directive.pass_number)
        self.push(sweep, sums, directive.pass_number)
        batch.state = sweep.state()
        return scores | {"tokens": len(sweep.tokens.states)}

    def sweep_of(self, batch: LoadedBatch, table: Rows, directive: SweepDirective) -> Sweep:
        return Sweep(self._layout_of(batch), table.refs, batch.state, self.n_topics)

    def push(self, sweep: Sweep, sums: SparseSums, pass_number: int) -> None:
        for changes in sweep.changes():
            sums(changes)

    def start(self, shard: Shard) -> Update:
        """Without a start by EM, version 0 holds only a previous model's counts.

        The first sweep then adds the corpus's tokens.
        """
        return self._em.start(shard) if self._em else self.first_counts(shard)

    def first_counts(self, shard: Shard) -> Update:
        table = nothing(shard.n_rows, self.n_topics, np.int32)
        if self.keeps_counts:
            blocks = (self._previous_rows(block) for block, _ in shard)
            table = joined(blocks, shard.n_rows, table).packed()
        sizes = yield size_parts(shard, table)
        return Version(table, {}, {"sizes": sizes, "pass": np.zeros(1)})

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        if self._em and not pass_number:
            if not self._em.is_over(old.summary):
                return (yield from self._em.update(shard, old, sums, blend))
            old = yield from self.first_counts(shard)
        version = yield from self.advanced(shard, old, sums.packed(), pass_number, blend.ends_pass)
        if not (blend.ends_pass and self.has_mean):
            return version

        table, private, summary = version
        sample = self.sample_in(shard, version)
        mean = private.get("mean", nothing(shard.n_rows, self.n_topics, np.float32)).packed()
        weight = weight_of(pass_number if self.options.average else 1)
        mean = averaged(shard, mean, sample, weight)
        summary["mean_sizes"], _ = yield from any_column_totals(shard, mean)
        if self.n_test_batches:  # They are to score the model, and not its last sample.
            tested = summary | {"is_tested": np.ones(1)}
            return Version(mean, private | {"mean": mean, "sampled": table}, tested)
        return Version(table, private | {"mean": mean}, summary)

    def advanced(
        self, shard: Shard, old: Version, changes: Packed, pass_number: int, ends_pass: bool
    ) -> Update:
        """The version with a window's changes. The caller may add to its summary."""
        summary = old.summary | {"pass": np.array([pass_number])}
        private = old.private
        if self.train.stop_by == "phi" and old.summary["pass"][0] != pass_number:
            private = private | {"earlier": old.table}
            summary["earlier_sizes"] = old.summary["sizes"][0]
        counts = old.table.packed()
        changes = replace(changes, width=self.n_topics)
        sizes = old.summary["sizes"]  # In version 1 of a checkpoint, LDA has only the first row.
        size_changes = yield size_parts(shard, changes)
        summary["sizes"] = sizes + size_changes[: len(sizes)]
        parts = shard.crew.over(lambda place: plus(counts[place], changes[place]), counts.starts)
        return Version(stacked(parts, shard.crew), private, summary)

    def sample_in(self, shard: Shard, version: Version) -> Packed:
        """The counts that the version adds to the mean."""
        return version.table.packed()

    def after_test(self, version: Version) -> Version:
        private = dict(version.private)
        summary = dict(version.summary)
        summary.pop("is_tested", None)
        return Version(private.pop("sampled", version.table), private, summary)

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        table, private, summary = version
        sizes = summary.get("mean_sizes", summary["sizes"])
        scores: Scores = {"dead_topics": int((sizes[0] < LEAST_TOKENS).sum())}
        if "earlier" in private:
            scores["phi_change"] = yield from phi_change(shard, version)
        if self.board.reads_phi:
            counts = Dense(private.get("mean", table).padded().astype(np.float32), self.n_topics)
            groups = np.repeat([b.group for b, _ in shard], [b.size for b, _ in shard]).astype(int)
            phi = self._phi(counts, groups, sizes, self._smoothing(summary))
            scores |= yield from self.board.table_scores(shard, phi, counts, sizes)
        return scores

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        loss = -parts["log_likelihood"] / parts["tokens"]
        return {"loss": loss, "perplexity": perplexity_of(loss)} | self.board.pass_scores(parts)

    def conclude(self, trained: Trained) -> Result:
        summary = trained.summary
        blocks = self.layout.blocks
        sizes = summary["mean_sizes" if self.has_mean else "sizes"]
        is_alive = sizes[0] >= LEAST_TOKENS
        sizes = sizes * is_alive
        totals = self.totals(sizes, self._smoothing(summary))
        smoothing = np.zeros((len(self.weights), self.n_topics))
        smoothing[0] = self._smoothing(summary) / totals[0] * is_alive

        name = "mean" if self.has_mean else "table"

        def phi(numbers: Sequence[int]) -> Iterator[Table]:
            for number, table in zip(numbers, trained.read(name, numbers), strict=True):
                counts = table.packed().only(is_alive[table.packed().topics])
                shares = counts.values / totals[blocks[number].group, counts.topics]
                yield replace(counts, values=shares.astype(np.float32))

        result = self.result(sizes, phi, self.alpha(trained.history), self.beta(summary))
        return result._replace(phi_smoothing=smoothing)

    def totals(self, sizes: np.ndarray, smoothing: np.ndarray | float) -> np.ndarray:
        """The denominators of phi, (M, T). Only words are smoothed."""
        return np.vstack([sizes[0] + self.n_words * smoothing, np.maximum(sizes[1:], 1)])

    def _smoothing(self, summary: Summary) -> np.ndarray:
        return summary.get("smoothing", np.full(self.n_topics, self.beta(summary)))

    def _phi(
        self, counts: Dense, modalities: np.ndarray, sizes: np.ndarray, smoothing: np.ndarray
    ) -> Dense:
        phi = Dense(np.maximum(counts.values, 0).astype(np.float32), self.n_topics)
        phi.array()[modalities == 0] += smoothing.astype(np.float32)
        phi.array()[:] /= self.totals(sizes, smoothing)[modalities]
        return phi

    def _layout_of(self, batch: LoadedBatch) -> TokenLayout:
        batch.prepared = batch.prepared or TokenLayout(batch.batch, self.n_words, self.authors)
        return batch.prepared

    def _start_step(
        self, batch: LoadedBatch, table: Rows, sums: SparseSums, directive: StartDirective
    ) -> None:
        assert self._em
        if not directive.is_drawing:
            self._em.batch_step(batch, table, sums, directive)
            return
        sweep = Sweep(self._layout_of(batch), table.refs, None, self.n_topics)
        sweep.deal(self._em.drawn_topics(batch, table, directive, sweep.tokens.starts))
        self.push(sweep, sums, 0)
        batch.state = sweep.state()

    def _previous_rows(self, block: Block) -> Packed:
        assert self.previous
        counts = self.previous.counts(block.rows)
        if block.group and block.rows.start not in self.authors:
            counts *= 0
        return replace(whole_counts(counts), width=self.n_topics)
