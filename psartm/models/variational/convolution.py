"""GCTM's topics as a function of its weights, on one shard (Linh, Bach and Than, 2022).

    h = A relu(A X w1) w2        phi_k = softmax_w(rho_k b_k + (1 - rho_k) h_k),  rho = sigmoid(s)

A is the normalized graph, which is symmetric. b has a row for each word, and so has w1 if X is the
identity. Every server holds the other weights whole.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.elementary import exps
from psartm.kernels.products import matmul, sparse_matmul
from psartm.tables.layout import Shard
from psartm.tables.table import dense
from psartm.tables.update import Rounds, column_totals, fetched, summed

Weights = dict[str, np.ndarray]


class Activity(NamedTuple):
    """The values of a forward pass on one shard, which the gradients need again."""

    hidden: np.ndarray
    h: np.ndarray
    rho: np.ndarray
    phi: np.ndarray


class Network:
    """The graph convolution on one shard. It fetches its words' neighbours from other shards."""

    def __init__(self, shard: Shard, graph: sparse.csr_array, inputs: np.ndarray | None) -> None:
        """`inputs` is A X for all words, or None if X is the identity."""
        own, self._shard = graph[shard.rows], shard
        self._needed, places = np.unique(own.indices, return_inverse=True)
        self._graph = sparse.csr_array(
            (own.data, places, own.indptr), (shard.n_rows, len(self._needed))
        )
        self._inputs = None if inputs is None else inputs[shard.rows]

    def forward(self, weights: Weights) -> Rounds[Activity]:
        if self._inputs is None:
            hidden = np.maximum((yield from self._convolve(weights["w1"])), 0)
        else:
            hidden = np.maximum(matmul(self._inputs, weights["w1"]), 0)
        h = yield from self._convolve(matmul(hidden, weights["w2"]))
        rho = (1 / (1 + exps(-weights["s"]))).astype(np.float32)
        odds = exps(rho * weights["b"] + (1 - rho) * h)
        totals = yield from column_totals(self._shard, odds)
        return Activity(hidden, h, rho, np.maximum(odds / totals, 1e-12).astype(np.float32))

    def gradients(
        self, weights: Weights, activity: Activity, counts: np.ndarray, sizes: np.ndarray
    ) -> Rounds[Weights]:
        """The gradients of sum S ln phi. `sizes` is the column totals of the counts S."""
        (hidden, h, rho, phi), shard, inputs = activity, self._shard, self._inputs
        errors = counts - phi * sizes.astype(np.float32)
        back = yield from self._convolve((1 - rho) * errors)
        inner = matmul(back, weights["w2"].T) * (hidden > 0)
        found = {
            "b": rho * errors,
            "s": rho * (1 - rho) * (yield from column_totals(shard, errors * (weights["b"] - h))),
            "w2": (yield from summed(shard, lambda at: matmul(hidden[at].T, back[at]))),
        }
        if inputs is None:
            return found | {"w1": (yield from self._convolve(inner))}
        return found | {
            "w1": (yield from summed(shard, lambda at: matmul(inputs[at].T, inner[at])))
        }

    def _convolve(self, rows: np.ndarray) -> Rounds[np.ndarray]:
        """Multiply A by a matrix whose own rows are given, and return this shard's rows."""
        neighbours = yield from fetched(self._shard, self._needed, dense(rows))
        return sparse_matmul(self._graph, neighbours)
