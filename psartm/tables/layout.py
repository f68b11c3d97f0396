"""How the rows are cut into blocks, and how the blocks are divided among the servers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from psartm.tables.crew import ALONE, Crew
from psartm.tables.table import Table, built, joined

LARGEST_BLOCK = 1024
ENOUGH_BLOCKS = 16

Parts = dict[int, np.ndarray]  # The terms of a total, by block number.
# It takes block numbers, and yields the rows of each block.
BlockReader = Callable[[Sequence[int]], Iterator[Table]]


class Block(NamedTuple):
    """A range of rows within one group. It is the unit of sharding and of checkpoints."""

    number: int
    group: int
    rows: slice

    @property
    def size(self) -> int:
        return self.rows.stop - self.rows.start


class Layout:
    """The blocks of a table. A group is a modality, and no block spans two groups.

    The blocks depend only on the vocabulary, and not on the number of servers.
    """

    def __init__(self, groups: Iterable[range], apart: Collection[int] = ()) -> None:
        """The groups `apart` do not change the blocks of the others, nor how their totals round."""
        self.groups = list(groups)
        self.n_rows = self.groups[-1].stop
        n_apart = sum(len(self.groups[group]) for group in apart)
        self.blocks: list[Block] = []
        for group, rows in enumerate(self.groups):
            n_rows = self.n_rows if group in apart else self.n_rows - n_apart
            size = min(LARGEST_BLOCK, -(-n_rows // ENOUGH_BLOCKS))
            for start in rows[::size]:
                span = slice(start, min(start + size, rows.stop))
                self.blocks.append(Block(len(self.blocks), group, span))

    def add_up(self, parts: Parts) -> np.ndarray:
        """Each group's total. The blocks are added in order, so the sharding changes no bit."""
        totals = np.zeros((len(self.groups), *next(iter(parts.values())).shape))
        for number in sorted(parts):
            totals[self.blocks[number].group] += parts[number]
        return totals


class Shard:
    """One server's blocks. They lie end to end in each of its arrays.

    A "place" is an index into those arrays, while a "row" is an index into the whole table.
    """

    def __init__(self, number: int, blocks: Iterable[Block], sharding: "Sharding") -> None:
        self.number = number
        self.sharding = sharding
        self.crew = sharding.crew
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
        """For each place in the shard, its row in the whole table."""
        return self.sharding.rows[self.number]

    def split(self, tables: Mapping[str, Table]) -> dict[tuple[str, int], Table]:
        """Cut the shard's tables into blocks, keyed by the table's name and the block's number."""
        return {
            (name, block.number): table[place]
            for name, table in tables.items()
            for block, place in self
        }

    def join(self, read: BlockReader) -> Table:
        """Undo `split` for one table. The blocks may have been saved by other servers."""
        # Block 0 tells the form and the dtype, which a shard without blocks also needs.
        pieces = read([0, *(block.number for block, _ in self)])
        like = next(pieces)
        return joined(pieces, self.n_rows, like)

    def build(
        self, width: int, pack: bool, fill: Callable[[Block, slice, np.ndarray], None]
    ) -> Table:
        """Make a table, one block at a time. `fill` overwrites the dense rows of one block."""
        places = [place for _, place in self]
        return built(places, width, pack, lambda i, rows: fill(*self._places[i], rows), self.crew)


class Sharding:
    """The shards of all servers. Blocks are dealt in turn, to spread the frequent words evenly."""

    def __init__(
        self, layout: Layout, n_servers: int, crew: Crew = ALONE, solo_crew: Crew | None = None
    ) -> None:
        """A server has `solo_crew` while the others wait, if several share one process."""
        self.layout = layout
        self.crew = crew
        self.solo_crew = solo_crew or crew
        self.shards = [Shard(n, layout.blocks[n::n_servers], self) for n in range(n_servers)]
        self._owners = np.empty(layout.n_rows, np.uint16)
        # For each row, its place in its server's shard.
        self.places = np.empty(layout.n_rows, np.int32)
        for server, shard in enumerate(self.shards):
            for block, place in shard:
                self._owners[block.rows] = server
                self.places[block.rows] = np.arange(place.start, place.stop)
        self.rows = self.by_server(np.arange(layout.n_rows, dtype=np.int32))

    def by_server(self, rows: np.ndarray) -> list[np.ndarray]:
        """Split the rows into one array for each server, keeping their order."""
        if len(self.shards) == 1:
            return [rows]
        owners = self._owners.take(rows)
        ends = np.bincount(owners, minlength=len(self.shards)).cumsum()
        return np.split(rows[owners.argsort(kind="stable")], ends[:-1])

    def staggered(self, worker: int) -> list[int]:
        """All servers. Workers begin at different ones, to avoid a queue."""
        return [(worker + n) % len(self.shards) for n in range(len(self.shards))]
