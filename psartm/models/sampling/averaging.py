"""The running mean of a chain's samples, which predicts better than any one of them."""

from dataclasses import replace

import numpy as np

from psartm.kernels.active.rows import blended
from psartm.tables.layout import Shard
from psartm.tables.table import Packed, stacked

# The weight of a sample grows with the square of its number, so the early ones fade. But the mean
# never covers many more samples than this, because it would grow dense.
MOST_SAMPLES = 50
LEAST_SHARE = 1 / 8  # A count is dropped below this share of what one new token adds.


def weight_of(sample: int) -> float:
    """The weight of the newest sample in the mean. Samples count from 1."""
    return max(3 / (sample + 2), 1 / MOST_SAMPLES)


def averaged(shard: Shard, mean: Packed, sample: Packed, weight: float) -> Packed:
    """(1 - weight) * mean + weight * sample. A row's tiny counts go to the rest of that row."""

    def of_span(place: slice) -> Packed:
        old, new = mean[place], sample[place]
        gains, no_prior = np.full(len(new), weight, np.float32), np.zeros(new.width, np.float32)
        arrays = blended(old.arrays, 1 - weight, new.arrays, gains, no_prior, gains * LEAST_SHARE)
        kept = Packed(*arrays, new.width)
        wanted = (1 - weight) * _row_totals(old) + weight * _row_totals(new)
        factors = wanted / np.maximum(_row_totals(kept), 1e-30)
        values = kept.values * factors.repeat(np.diff(kept.starts))
        return replace(kept, values=values.astype(np.float32))

    return stacked(shard.crew.over(of_span, sample.starts), shard.crew)


def _row_totals(table: Packed) -> np.ndarray:
    return table.matrix() @ np.ones(table.width)
