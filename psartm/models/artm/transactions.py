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
    phi: Dense  # A row for each transaction, divided by its largest value.
    scales: np.ndarray  # The logarithm of each row's largest value.


def parts_of(
    edges: Edges, phi: Dense, weights: np.ndarray, type_weights: np.ndarray
) -> Iterator[Part]:
    """Cut a batch into parts small enough to have a row of phi for each transaction.

    `phi` and the modality `weights` have the rows that the edges name. A token of weight 0 is left
    out, and a transaction has the mean weight of its other tokens.
    """
    used = edges.only(weights[edges.items["word"]] > 0)
    for documents, part in used.in_parts(max(1, VALUES_AT_ONCE // phi.width)):
        starts = part.starts
        tokens = part.items["word"]
        firsts = part.items[starts[:-1]]
        own = (
            np.bincount(part.owners, weights[tokens])
            / np.diff(starts)
            * type_weights[firsts["kind"]]
        )
        rows, scales = edge_rows(phi.values, starts, tokens)
        table = Dense(rows, phi.width)
        indptr = np.searchsorted(starts, part.indptr)
        numbers = np.arange(len(rows), dtype=np.int32)
        counts = firsts["count"].copy()
        words = Words(indptr, numbers, counts, own.astype(np.float32), table.refs())
        yield Part(documents, part, words, table, scales)
