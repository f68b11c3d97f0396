"""The author-topic model (Rosen-Zvi and others, 2004)."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from psartm.kernels.sampling.counts import Counts
from psartm.kernels.sampling.metropolis import metropolis
from psartm.models.base import Result, Setup, Trained
from psartm.models.interface import Scores
from psartm.models.sampling.anchor import anchored, counts_shares, equal_shares, grains_of
from psartm.models.sampling.options import small_alpha
from psartm.models.sampling.roles import modality_of
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.token_layout import tags_of
from psartm.models.sampling.training import Sampler
from psartm.models.targets import Targets
from psartm.tables.layout import Shard
from psartm.tables.sparse_sums import SparseSums, plus
from psartm.tables.table import MAX_WIDTH, Packed, Table, nothing, placed, stacked
from psartm.tables.update import Update, Version
from psartm.util.errors import ConfigError

ALPHA = 0.1
# `mhatm` looks at two of a document's authors, and `gibbs` at all. But while the topics times the
# authors are no more than this, the dense Gibbs sampler is faster.
MOST_PAIRS = 1000


class AuthorTopic(Sampler):
    """Samples an author and a topic for each token. The authors' counts are rows of the table.

    With `model.anchor`, a push also has the authors' equal shares, in the columns from T on.
    """

    def __init__(self, setup: Setup) -> None:
        modality = modality_of(setup, "authors")
        options = setup.model
        alpha = options.alpha or small_alpha(ALPHA, options.n_topics)
        setup = setup._replace(model=options.model_copy(update={"alpha": alpha}))
        super().__init__(setup, Targets.plain(setup.corpus, options.n_topics, modality))
        self.authors = self.layout.groups[modality]
        if options.method == "auto":
            self.method = self._fastest_method()
        if options.anchor:
            self.width = 2 * self.n_topics
            self.has_mean = True
            self._grains = grains_of(self.vocabulary.document_frequency)

    @property
    def steady_from(self) -> int:
        return self.options.lda_sweeps + 1

    def check(self) -> None:
        super().check()
        if self.width > MAX_WIDTH:
            raise ConfigError(f"model.anchor allows {MAX_WIDTH // 2:,} topics. Set it to false.")

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self.options.method == "auto":
            yield f"The sampler is {self.method}."

    def sample(
        self, sweep: Sweep, counts: Counts, random: np.ndarray, pass_number: int
    ) -> dict[str, float]:
        method = "gibbs" if sweep.is_first else self.method
        if pass_number <= self.options.lda_sweeps:
            likelihood = sweep.gibbs_as_lda(counts, random)
        elif method in ("mhatm", "ergodic"):
            lists = sweep.lists(sweep.by_owner())
            outside = counts.sizes - sweep.sizes
            is_ergodic = method == "ergodic"
            likelihood = metropolis(sweep.tokens, lists, counts, random, outside, is_ergodic)
        else:
            likelihood = sweep.gibbs(counts, random, delayed=method == "mcatm")
        return {"log_likelihood": likelihood, "without_authors": sweep.n_without_authors}

    def push(self, sweep: Sweep, sums: SparseSums, pass_number: int) -> None:
        super().push(sweep, sums, pass_number)
        if self.options.anchor and counts_shares(pass_number):
            tags, places = tags_of(sweep.batch, self.authors)
            shares = equal_shares(tags, sweep.by_document(), self._grains[sweep.batch.rows[places]])
            shifted = replace(shares, topics=shares.topics + np.uint16(self.n_topics))
            sums(placed(shifted, places, len(sweep.batch.rows)))

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        return super().pass_scores(parts) | {"without_authors": int(parts["without_authors"])}

    def advanced(
        self, shard: Shard, old: Version, changes: Packed, pass_number: int, ends_pass: bool
    ) -> Update:
        if self.options.anchor and counts_shares(pass_number):
            changes, shares = changes.cut_at(self.n_topics)
            private = old.private | {"given": self._given(shard, old)}
            before = private["equal" if old.summary["pass"][0] == pass_number else "given"]
            old = old._replace(private=private | {"equal": plus(before.packed(), shares)})
        return super().advanced(shard, old, changes, pass_number, ends_pass)

    def sample_in(self, shard: Shard, version: Version) -> Packed:
        table = version.table.packed()
        if not self.options.anchor:
            return table
        equal = version.private["equal"].packed()
        grains = self._grains[shard.rows]
        parts = shard.crew.over(lambda s: anchored(table[s], equal[s], grains[s]), table.starts)
        return stacked(parts, shard.crew)

    def conclude(self, trained: Trained) -> Result:
        result = super().conclude(trained)
        if len(trained.history) <= self.options.lda_sweeps:
            result.warnings.append(
                "All sweeps were LDA's, so co-authors share alike and model.method had no effect. "
                f"Give more than {self.options.lda_sweeps} passes, or lower model.lda_sweeps."
            )
        if n := trained.history[-1]["without_authors"]:
            result.warnings.append(f"{n:,} documents have no author. Each was its own author.")
        return result

    def _given(self, shard: Shard, version: Version) -> Table:
        """In grains, the authors' counts that an update has kept. It needs the first version."""
        if "given" in version.private or not self.keeps_counts:
            return version.private.get("given", nothing(shard.n_rows, self.n_topics, np.int32))
        table = version.table.packed()
        rows = shard.rows
        grains = self._grains[rows] * ((self.authors.start <= rows) & (rows < self.authors.stop))
        values = (table.values * grains.repeat(np.diff(table.starts))).astype(np.int32)
        return replace(table, values=values).only(values > 0)

    def _fastest_method(self) -> str:
        """Both of these sample the exact posterior."""
        documents = self.vocabulary.document_frequency[self.authors.start : self.authors.stop]
        n_authors = documents.sum() / self.corpus.n_documents
        return "gibbs" if n_authors <= max(2, MOST_PAIRS / self.n_topics) else "mhatm"
