"""T-ARTM: a transaction is a word whose row of phi is the product of its tokens' rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from psartm.kernels.edge_rows import edge_rows
from psartm.kernels.thetas import Words
from psartm.storage.edges import Edges
from psartm.tables.table import Dense

VALUES_AT_ONCE = 2**19


class Part(NamedTuple):
    """Some documents of a batch, with an entry and a row for each transaction."""

    documents: slice
    edges: Edges
    words: Words
    phi: Dense  # Each row is divided by its largest value,
    scales: np.ndarray  # whose logarithm this is.


def parts_of(
    edges: Edges, phi: Dense, weights: np.ndarray, type_weights: np.ndarray
) -> Iterator[Part]:
    """phi and the modality weights are those of the rows that the edges name.

    A token of weight 0 is left out, and a transaction has the mean weight of the others.
    """
    used = edges.only(weights[edges.items["word"]] > 0)
    for documents, part in used.in_parts(max(1, VALUES_AT_ONCE // phi.width)):
        starts, tokens = part.starts, part.items["word"]
        firsts = part.items[starts[:-1]]
        own = (
            np.bincount(part.owners, weights[tokens])
            / np.diff(starts)
            * type_weights[firsts["kind"]]
        )
        rows, scales = edge_rows(phi.values, starts, tokens)
        table, indptr = Dense(rows, phi.width), np.searchsorted(starts, part.indptr)
        entries = np.arange(len(rows), dtype=np.int32), np.ascontiguousarray(firsts["count"])
        words = Words(indptr, *entries, own.astype(np.float32), table.refs())
        yield Part(documents, part, words, table, scales)
