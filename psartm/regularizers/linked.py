"""Helpers for the regularizers that link a word to other words, which may be in other shards."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.regularizers.base import PhiRegularizer
from psartm.regularizers.hooks import Scope, ShardView, WordView
from psartm.regularizers.hooks.dictionaries import word_pairs
from psartm.tables.table import Table
from psartm.tables.update import Rounds
from psartm.util.options import InputFile, option


class Neighbours(NamedTuple):
    """The N words to which the words of one shard are linked."""

    links: sparse.csr_array  # (W, N): the weight of each link.
    rows: np.ndarray  # (N,): the neighbours' rows in the vocabulary.
    values: np.ndarray  # (N, S): the neighbours' rows of phi or of the counts.

    def of(self, words: WordView) -> sparse.csr_array:
        return self.links[words.rows]


def neighbours(shard: ShardView, links: sparse.csr_array, table: Table) -> Rounds[Neighbours]:
    linked = [links[words.rows].indices for words in shard]
    rows = np.unique(np.concatenate([np.empty(0, np.int32), *linked]))
    values = yield from shard.rows(table, rows)
    return Neighbours(links[:, rows], rows, np.ascontiguousarray(values, np.float64))


def sources(links: sparse.csr_array) -> np.ndarray:
    """The row of each link."""
    return np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))


class PairRegularizer(PhiRegularizer):
    """A phi regularizer that reads weighted pairs of words from a file."""

    pairs: InputFile = option(..., "C_wv, such as `psartm cooccur` writes.")
    symmetric: bool = option(True, "A pair that is listed one way round holds both ways.")

    def prepare(self, scope: Scope) -> sparse.csr_array:
        return word_pairs(self.pairs, self.symmetric, scope)
