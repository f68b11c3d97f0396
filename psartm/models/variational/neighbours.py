"""A stream's graph of words, and sums over the neighbours of a shard's words."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from psartm.kernels.products import graph_matmul
from psartm.models.base import Trained
from psartm.models.variational.stream import Streamed
from psartm.tables.layout import Shard
from psartm.tables.table import dense
from psartm.tables.update import Rounds, fetched

if TYPE_CHECKING:
    from psartm.ingest.graphs import WordGraph


class OnGraph(Streamed):
    """A stream that uses the graph which its settings name."""

    @cached_property
    def graph(self) -> "WordGraph":
        from psartm.ingest.graphs import WordGraph, word_graph  # Other families need no reader.

        return word_graph(self.vocabulary, **self.options.model_dump(include=set(WordGraph.KEYS)))

    def check(self) -> None:
        super().check()
        _ = self.graph

    def notes(self) -> Iterator[str]:
        return iter(self.graph.coverage)

    def whole_table(self, trained: Trained, name: str) -> np.ndarray:
        blocks = trained.read(name, range(len(self.layout.blocks)))
        return np.concatenate([block.array() for block in blocks])


class Neighbours:
    """A shard's rows of a graph A. It fetches its words' neighbours from the other shards."""

    def __init__(self, shard: Shard, graph: sparse.csr_array) -> None:
        self.shard = shard
        own = graph[shard.rows]
        self._needed, places = np.unique(own.indices, return_inverse=True)
        only_loops = graph.nnz == np.count_nonzero(graph.diagonal()) == graph.shape[0]
        self._is_local = only_loops or len(shard.sharding.shards) == 1
        places = shard.sharding.places[own.indices] if self._is_local else places
        shape = shard.n_rows, shard.n_rows if self._is_local else len(self._needed)
        arrays = own.data, places.astype(np.int32), own.indptr.astype(np.int32)
        self.own = sparse.csr_array(arrays, shape)

    def spread(self, rows: np.ndarray) -> Rounds[np.ndarray]:
        """Multiply A by a matrix whose own rows are given, and return this shard's rows."""
        if not self._is_local:
            rows = yield from fetched(self.shard, self._needed, dense(rows))
        return graph_matmul(self.own, rows)
