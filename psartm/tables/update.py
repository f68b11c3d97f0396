"""The types and helpers with which a family turns one version of a shard into the next."""

from collections import ChainMap
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from psartm.tables.layout import Parts, Shard
from psartm.tables.table import Packed, Table
from psartm.util.iterables import Mapper

T = TypeVar("T")

Summary = dict[str, np.ndarray]  # Small float64 arrays that are the same on every server.


class Version(NamedTuple):
    """A shard after an update.

    Its arrays never change, so threads and checkpoints can share them.
    """

    table: Table  # The rows that workers pull.
    private: dict[str, Table]  # Tables that stay on the server, for the next update.
    summary: Summary


class Blend(NamedTuple):
    """The weights of an update: new counts = decay * old counts + gain * the window's counts."""

    decay: float
    gain: float
    share: float = 1.0  # The window's share of the corpus.
    ends_pass: bool = True


class Exchange(NamedTuple):
    """A round in which each server sends one value to every server, itself included."""

    parcels: Sequence[Any]  # The value for each server, by its number.


# A generator that all servers run in step. If it yields parts, it is sent each group's total over
# all shards. If it yields an exchange, it is sent the parcel that each server had for this server.
Rounds = Generator[Parts | Exchange, Any, T]
Update = Rounds[Version]


def from_all(shard: Shard, own: T) -> Rounds[list[T]]:
    """Send `own` to every server, and return the values of all servers."""
    return (yield Exchange([own] * len(shard.sharding.shards)))


def to_one(shard: Shard, by_block: dict[int, T]) -> Rounds[list[T]]:
    """Send a value for each of the shard's blocks to server 0, which gets all of them in order."""
    n_servers = len(shard.sharding.shards)
    parcels = yield Exchange([by_block] + [{}] * (n_servers - 1))
    values = ChainMap(*parcels)
    return [values[number] for number in sorted(values)]


def from_one(shard: Shard, make: Callable[[Mapper], tuple[Packed, T]]) -> Rounds[tuple[Packed, T]]:
    """Server 0 makes a whole table and one more value. Each server gets its rows, and that value.

    `make` is given the `map` of all threads that it may use.
    """
    parcels: list[Any] = [None] * len(shard.sharding.shards)
    if shard.number == 0:
        table, value = make(shard.sharding.solo_crew.map)
        parcels = [(table.take(rows), value) for rows in shard.sharding.rows]
    return (yield Exchange(parcels))[0]


def fetched(shard: Shard, rows: np.ndarray, table: Table) -> Rounds[np.ndarray]:
    """Fetch some rows of the whole table from the servers that hold them. `rows` must be rising."""
    by_server = shard.sharding.by_server(rows)
    asked = yield Exchange([shard.sharding.places.take(own) for own in by_server])
    answers = yield Exchange([table.take(places) for places in asked])
    found = np.empty((len(rows), table.width), table.values.dtype)
    for own, answer in zip(by_server, answers, strict=True):
        found[np.searchsorted(rows, own)] = answer.array()
    return found


def summed(shard: Shard, part: Callable[[slice], np.ndarray]) -> Rounds[np.ndarray]:
    """Sum `part(place)` over all blocks of all shards. The table must have only one group."""
    return (yield {block.number: np.asarray(part(place), float) for block, place in shard})[0]


def column_totals(shard: Shard, rows: np.ndarray) -> Rounds[np.ndarray]:
    return summed(shard, lambda place: rows[place].sum(axis=0, dtype=np.float64))
