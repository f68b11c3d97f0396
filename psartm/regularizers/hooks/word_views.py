"""Phi as a hook sees it: one block of rows at a time, and only the hook's S topics."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from psartm.regularizers.hooks.hook import Scope
from psartm.tables.layout import Block, Shard
from psartm.tables.table import Table
from psartm.tables.update import Rounds, Summary, fetched, from_all

_LAST_ROW = np.uint64(2**32 - 1)


class Ranked(NamedTuple):
    """Values and their indices, packed into integers that sort by value.

    The lower index wins a tie.
    """

    keys: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, places: np.ndarray) -> Self:
        """The values must not be negative. The bits of such floats sort as the floats do."""
        bits = np.asarray(values, np.float32).view(np.uint32).astype(np.uint64)
        return cls(bits << np.uint64(32) | _LAST_ROW - places.astype(np.uint64))

    @property
    def values(self) -> np.ndarray:
        return (self.keys >> np.uint64(32)).astype(np.uint32).view(np.float32)

    @property
    def places(self) -> np.ndarray:
        return (_LAST_ROW - (self.keys & _LAST_ROW)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class ShardView:
    """One server's part of phi. Its generators need all servers, so call them with `yield from`."""

    scope: Scope
    shard: Shard
    phi: Table
    counts: Table
    sizes: np.ndarray  # (M, T): the column totals of the counts.
    shifts: np.ndarray  # (M, T): beta, and the terms that are the same for every word.
    # A hook may put arrays here, the same on every server. They are saved with the model.
    notes: Summary
    data: Any
    # (M, T). In a sparse training `phi` is packed, and this is what each of its rows has besides.
    smoothing: np.ndarray | None = None

    def __iter__(self) -> Iterator["WordView"]:
        own = self.scope.modalities
        return (WordView(self, block, place) for block, place in self.shard if block.group in own)

    def total(self, part: Callable[["WordView"], Any]) -> Rounds[np.ndarray]:
        """The sum of the parts of all blocks, for each modality of the corpus."""
        return (yield {words.block.number: np.asarray(part(words), float) for words in self})

    def collected(self, own: Any) -> Rounds[list[Any]]:
        """Send `own` to every server, and return the values of all servers."""
        return from_all(self.shard, own)

    def rows(self, table: Table, rows: np.ndarray) -> Rounds[np.ndarray]:
        """Fetch rows of `phi` or `counts` from any shard. `rows` must be rising."""
        found = (yield from fetched(self.shard, rows, table))[:, self.scope.columns]
        if table is self.phi and self.smoothing is not None:
            modalities = self.scope.vocabulary.modality_of_row[rows]
            found += self.smoothing[:, self.scope.columns][modalities]
        return found

    def top(
        self, modality: int, values: Callable[["WordView"], np.ndarray], n: int
    ) -> Rounds[Ranked]:
        """The n greatest values in each topic and their rows, (n, S), the greatest first."""
        best = np.empty((0, len(self.scope.topics)), np.uint64)
        for words in self:
            if words.modality == modality:
                best = np.concatenate([best, words.ranked(values(words)).keys])
                best = np.partition(best, max(len(best) - n, 0), axis=0)[-n:]
        candidates = np.concatenate((yield from self.collected(best)))
        return Ranked(np.sort(candidates, axis=0)[::-1][:n])


@dataclass(frozen=True, eq=False)
class WordView:
    """One block of phi: R words of one modality."""

    whole: ShardView
    block: Block
    place: slice

    @property
    def rows(self) -> slice:
        """The words' rows in the vocabulary."""
        return self.block.rows

    @property
    def modality(self) -> int:
        return self.block.group

    @property
    def tokens(self) -> list[str]:
        return self.whole.scope.vocabulary.tokens[self.rows]

    @property
    def data(self) -> Any:
        return self.whole.data

    @cached_property
    def phi(self) -> np.ndarray:
        """The block of phi, (R, S). A regularizer sees the values from before the update."""
        phi = self._own(self.whole.phi)
        if self.whole.smoothing is not None:
            phi += self.whole.smoothing[self.modality, self.whole.scope.columns]
        return phi

    @property
    def is_sparse(self) -> bool:
        return self.whole.smoothing is not None

    @cached_property
    def sparse_phi(self) -> sparse.csr_array:
        """(R, S): in a sparse training, `phi` without its smoothing."""
        return self._own_nonzeros(self.whole.phi)

    @cached_property
    def sparse_counts(self) -> sparse.csr_array:
        return self._own_nonzeros(self.whole.counts)

    @cached_property
    def counts(self) -> np.ndarray:
        """The newest n_wt, (R, S)."""
        return self._own(self.whole.counts)

    @property
    def smoothed(self) -> np.ndarray:
        """n_wt with beta and the uniform regularizers. Subtracting it leaves exactly 0."""
        return self.counts + self.whole.shifts[self.modality, self.whole.scope.columns]

    @property
    def sizes(self) -> np.ndarray:
        """n_t (S,), in this modality."""
        return self.whole.sizes[self.modality, self.whole.scope.columns]

    @property
    def all_sizes(self) -> np.ndarray:
        """n_t (S,), in all modalities."""
        scope = self.whole.scope
        return np.delete(self.whole.sizes, scope.passive, axis=0).sum(axis=0)[scope.columns]

    def ranked(self, values: np.ndarray) -> Ranked:
        return Ranked.of(values, np.arange(self.rows.start, self.rows.stop)[:, None])

    def _own(self, table: Table) -> np.ndarray:
        """A copy of the hook's columns, so that no hook can change the model."""
        return np.array(table[self.place].padded()[:, self.whole.scope.columns], order="C")

    def _own_nonzeros(self, table: Table) -> sparse.csr_array:
        return table[self.place].packed().matrix()[:, self.whole.scope.columns].copy()
