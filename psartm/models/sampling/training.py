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
from psartm.kernels.thetas import Step
from psartm.models.base import Result, Setup, TopicFamily, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.interface import Scores
from psartm.models.options import Pace
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.token_layout import TokenLayout, check_whole
from psartm.models.targets import Targets
from psartm.scores.perplexity import perplexity_of
from psartm.tables.cache import Rows
from psartm.tables.layout import Block, Parts, Shard
from psartm.tables.sparse_sums import SparseAccumulator, SparseSums, plus
from psartm.tables.table import Dense, Packed, Table, joined, nothing, stacked, unpacked
from psartm.tables.update import Blend, Rounds, Summary, Update, Version
from psartm.util.errors import ConfigError, InputError
from psartm.util.keyed import keyed_hash

# The most tokens that one batch, and one word, may have.
MOST_IN_BATCH, MOST_OF_WORD = 2**27, 2**31 - 1
TOKEN_BYTES, AUTHORED_TOKEN_BYTES = 80, 100  # The measured peak memory of a sweep, for each token.
FOLD_IN = 20  # The inner passes that fit theta, for the scores that need one.


class Directive(NamedTuple):
    """What the scheduler tells a worker with each batch of a sampler."""

    pass_number: int
    sizes: np.ndarray  # n_k (M, T)
    alpha: np.ndarray  # (T,)


