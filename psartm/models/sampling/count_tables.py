"""What the servers compute on a sampler's table of whole counts."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from psartm.tables.layout import Parts, Shard
from psartm.tables.packed_totals import by_group
from psartm.tables.table import Packed
from psartm.tables.update import Rounds, Version


def phi_change(shard: Shard, version: Version) -> Rounds[float]:
    """The mean L1 distance of a topic from what it was before this pass."""
    table, private, summary = version

    def change(place: slice) -> np.ndarray:
        now = private.get("counts", table)[place].packed().matrix()
        before = private["earlier"][place].packed().matrix()
        sizes = np.maximum([summary["sizes"][0], summary["earlier_sizes"]], 1)
        return np.array([abs(now / sizes[0] - before / sizes[1]).sum()])

    total = yield {block.number: change(place) for block, place in shard if not block.group}
    return float(total[0, 0]) / table.width


def size_parts(shard: Shard, counts: Packed) -> Parts:
    """The shard's column totals. Integers add exactly, so each group needs only one part."""
    parts: Parts = {}
    numbers = {block.group: block.number for block, _ in shard}
    for group, place in by_group(shard):
        rows = counts[place]
        parts[numbers[group]] = np.bincount(rows.topics, rows.values, counts.width)
    return parts


def whole_counts(counts: sparse.csr_array) -> Packed:
    """Round a model's counts. Each fraction is carried on to the next count, so none is lost."""
    whole = np.rint(counts.data)
    whole += np.diff(np.rint(np.cumsum(counts.data - whole)), prepend=0)
    table = replace(Packed.of(counts), values=whole.astype(np.int32))
    return table.only(table.values != 0)
