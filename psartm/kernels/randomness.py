"""Random numbers from a key, by SplitMix64 (Steele, Lea and Flood, 2014).

NumPy's generators may change their streams from one version to the next, and these never do.
A key comes from `psartm.util.keyed.keyed_hash`.
"""

from collections.abc import Iterable

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.util.keyed import keyed_hash

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 divided by the golden ratio.


@helper
def random_bits(key: np.uint64, index: int) -> np.uint64:
    """The 64 bits at a given index, from 0, of the stream that the key starts.

    The published algorithm ends with one more shift and xor, which changes only the lower 33 bits.
    That step is left out. Adding it would change every model.
    """
    bits = key + np.uint64(index + 1) * GOLDEN_GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


@helper
def uniform(random: np.ndarray) -> float:
    """Draw a number from [0, 1), and advance `random`: a (1,) uint64 that starts as the key."""
    bits = random_bits(random[0], 0)
    random[0] += GOLDEN_GAMMA
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


def keyed_noise(names: Iterable[str], width: int, *keys: int | str) -> np.ndarray:
    """For each name, a row of float32 from [0, 1) that depends only on the name and the keys."""
    row_keys = np.fromiter((keyed_hash(*keys, name) for name in names), np.uint64)
    noise = np.empty((len(row_keys), width), np.float32)
    _fill_with_noise(row_keys, noise)
    return noise


@kernel
def _fill_with_noise(keys: np.ndarray, noise: np.ndarray) -> None:
    """Overwrite each row of noise (R, width) from its key in keys (R,) uint64."""
    for row, key in enumerate(keys):
        for column in range(noise.shape[1]):
            noise[row, column] = np.int32(random_bits(key, column) >> np.uint64(40)) / 2**24


@helper
def draw_without_replacement(
    sizes: np.ndarray, wanted: int, random: np.ndarray, drawn: np.ndarray
) -> None:
    """Draw `wanted` items from groups of the given sizes (G,), so that all subsets are as likely.

    Add the number of items from each group to drawn (G,). These numbers follow the multivariate
    hypergeometric distribution. The method is selection sampling, which visits every item once.
    """
    left = sizes.sum()
    for group, size in enumerate(sizes):
        for _ in range(size):
            is_drawn = uniform(random) * left < wanted
            drawn[group] += is_drawn
            wanted = wanted - is_drawn
            left = left - 1
