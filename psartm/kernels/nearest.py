"""The exact nearest neighbours of vectors, with the same bits on every CPU."""

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.products import matmul

# The columns' vectors should stay in the cache.
TILE_ROWS = 2048
TILE_COLUMNS = 64


def nearest_rows(vectors: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the n others with the greatest dot products, and those products, both (R, n).

    Each pair is multiplied once. A row meets the others in rising order, so ties go to the first.
    """
    others = np.zeros((len(vectors), n), np.int64)
    best = np.full(others.shape, -np.inf, "f")
    least = np.full(len(vectors), -np.inf, "f")
    for column in range(0, len(vectors) if n else 0, TILE_COLUMNS):
        earlier = vectors[: column + TILE_COLUMNS]
        columns = earlier[column:].T.copy()
        for row in range(0, len(earlier), TILE_ROWS):
            products = np.ascontiguousarray(matmul(earlier[row : row + TILE_ROWS], columns))
            _offer_pairs(products, row, column, others, best, least)
    return others, best


@kernel
def _offer_pairs(
    products: np.ndarray,
    first_row: int,
    first_column: int,
    others: np.ndarray,
    best: np.ndarray,
    least: np.ndarray,
) -> None:
    """Update the lists `others` and `best` (R, n) with a tile of products, above the diagonal.

    least (R,) is the last column of `best`, in a form that stays in the cache.
    """
    for i in range(first_row, first_row + len(products)):
        for j in range(max(i + 1, first_column), first_column + products.shape[1]):
            product = products[i - first_row, j - first_column]
            if product > least[i]:
                least[i] = _insert(j, product, others[i], best[i])
            if product > least[j]:
                least[j] = _insert(i, product, others[j], best[j])


@helper
def _insert(other: int, product: float, others: np.ndarray, best: np.ndarray) -> float:
    """Insert into one falling list, which loses its last entry. Return the new last product."""
    at = len(best) - 1
    while at and product > best[at - 1]:
        others[at] = others[at - 1]
        best[at] = best[at - 1]
        at -= 1
    others[at] = other
    best[at] = product
    return best[-1]
