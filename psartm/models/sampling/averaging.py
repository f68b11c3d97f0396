"""The running mean of a chain's samples, which predicts better than any one of them."""

import numpy as np

from psartm.kernels.sampling.estimates import mixed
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
        weights = np.full(place.stop - place.start, weight)
        old = mean[place].arrays
        new = sample[place].arrays
        return Packed(*mixed(old, 1 - weights, new, weights, weight * LEAST_SHARE), sample.width)

    return stacked(shard.crew.over(of_span, sample.starts), shard.crew)