class Sampler(TopicFamily[Directive, SparseSums]):
    """A family that keeps a topic for each token, and pushes the changes to its counts."""

    pace, has_states = Pace("detsync", is_sampled=True, span=5, max_passes=1000), True
    authors = range(0)  # The rows of the authors, if the model has any.

    def __init__(self, setup: Setup, targets: Targets, words_only: bool = False) -> None:
        super().__init__(setup, targets, words_only=words_only)
        self.n_words = len(self.layout.groups[0])

    @abstractmethod
    def sample(
        self, sweep: Sweep, counts: Counts, random: np.ndarray, pass_number: int
    ) -> dict[str, float]:
        """Draw every token's topic anew. Return score parts, "log_likelihood" among them."""

    def alpha(self, history: Sequence[Scores]) -> np.ndarray:
        return np.full(self.n_topics, float(self.options.alpha))

    @property
    def first_bytes(self) -> int:
        """A sparse table has at most one entry for each token. The states are included."""
        tokens = self.corpus.totals[:, 0].sum()
        frequency = self.vocabulary.frequency[: self.n_words]
        return int(
            3 * np.minimum(frequency, self.n_topics).sum() + tokens * (1 + 2 * bool(self.authors))
        )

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

    def accumulator(self) -> SparseAccumulator:
        return SparseAccumulator(self.layout.n_rows, self.width)

    def directive(self, pass_number: int, summary: Summary, history: Sequence[Scores]) -> Directive:
        return Directive(pass_number, summary["sizes"], self.alpha(history))

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: SparseSums, directive: Directive
    ) -> dict[str, float]:
        sizes = directive.sizes[0] + self.n_words * self.options.beta
        beta = float(self.options.beta)

        @cache
        def phi() -> Dense:
            counts = unpacked(table.refs, self.width, np.int32)
            return self._phi(counts, self.vocabulary.modality_of_row[batch.rows], directive.sizes)

        scores = self.board_parts(batch, phi, Step.of(directive.alpha, FOLD_IN))
        if batch.is_test:
            return scores
        batch.prepared = batch.prepared or TokenLayout(batch.batch, self.n_words, self.authors)
        sweep = Sweep(batch.prepared, table.refs, batch.state, self.width)
        counts = Counts(0 * sizes, sizes, 1 / sizes, directive.alpha, beta, np.empty(0, np.int32))
        key = keyed_hash("sweep", self.train.seed, directive.pass_number, batch.number)
        scores |= self.sample(sweep, counts, np.array([key], np.uint64), directive.pass_number)
        sums(sweep.changes())
        batch.state = sweep.state()
        return scores | {"tokens": len(sweep.tokens.states)}

    def start(self, shard: Shard) -> Update:
        """Version 0 holds only a previous model's counts.

        The first pass adds the corpus's tokens.
        """
        table = nothing(shard.n_rows, self.width, np.int32)
        if self.previous:
            table = joined(
                (self._previous_rows(block) for block, _ in shard), shard.n_rows, table
            ).packed()
        return Version(table, {}, {"sizes": (yield _sizes(shard, table)), "pass": np.zeros(1)})

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        summary, private = old.summary | {"pass": np.array([pass_number])}, old.private
        if self.train.stop_by == "phi" and old.summary["pass"][0] != pass_number:
            private, summary["earlier_sizes"] = {"earlier": old.table}, old.summary["sizes"][0]
        summary["sizes"] = old.summary["sizes"] + (yield _sizes(shard, sums.packed()))
        counts, changes = old.table.packed(), sums.packed()
        parts = shard.crew.over(lambda place: plus(counts[place], changes[place]), counts.starts)
        return Version(stacked(parts, shard.crew), private, summary)

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        table, private, summary = version
        sizes = summary["sizes"]
        scores: Scores = {"dead_topics": int((sizes[0] == 0).sum())}
        if "earlier" in private:

            def change(place: slice) -> np.ndarray:
                now = table[place].packed().matrix() / np.maximum(sizes[0], 1)
                before = private["earlier"][place].packed().matrix()
                return np.array([abs(now - before / np.maximum(summary["earlier_sizes"], 1)).sum()])

            total = yield {block.number: change(place) for block, place in shard if not block.group}
            scores["phi_change"] = float(total[0, 0]) / self.width
        if self.board.reads_phi:
            counts = Dense(table.padded().astype(np.float32), self.width)
            groups = np.repeat([b.group for b, _ in shard], [b.size for b, _ in shard]).astype(int)
            scores |= yield from self.board.table_scores(
                shard, self._phi(counts, groups, sizes), counts, sizes
            )
        return scores

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        loss = -parts["log_likelihood"] / parts["tokens"]
        return {"loss": loss, "perplexity": perplexity_of(loss)} | self.board.pass_scores(parts)

    def conclude(self, trained: Trained) -> Result:
        sizes, blocks = trained.summary["sizes"], self.layout.blocks
        totals, smoothing = self._totals(sizes), np.zeros((len(self.weights), self.width))
        smoothing[0] = self.options.beta / totals[0] * (sizes[0] > 0)

        def phi() -> Iterator[Table]:
            for block, counts in zip(
                blocks, trained.read("table", range(len(blocks))), strict=True
            ):
                shares = counts.values / totals[block.group, counts.packed().topics]
                yield replace(counts, values=shares.astype(np.float32))

        result = self.result(sizes, phi(), self.alpha(trained.history), self.options.beta)
        return result._replace(phi_smoothing=smoothing)

    def _totals(self, sizes: np.ndarray) -> np.ndarray:
        """The denominators of phi, (M, T). Only words are smoothed."""
        return np.vstack([sizes[0] + self.n_words * self.options.beta, np.maximum(sizes[1:], 1)])

    def _phi(self, counts: Dense, modalities: np.ndarray, sizes: np.ndarray) -> Dense:
        phi = Dense(counts.values.astype(np.float32), self.width)
        phi.array()[modalities == 0] += self.options.beta
        phi.array()[:] /= self._totals(sizes)[modalities]
        return phi

    def _previous_rows(self, block: Block) -> Packed:
        assert self.previous
        counts = self.previous.counts(block.rows).rint().astype(np.int32)
        if block.group and block.rows.start not in self.authors:
            counts *= 0
        counts.eliminate_zeros()
        return replace(Packed.of(counts), width=self.width)


def modality_of(setup: Setup, role: str) -> int:
    """The index of the modality that has the role "authors" or "labels"."""
    vocabulary, key = setup.corpus.vocabulary, f"model.{role}"
    others = [
        name
        for name in list(vocabulary.modalities)[1:]
        if name not in setup.corpus.reading["roles"].values()
    ]
    name = getattr(setup.model, role) or setup.corpus.reading["roles"].get(role)
    name = name or (others[0] if len(others) == 1 else role if role in others else None)
    if name is None or not (index := vocabulary.index_of(name, key)):
        raise ConfigError(
            f"This family needs {role}. Import with --{role[:-1]}-field, or name their modality "
            f"in {key}. The modalities present are: {', '.join(vocabulary.modalities)}."
        )
    return index


def _sizes(shard: Shard, counts: Packed) -> Parts:
    """The shard's column totals. Integers add exactly, so each group needs only one part."""
    parts: Parts = {}
    for group in {block.group for block, _ in shard}:
        own = [(block, place) for block, place in shard if block.group == group]
        rows = counts[own[0][1].start : own[-1][1].stop]
        parts[own[0][0].number] = np.bincount(rows.topics, rows.values, counts.width)
    return parts
