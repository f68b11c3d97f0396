"""Labeled LDA (Ramage and others, 2009): one topic for each label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from psartm.kernels.sampling.counts import Counts
from psartm.kernels.sampling.labeled import among_labels
from psartm.models.base import Result, Setup, Trained
from psartm.models.interface import Scores
from psartm.models.labels.starved import topped_up
from psartm.models.sampling.roles import modality_of
from psartm.models.sampling.sweep import Sweep
from psartm.models.sampling.token_layout import tags_of
from psartm.models.sampling.training import Sampler
from psartm.models.targets import Targets
from psartm.tables.layout import Shard
from psartm.tables.sparse_sums import plus
from psartm.tables.table import MAX_WIDTH, Packed, Table
from psartm.tables.update import Rounds, Version
from psartm.util.errors import ConfigError

COMMON = "(common)"


class LabeledLda(Sampler):
    """Samples each token among its document's labels. Any common topic is topic 0."""

    def __init__(self, setup: Setup) -> None:
        self._modality = modality_of(setup, "labels")
        self._first = int(setup.model.common_topic)
        self._labels = list(setup.corpus.vocabulary.modalities.values())[self._modality]
        n_topics = self._first + len(self._labels)
        if n_topics > MAX_WIDTH:
            raise ConfigError(f"There are {n_topics:,} labels, and {MAX_WIDTH:,} is the most.")
        super().__init__(setup, Targets.plain(setup.corpus, n_topics, self._modality))
        self.label_modality = list(self.vocabulary.modalities)[self._modality]

    def check(self) -> None:
        super().check()
        if self.previous and self.previous.model.topics.background[0] != self._first:
            raise ConfigError("An update cannot change model.common_topic.")

    def sample(
        self, sweep: Sweep, counts: Counts, random: np.ndarray, pass_number: int
    ) -> dict[str, float]:
        tags, places = tags_of(sweep.batch, self._labels)
        topics = sweep.batch.rows[places][tags.indices] - self._labels.start + self._first
        shape = (tags.shape[0], self.width)
        bare = np.diff(tags.indptr) == 0
        allowed = sparse.csr_array((np.ones(len(topics), bool), topics, tags.indptr), shape)
        allowed += sparse.csr_array(bare[:, None]) @ sparse.csr_array(
            np.ones((1, self.width), bool)
        )
        if self._first:
            allowed += sparse.eye_array(1, self.width, dtype=bool).tocsr()[np.zeros(shape[0], int)]
        allowed.sort_indices()
        # Adding 1 to every allowed topic keeps it in the list even if its count is 0.
        raised = plus(Packed.of(allowed.astype(np.int32)), sweep.by_owner())
        lists = sweep.lists(replace(raised, values=raised.values - 1), grows=False)
        likelihood = among_labels(sweep.tokens, lists, counts, random, np.empty(self.width))
        n_without = int(np.count_nonzero(sweep.lengths[bare]))  # A copy has no words here.
        return {"log_likelihood": likelihood, "without_labels": n_without}

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        return super().pass_scores(parts) | {"without_labels": int(parts["without_labels"])}

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        scores = yield from super().table_scores(shard, version)
        if self.options.least_tokens:  # A topic that is empty now will get prior counts.
            del scores["dead_topics"]
        return scores

    def conclude(self, trained: Trained) -> Result:
        """Each topic gives its own label the probability 1, so labels are predicted as in ARTM."""
        result = topped_up(super().conclude(trained), self, self._labels)
        result.topics.background[: self._first] = True
        uses = self.vocabulary.frequency[self._labels]
        result.arrays["sizes"][self._modality, self._first :] = uses
        if n := trained.history[-1]["without_labels"]:
            result.warnings.append(f"{n:,} documents have no label. They could use every topic.")

        blocks = self.layout.blocks
        sampled = result.phi
        modality = self._modality
        shift = self._first - self._labels.start

        def phi(numbers: Sequence[int]) -> Iterator[Table]:
            for number, rows in zip(numbers, sampled(numbers), strict=True):
                block = blocks[number]
                if block.group == modality:
                    topic = block.rows.start + shift
                    ones = sparse.eye_array(block.size, rows.width, k=topic, dtype=np.float32)
                    rows = Packed.of(ones.tocsr())
                yield rows

        names = [COMMON] * self._first + [self.vocabulary.tokens[row] for row in self._labels]
        if self.previous:  # A user may have renamed the topics.
            names[: self.previous.model.n_topics] = self.previous.model.names
        return result._replace(names=names, phi=phi)
