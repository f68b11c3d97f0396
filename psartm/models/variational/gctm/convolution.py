"""The first layer of GCTM's network, on one shard."""

import numpy as np
from scipy import sparse

from psartm.kernels.products import matmul
from psartm.models.variational.neighbours import Neighbours
from psartm.tables.layout import Shard
from psartm.tables.update import Rounds, summed


class Convolution(Neighbours):
    """relu(A X w1) and its gradient.

    If X is the identity, w1 has a row for each word. Otherwise every server holds it whole.
    """

    def __init__(self, shard: Shard, graph: sparse.csr_array, inputs: np.ndarray | None) -> None:
        """`inputs` is A X for all words, or None if X is the identity."""
        super().__init__(shard, graph)
        self._inputs = None if inputs is None else inputs[shard.rows]
        # (R, 1): the diagonal of A A, which is how much of a word's value two layers bring back.
        self.echoes = self.own.power(2) @ np.ones((self.own.shape[1], 1), np.float32)

    def hidden(self, w1: np.ndarray) -> Rounds[np.ndarray]:
        if self._inputs is None:
            return np.maximum((yield from self.spread(w1)), 0)
        return np.maximum(matmul(self._inputs, w1), 0)

    def w1_gradient(self, hidden: np.ndarray, hidden_gradient: np.ndarray) -> Rounds[np.ndarray]:
        inner = hidden_gradient * (hidden > 0)
        if self._inputs is None:
            return (yield from self.spread(inner))
        return (yield from self.inner_products(self._inputs, inner))

    def inner_products(self, left: np.ndarray, right: np.ndarray) -> Rounds[np.ndarray]:
        """left.T @ right, over the rows of all shards."""
        return summed(self.shard, lambda at: matmul(left[at].T, right[at]))
