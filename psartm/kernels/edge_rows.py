"""A row of phi for each transaction: the product of its tokens' rows."""

import numpy as np

from psartm.kernels.compiler import kernel
from psartm.kernels.elementary import log
from psartm.kernels.lanes import aligned_empty
from psartm.kernels.shares import TINY


def edge_rows(phi: np.ndarray, starts: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the products (E, P) and their log scales (E,).

    Each product is divided by its largest value, so that none underflows, and its scale is the
    logarithm of that value. phi is (R, P). Transaction e holds the rows words[starts[e] : starts[e
    + 1]].
    """
    rows = aligned_empty(len(starts) - 1, phi.shape[1])
    scales = np.zeros(len(starts) - 1)
    _edge_rows(phi, starts, np.ascontiguousarray(words), np.empty(phi.shape[1]), rows, scales)
    return rows, scales


@kernel
def _edge_rows(
    phi: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    product: np.ndarray,
    rows: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Overwrite rows (E, P), and add to scales (E,). product (P,) is working memory."""
    for e in range(len(rows)):
        product[:] = 1.0
        inverse = 1.0
        for word in words[starts[e] : starts[e + 1]]:
            factors = phi[word]
            largest = 1e-300
            for t in range(len(product)):
                product[t] *= inverse * factors[t]
                largest = max(largest, product[t])
            inverse = 1 / largest
            scales[e] += log(largest)
        row = rows[e]
        for t in range(len(product)):
            row[t] = product[t] * inverse if product[t] * inverse >= TINY else 0
