"""Randomness that is a function of its keys, and so of no rank, thread or library version."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def keyed_hash(*keys: int | str) -> int:
    """63 well-mixed bits, so that the result fits a signed integer."""
    message = "\0".join(map(str, keys)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(message, digest_size=8).digest(), "little") >> 1


def keyed_order(size: int, *keys: int | str) -> list[int]:
    """A permutation of range(size)."""
    return sorted(range(size), key=lambda item: keyed_hash(*keys, item))


def keyed_noise(names: Iterable[str], width: int, *keys: int | str) -> np.ndarray:
    """A row of float32 from [0, 1) for each name, by SplitMix64."""
    seeds = np.fromiter((keyed_hash(*keys, name) for name in names), np.uint64)
    bits = seeds[:, None] + np.arange(1, width + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return (bits >> 40).astype(np.float32) / 2**24
