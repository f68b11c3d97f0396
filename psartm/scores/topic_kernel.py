"""The scores of a topic's kernel: the words that belong mostly to that topic."""

from typing import Any

import numpy as np

from psartm.regularizers.hooks import ShardView, WordView
from psartm.scores.base import score
from psartm.scores.top_words import WordSetScore
from psartm.tables.update import Rounds
from psartm.util.options import option


@score("topic_kernel")
class TopicKernel(WordSetScore):
    """A topic's kernel is the words with p(t | w) at or above the threshold. The means of its
    `size`, its `purity` (the sum of phi over it) and its `contrast` (the mean p(t | w) in it).
    """

    threshold: float = option(0.5, "From 0.5 up, kernels do not overlap.", gt=0, le=1)

    def measure(self, shard: ShardView) -> Rounds[dict[str, Any]]:
        size, purity, sure = (yield from shard.total(self.part)).sum(axis=0)
        contrast = sure / np.maximum(size, 1)
        scores = {"size": size.mean(), "purity": purity.mean(), "contrast": contrast.mean()}
        if not self.pairs:
            return scores
        own = [
            np.argwhere(self._inside(words)) + np.array([words.rows.start, 0]) for words in shard
        ]
        found = np.concatenate(
            [block for part in (yield from shard.collected(own)) for block in part]
        )
        kernels = [np.sort(found[found[:, 1] == topic, 0]) for topic in range(len(size))]
        return scores | self.coherence(shard, kernels)

    def part(self, words: WordView) -> list[np.ndarray]:
        inside = self._inside(words)
        addends = inside > 0, words.phi * (inside > 0), inside
        return [values.sum(axis=0, dtype=np.float64) for values in addends]

    def _inside(self, words: WordView) -> np.ndarray:
        """p(t | w) within the kernels, and 0 outside them."""
        joint = words.phi * words.sizes
        shares = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
        return np.where(shares >= self.threshold, shares, 0)
