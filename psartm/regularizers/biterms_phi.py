"""The biterm regularizer, for short texts."""

import numpy as np

from psartm.kernels.products import dots, sparse_matmul
from psartm.regularizers.base import regularizer
from psartm.regularizers.hooks import ShardView, WordView
from psartm.regularizers.linked import Neighbours, PairRegularizer, neighbours, sources
from psartm.tables.update import Rounds


@regularizer("biterms_phi")
class BitermsPhi(PairRegularizer):
    """Have one topic explain both words of a pair:
    r_wt = tau * sum(C_wv * norm_t(n_t * phi_wt * phi_vt) for v).
    """

    def gather(self, shard: ShardView) -> Rounds[Neighbours]:
        return neighbours(shard, shard.data, shard.phi)

    def phi_term(self, words: WordView) -> np.ndarray:
        links = words.data.of(words)
        own = words.phi * words.all_sizes
        used, others = np.unique(links.indices, return_inverse=True)
        norms = dots(own, sources(links), words.data.values[used], others)
        links.data = np.divide(links.data, norms, out=np.zeros(len(norms)), where=norms > 0)
        return own * sparse_matmul(links, words.data.values)
