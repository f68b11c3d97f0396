"""The coherence regularizer, for words that occur together."""

import numpy as np

from psartm.kernels.products import sparse_matmul
from psartm.regularizers.base import regularizer
from psartm.regularizers.hooks import ShardView, WordView
from psartm.regularizers.linked import Neighbours, PairRegularizer, neighbours
from psartm.tables.update import Rounds


@regularizer("coherence_phi")
class CoherencePhi(PairRegularizer):
    """Draw a word to the topics of its paired words: r_wt = tau * sum(C_wv * n_vt for v)."""

    def gather(self, shard: ShardView) -> Rounds[Neighbours]:
        return neighbours(shard, shard.data, shard.counts)

    def phi_term(self, words: WordView) -> np.ndarray:
        return sparse_matmul(words.data.of(words), words.data.values)
