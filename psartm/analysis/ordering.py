"""Putting what a step finds for each document into the order of the input.

A corpus is stored shuffled. So the results wait on disk, where all ranks sort them.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from psartm.analysis.collection import Collection
from psartm.analysis.parts import Part
from psartm.storage.spool import Pile, Range, Saved, Spool, open_spool, sampled
from psartm.tables.table import Packed, stacked

S = TypeVar("S")

OBJECT_BYTES = 80  # About what a short text or a list of tags takes in memory.


@dataclass(frozen=True)
class Columns:
    """Lists, arrays and packed tables, each with a row for each of some documents."""

    n_documents: int
    named: dict[Any, Any]  # A list may be missing. Its values then count as None.

    def __getitem__(self, name: Any) -> Any:
        return self.named.get(name, [None] * self.n_documents)

    @property
    def n_bytes(self) -> int:
        return sum(
            OBJECT_BYTES * len(own) if isinstance(own, list) else own.nbytes
            for own in self.named.values()
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = dict.fromkeys(name for part in parts for name in part.named)
        named = {name: _joined([part[name] for part in parts]) for name in names}
        return cls(sum(part.n_documents for part in parts), named)

    def take(self, documents: np.ndarray) -> Self:
        named = {name: _taken(own, documents) for name, own in self.named.items()}
        return type(self)(len(documents), named)

    def between(self, start: int, stop: int) -> Self:
        named = {name: own[start:stop] for name, own in self.named.items()}
        return type(self)(min(stop, self.n_documents) - start, named)


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], list):
        return list(chain.from_iterable(parts))
    return stacked(parts) if isinstance(parts[0], Packed) else np.concatenate(parts)


def _taken(column: Any, documents: np.ndarray) -> Any:
    if isinstance(column, list):
        return list(map(column.__getitem__, documents.tolist()))
    return column.take(documents)


class Ordered(NamedTuple, Generic[S]):
    """All documents in the order of the input."""

    blocks: list[Saved[Columns]]
    summaries: list[S]  # One for each task.


@contextmanager
def in_input_order(
    documents: Collection,
    columns_of: Callable[[Part], Columns],
    summarize: Callable[[list[Part], Columns], S],
    *,
    block_size: int,
    near: Path,
) -> Iterator[Ordered[S]]:
    """A block has at most `block_size` documents. The blocks wait in the folder `near`."""
    runner = documents.runner
    with open_spool(near, runner) as spool:
        piled = documents.map(partial(_pile, spool, columns_of, summarize), "Finding the topics")
        piles = []
        summaries = []
        for pile, summary in filter(None, piled):
            piles.append(pile)
            summaries.append(summary)
        ranges = list(spool.ranges(piles, runner.map))
        blocks = runner.map(partial(_blocks, spool, block_size), ranges, "Sorting")
        yield Ordered(list(chain.from_iterable(blocks)), summaries)


def _pile(
    spool: Spool,
    columns_of: Callable[[Part], Columns],
    summarize: Callable[[list[Part], Columns], S],
    parts: Iterator[Part],
) -> tuple[Pile, S] | None:
    listed = list(parts)
    if not listed:
        return None
    columns = Columns.joined(list(map(columns_of, listed)))
    positions = np.concatenate([part.positions for part in listed])
    sample = positions[sampled(len(positions), columns.n_bytes)]
    pile = Pile(spool.save((positions, columns)).load, columns.n_bytes, sample)
    return pile, summarize(listed, columns)


def _blocks(spool: Spool, size: int, documents: Range) -> list[Saved[Columns]]:
    columns: Columns = documents.sorted()
    starts = range(0, columns.n_documents, size)
    return [spool.save(columns.between(start, start + size)) for start in starts]
