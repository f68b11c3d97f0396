"""Sparsing of phi to a given number of words in a topic, or of topics for a word."""

from typing import Literal

import numpy as np
from pydantic import PositiveInt

from psartm.regularizers.base import PhiRegularizer, regularizer
from psartm.regularizers.hooks import ShardView, WordView
from psartm.regularizers.hooks.word_views import Ranked
from psartm.tables.update import Rounds
from psartm.util.options import option


@regularizer("specified_sparse_phi")
class SpecifiedSparsePhi(PhiRegularizer):
    """Keep only the largest counts. All others get r_wt = -tau * n_wt, smoothing included."""

    scales = False

    weight: float = option(1.0, "With 1, all other counts become 0.", ge=0, le=1)
    by: Literal["topic", "token"] = option("topic", "Choose within each topic, or each token.")
    keep: PositiveInt = option(20, "Keep at most this many counts.")
    share: float = option(0.99, "Keep only enough to reach this share of the sum.", gt=0, le=1)

    def gather(self, shard: ShardView) -> Rounds[dict[int, np.ndarray]]:
        least = {}
        for modality in shard.scope.modalities if self.by == "topic" else ():
            top = yield from shard.top(modality, lambda words: words.counts, self.keep)
            least[modality] = self._least(top, shard.sizes[modality, shard.scope.columns])
        return least

    def phi_term(self, words: WordView) -> np.ndarray:
        if self.by == "topic":
            dropped = words.ranked(words.counts).keys < words.data[words.modality]
        else:
            keys = Ranked.of(words.counts, np.arange(words.counts.shape[1])).keys
            top = Ranked(np.sort(keys).T[::-1][: self.keep])
            dropped = keys < self._least(top, words.counts.sum(axis=1, dtype=np.float64))[:, None]
        return -np.maximum(words.smoothed, 0) * dropped

    def _least(self, top: Ranked, totals: np.ndarray) -> np.ndarray:
        """In each column, the key of the last count to keep."""
        short = np.cumsum(top.values, axis=0, dtype=np.float64)[:-1] < self.share * totals
        return top.keys[short.sum(axis=0), np.arange(len(totals))]
