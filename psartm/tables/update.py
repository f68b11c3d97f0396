"""The terms in which a model family moves a shard from one version to the next."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from psartm.tables.layout import Parts, Shard
from psartm.tables.table import Table

T = TypeVar("T")

Summary = dict[str, np.ndarray]  # Small float64 arrays that are the same on every server.


class Version(NamedTuple):
    """A shard's state. Its arrays never change, so threads and checkpoints share them freely."""

    table: Table  # What workers pull.
    private: dict[str, Table]  # What only the next update needs.
    summary: Summary


class Blend(NamedTuple):
    """new counts = decay * old counts + gain * the window's counts"""

    decay: float
    gain: float


class Exchange(NamedTuple):
    parcels: Sequence[Any]  # One for each server.


# Work that all servers do in step. It yields parts, and is sent each group's total over all shards;
# or it yields an exchange, and is sent the parcel that each server had for this one.
Rounds = Generator[Parts | Exchange, Any, T]
Update = Rounds[Version]


def from_all(shard: Shard, own: T) -> Rounds[list[T]]:
    """What each server gives."""
    return (yield Exchange([own] * len(shard.sharding.shards)))


def fetched(shard: Shard, rows: np.ndarray, table: Table) -> Rounds[np.ndarray]:
    """Some rows of the whole table, rising, whichever shards hold them."""
    by_server = shard.sharding.by_server(rows)
    asked = yield Exchange([shard.sharding.places.take(own) for own in by_server])
    answers = yield Exchange([table.take(places) for places in asked])
    found = np.empty((len(rows), table.width), table.values.dtype)
    for own, answer in zip(by_server, answers, strict=True):
        found[np.searchsorted(rows, own)] = answer.array()
    return found


def summed(shard: Shard, part: Callable[[slice], np.ndarray]) -> Rounds[np.ndarray]:
    """The sum over all blocks of all shards, for a table of one group. `part` takes a place."""
    return (yield {block.number: np.asarray(part(place), float) for block, place in shard})[0]


def column_totals(shard: Shard, rows: np.ndarray) -> Rounds[np.ndarray]:
    return summed(shard, lambda place: rows[place].sum(axis=0, dtype=np.float64))
