"""Documents as sequences of transactions. In running text, each word is a transaction by itself.

A transaction is also called an edge, because it joins tokens as an edge of a hypergraph does.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

# An item is one token of a transaction, with the transaction's count. The kind of the first item
# is the number of the transaction's type. The kind of the other items is CONTINUES.
ITEM = np.dtype([("word", "<i4"), ("count", "<f4"), ("kind", "<i4")])
CONTINUES = -1
DEFAULT_TYPE = "default"


def singles(words: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Make each word a transaction of its own. Its type is the default one, with the number 0."""
    items = np.zeros(len(words), ITEM)
    items["word"] = words
    items["count"] = counts
    return items


class Edges(NamedTuple):
    """The transactions of D documents, as one array of items."""

    indptr: np.ndarray  # (D + 1,) int64: document d holds the items indptr[d] : indptr[d + 1].
    items: np.ndarray

    @classmethod
    def of(cls, documents: Sequence[np.ndarray]) -> Self:
        return cls(np.cumsum([0, *map(len, documents)]), np.concatenate(documents))

    def documents(self) -> Iterator[np.ndarray]:
        return (self.items[start:stop] for start, stop in pairwise(self.indptr.tolist()))

    @property
    def owners(self) -> np.ndarray:
        """For each item, the number of its transaction."""
        return np.cumsum(self.items["kind"] != CONTINUES) - 1

    @property
    def starts(self) -> np.ndarray:
        """The index of each transaction's first item, followed by the number of items."""
        return np.append(np.flatnonzero(self.items["kind"] != CONTINUES), len(self.items))

    def renumbered(self, words: np.ndarray, kinds: np.ndarray | None = None) -> Self:
        """A copy in which word w has the number words[w], and type k has the number kinds[k].

        A whole transaction is left out if its type or one of its words gets a negative number.
        """
        items = self.items.copy()
        owners = self.owners
        first = items["kind"] != CONTINUES
        items["word"] = words[items["word"]]
        if kinds is not None:
            items["kind"][first] = kinds[items["kind"][first]]
        unknown = (items["word"] < 0) | (first & (items["kind"] < 0))
        return self._replace(items=items).only(~np.isin(owners, owners[unknown]))

    def only(self, kept: np.ndarray) -> Self:
        """A copy with the items for which `kept` is True. A transaction keeps its other items."""
        items = self.items[kept]
        owners = self.owners[kept]
        kinds = self.items["kind"][self.starts[owners]]
        items["kind"] = np.where(np.diff(owners, prepend=-1), kinds, CONTINUES)
        return type(self)(np.append(0, np.cumsum(kept))[self.indptr], items)

    def followed_by(self, counts: sparse.csr_array, first: int) -> Self:
        """A copy with more words in each document: `counts` (D, K), numbered from `first`."""
        ends = np.repeat(self.indptr[1:], np.diff(counts.indptr))
        items = np.insert(self.items, ends, singles(first + counts.indices, counts.data))
        return type(self)(self.indptr + counts.indptr, items)

    def over(self, rows: np.ndarray) -> Self:
        """A copy in which each vocabulary row is replaced by its index in the sorted `rows`."""
        items = self.items.copy()
        items["word"] = np.searchsorted(rows, items["word"])
        return self._replace(items=items)

    def in_parts(self, size: int) -> Iterator[tuple[slice, Self]]:
        """Cut the documents into consecutive parts of about `size` items each."""
        cuts = np.flatnonzero(np.diff(self.indptr[:-1] // size, prepend=-1))
        for first, last in pairwise([*cuts, len(self.indptr) - 1]):
            start, stop = self.indptr[[first, last]]
            part = type(self)(self.indptr[first : last + 1] - start, self.items[start:stop])
            yield slice(first, last), part
