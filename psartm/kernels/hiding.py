"""Choosing the tokens of each document that a score may see."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.randomness import draw_without_replacement


@kernel
def draw_share(
    indptr: np.ndarray, sizes: np.ndarray, share: float, keys: np.ndarray, drawn: np.ndarray
) -> None:
    """Draw a share of each document's items, and add how many each entry gives to drawn (N,).

    sizes (N,) has each entry's items. keys (D,) uint64 decide the draws, and are overwritten.
    """
    for d in range(len(keys)):
        own = slice(indptr[d], indptr[d + 1])
        wanted = int(sizes[own].sum() * share)
        draw_without_replacement(sizes[own], wanted, keys[d : d + 1], drawn[own])
