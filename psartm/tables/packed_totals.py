"""The column totals of a packed table over all shards.

They are added as whole numbers, so their order does not matter. A server then sends one part for
each group, and not one for each block, which matters with many words and topics.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from math import frexp, ldexp

import numpy as np

from psartm.kernels.active.rows import add_columns
from psartm.tables.layout import Shard
from psartm.tables.table import Packed
from psartm.tables.update import Rounds, from_all

_LOW = 2**31  # A total is sent in two halves, so that float64 adds each of them exactly.


def by_group(shard: Shard) -> Iterator[tuple[int, slice]]:
    """Each group that has blocks in the shard, and the place of all of these."""
    for group, blocks in groupby(shard, lambda pair: pair[0].group):
        places = [place for _, place in blocks]
        yield group, slice(places[0].start, places[-1].stop)


def column_totals(
    shard: Shard, table: Packed, bound: float
) -> Rounds[tuple[np.ndarray, np.ndarray]]:
    """Each column's sum and number of values, both (M, T). No sum may be greater than `bound`."""
    scale = ldexp(1, 62 - frexp(bound)[1])
    parts = {}
    numbers = {block.group: block.number for block, _ in shard}

    def of_span(place: slice) -> np.ndarray:
        totals = np.zeros((table.width, 2), np.int64)
        add_columns(table[place].arrays, scale, totals)
        return totals

    for group, place in by_group(shard):
        totals = reduce(np.add, shard.crew.over(of_span, table.starts, place))
        parts[numbers[group]] = np.array([*np.divmod(totals[:, 0], _LOW), totals[:, 1]], float)
    high, low, n_values = (yield parts).swapaxes(0, 1)
    return (high * _LOW + low) / scale, n_values


def any_column_totals(shard: Shard, table: Packed) -> Rounds[tuple[np.ndarray, np.ndarray]]:
    """The same if no bound is known, which takes one more round. No value may be negative."""
    largest = max((yield from from_all(shard, float(table.values.max(initial=0)))))
    return (yield from column_totals(shard, table, largest * len(shard.sharding.places)))
