"""Streaming LDA in which a word's neighbours in a graph lend it counts.

Each word votes for its topics with N_wk / (f_w + 1), where N is lambda - eta and f its row sums.
L = A votes is what each word receives, and e its row sums. The table is lambda + lent, where

    lent_wk = graph_weight sqrt(f_w + 1/2) e_w / (e_w + 10) norm_k((L_wk / sum_w L_wk) ^ 2)

The square favours the topics on which the neighbours agree. The lent counts are made anew at each
update, and never enter lambda.
"""

from functools import cache, cached_property

import numpy as np
from scipy import sparse

from psartm.models.base import Result, Setup, Trained
from psartm.models.variational.neighbours import Neighbours, OnGraph
from psartm.models.variational.streaming_lda import StreamingLda
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.layout import Shard
from psartm.tables.table import Table, dense
from psartm.tables.update import Blend, Rounds, Summary, Update, Version, column_totals

HALF_TRUST = 10  # A word with so many votes gets half of the counts. A few synonyms say little.
LEAST_VOTE = 1e-6


def streaming_lda(setup: Setup) -> StreamingLda:
    return GraphPrior(setup) if setup.model.has_edges else StreamingLda(setup)


class GraphPrior(OnGraph, StreamingLda):
    """Any of the four rules. Lambda is a private table, and a summary holds the totals "lent"."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._neighbours = cache(lambda shard: Neighbours(shard, self._edges))

    @cached_property
    def _edges(self) -> sparse.csr_array:
        """No neighbour has more than one vote, whatever the scale of the user's weights."""
        return self.graph.edges / max(1.0, float(self.graph.edges.max()))

    @property
    def first_bytes(self) -> int:
        return 2 * super().first_bytes

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        plain = old._replace(table=old.private["lambda"])
        return super().update(shard, plain, sums, blend, pass_number)

    def conclude(self, trained: Trained) -> Result:
        """The model keeps the lent counts, so that an update can take them out of its phi."""
        result = super().conclude(trained)
        lambdas = self.whole_table(trained, "lambda")
        result.arrays["lent"] = self.whole_table(trained, "table") - lambdas
        return result

    def _version(
        self, shard: Shard, lambdas: np.ndarray, private: dict[str, Table], summary: Summary
    ) -> Update:
        if not summary["updates"][0] and self.previous and "lent" in self.previous.model.arrays:
            rows = self.previous.rows[shard.rows]
            known = rows != UNKNOWN
            old = self.options.memory * self.previous.model.arrays["lent"][rows[known]]
            lambdas[known] = np.maximum(lambdas[known] - old, lambdas[known] * 1e-6)
        own = dense(lambdas.astype(np.float32, copy=False))
        lent = yield from self._lent(shard, np.maximum(own.array() - self.options.eta, 0))
        summary = summary | {"lent": (yield from column_totals(shard, lent))}
        lent += own.array()
        return (yield from super()._version(shard, lent, private | {"lambda": own}, summary))

    def _lent(self, shard: Shard, counts: np.ndarray) -> Rounds[np.ndarray]:
        frequencies = counts.sum(axis=1, keepdims=True)
        counts /= frequencies + 1
        votes = yield from self._neighbours(shard).spread(counts)
        evidence = votes.sum(axis=1, keepdims=True)
        votes += LEAST_VOTE
        totals = yield from column_totals(shard, votes)
        votes *= (self.layout.n_rows / totals).astype(np.float32)
        votes *= votes
        masses = np.sqrt(frequencies + 0.5) * evidence / (evidence + HALF_TRUST)
        votes *= self.options.graph_weight * masses / votes.sum(axis=1, keepdims=True)
        return votes
