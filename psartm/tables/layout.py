"""How rows are cut into blocks, and blocks dealt to servers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from psartm.tables.table import Table, built, joined

LARGEST_BLOCK, ENOUGH_BLOCKS = 1024, 16

Parts = dict[int, np.ndarray]  # The addends of a total, by block number.
BlockReader = Callable[[Iterable[int]], Iterator[Table]]  # From block numbers to their rows.


class Block(NamedTuple):
    number: int
    group: int
    rows: slice

    @property
    def size(self) -> int:
        return self.rows.stop - self.rows.start


class Layout:
    """Blocks depend on the vocabulary alone, and none spans two groups (modalities)."""

    def __init__(self, groups: Iterable[range]) -> None:
        self.groups = list(groups)
        self.n_rows = self.groups[-1].stop
        size = min(LARGEST_BLOCK, -(-self.n_rows // ENOUGH_BLOCKS))
        spans = [
            (group, slice(start, min(start + size, rows.stop)))
            for group, rows in enumerate(self.groups)
            for start in rows[::size]
        ]
        self.blocks = [Block(number, *span) for number, span in enumerate(spans)]

    def add_up(self, parts: Parts) -> np.ndarray:
        """Each group's total. Adding in block order makes it the same for any set of servers."""
        totals = np.zeros((len(self.groups), *next(iter(parts.values())).shape))
        for number in sorted(parts):
            totals[self.blocks[number].group] += parts[number]
        return totals


class Shard:
    """One server's blocks, which lie end to end in each of its arrays."""

    def __init__(self, blocks: Iterable[Block], sharding: "Sharding") -> None:
        self.sharding = sharding
        self._places: list[tuple[Block, slice]] = []
        self.n_rows = 0
        for block in blocks:
            self._places.append((block, slice(self.n_rows, self.n_rows + block.size)))
            self.n_rows += block.size

    def __iter__(self) -> Iterator[tuple[Block, slice]]:
        """Each block, and its place in the shard's arrays."""
        return iter(self._places)

    @property
    def rows(self) -> np.ndarray:
        """In the vocabulary."""
        return self.sharding.rows[self.sharding.shards.index(self)]

    def split(self, tables: Mapping[str, Table]) -> dict[tuple[str, int], Table]:
        return {
            (name, block.number): table[place]
            for name, table in tables.items()
            for block, place in self
        }

    def join(self, read: BlockReader) -> Table:
        """Undo `split` for one table, whichever shards its blocks come from."""
        # This shard may have no block to tell the form and the type, so block 0 is read too.
        pieces = read([0, *(block.number for block, _ in self)])
        like = next(pieces)
        return joined(pieces, self.n_rows, like)

    def build(
        self, width: int, pack: bool, fill: Callable[[Block, slice, np.ndarray], None]
    ) -> Table:
        """A new table. `fill` overwrites the dense rows of one block, so no more is ever dense."""
        places = [place for _, place in self]
        return built(places, width, pack, lambda i, rows: fill(*self._places[i], rows))


class Sharding:
    """Blocks go to the servers in turn, so each gets its share of the frequent words."""

    def __init__(self, layout: Layout, n_servers: int) -> None:
        self.shards = [Shard(layout.blocks[n::n_servers], self) for n in range(n_servers)]
        self._owners = np.empty(layout.n_rows, np.uint16)
        self.places = np.empty(layout.n_rows, np.int32)  # Of each row, in its owner's arrays.
        for server, shard in enumerate(self.shards):
            for block, place in shard:
                self._owners[block.rows] = server
                self.places[block.rows] = np.arange(place.start, place.stop)
        self.rows = self.by_server(np.arange(layout.n_rows, dtype=np.int32))

    def by_server(self, rows: np.ndarray) -> list[np.ndarray]:
        if len(self.shards) == 1:
            return [rows]
        owners = self._owners.take(rows)
        ends = np.bincount(owners, minlength=len(self.shards)).cumsum()
        return np.split(rows[owners.argsort(kind="stable")], ends[:-1])

    def staggered(self, by_server: list[np.ndarray], worker: int) -> list[tuple[int, np.ndarray]]:
        """Each worker begins with another server, so that they do not all queue at the same one."""
        numbered, first = list(enumerate(by_server)), worker % len(by_server)
        return numbered[first:] + numbered[:first]
