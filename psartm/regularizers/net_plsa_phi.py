"""The NetPLSA regularizer, for tokens that are the vertices of a graph."""

import numpy as np
from scipy import sparse

from psartm.kernels.products import sparse_matmul
from psartm.regularizers.base import regularizer
from psartm.regularizers.hooks import Scope, ShardView, WordView
from psartm.regularizers.hooks.dictionaries import DICTIONARY, Dictionary, word_values
from psartm.regularizers.linked import Neighbours, PairRegularizer, neighbours
from psartm.tables.update import Rounds
from psartm.util.options import option


@regularizer("net_plsa_phi")
class NetPlsaPhi(PairRegularizer):
    """Give neighbours in a graph, such as co-authors, similar topics:
    r_ut = tau * phi_ut * n_t^2 * sum(C_uv * (phi_vt / D_v - phi_ut / D_u) for v) / D_u.
    """

    dictionary: Dictionary | None = option(None, f"D_u: {DICTIONARY} One that is not given is 1.")

    def prepare(self, scope: Scope) -> sparse.csr_array:
        """The graph's Laplacian, negated, with each row and column divided by its D."""
        links = super().prepare(scope)
        sizes = np.ones(len(scope.vocabulary))
        if self.dictionary is not None:
            sizes = word_values(self.dictionary, scope, absent=1)
        if (sizes[links.nonzero()[0]] <= 0).any() or (sizes[links.indices] <= 0).any():
            raise scope.error("needs a value above 0 for each vertex")
        inverses = sparse.diags_array(1 / np.where(sizes > 0, sizes, 1))
        laplacian = (inverses @ (links - sparse.diags_array(links.sum(axis=1))) @ inverses).tocsr()
        return laplacian.sorted_indices()

    def gather(self, shard: ShardView) -> Rounds[Neighbours]:
        return neighbours(shard, shard.data, shard.phi)

    def phi_term(self, words: WordView) -> np.ndarray:
        return words.phi * words.sizes**2 * sparse_matmul(words.data.of(words), words.data.values)
