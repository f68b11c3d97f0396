"""Matrix products with the same bits on every CPU.

BLAS adds in an order that suits each CPU. SciPy's sparse `@` has a fixed order, but its builds for
ARM fuse each multiplication with the addition after it, and so round once where x86 rounds twice.
It is safe only if one factor holds nothing but ones, or if each sum has a single term.
"""

from typing import Any

import numpy as np
from scipy import sparse

from psartm.kernels.compiler import kernel
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_empty,
    aligned_zeros,
    fma,
    load,
    multiply,
    splat,
    store,
    total,
)

_ZERO = np.float32(0)
STRIP = 64  # A graph reads rows at random, and a copy of so many columns stays in the cache.


def matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, in float32."""
    product = aligned_empty(len(left), right.shape[1])
    _matmul(left.astype(np.float32, copy=False), _padded(right), product)
    return product[:, : right.shape[1]]


def dots(left: np.ndarray, ours: np.ndarray, right: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The dot products of the rows left[ours] and right[theirs], in float32."""
    products = np.empty(len(ours), np.float32)
    _dots(_padded(left), ours.astype(np.int64), _padded(right), theirs.astype(np.int64), products)
    return products


def sparse_matmul(left: Any, right: Any) -> Any:
    """left @ right, where at least one is sparse. The result is the one that SciPy gives on x86."""
    if not sparse.issparse(left):
        return sparse_matmul(right.T, left.T).T
    left = left.tocsr()
    dtype = np.result_type(left.dtype, right.dtype)
    if sparse.issparse(right):
        # Each term is rounded on its own. Then a matrix of ones adds the terms up.
        terms = right.tocsr()[left.indices].astype(dtype)
        terms.data *= np.repeat(left.data, np.diff(terms.indptr))
        ones = np.ones(left.nnz, dtype), np.arange(left.nnz), left.indptr
        return sparse.csr_array(ones, (left.shape[0], left.nnz)) @ terms
    if left.shape[1] != len(right):
        raise ValueError(f"The shapes {left.shape} and {right.shape} cannot be multiplied.")
    rows = np.ascontiguousarray(right if right.ndim == 2 else right[:, None], dtype)
    product = np.zeros((left.shape[0], rows.shape[1]), dtype)
    indptr = left.indptr.astype(np.int64)
    columns = left.indices.astype(np.int64)
    _sparse_matmul(indptr, columns, left.data.astype(dtype), rows, product)
    return product if right.ndim == 2 else product[:, 0]


def graph_matmul(graph: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """`sparse_matmul` in float32, for a graph that has many entries in each row. It is faster."""
    product = aligned_empty(graph.shape[0], rows.shape[1])
    if rows.shape[1] > STRIP:
        for first in range(0, rows.shape[1], STRIP):
            strip = graph_matmul(graph, rows[:, first : first + STRIP])
            product[:, first : first + strip.shape[1]] = strip
        return product[:, : rows.shape[1]]
    indptr = graph.indptr.astype(np.int64)
    columns = graph.indices.astype(np.int32, copy=False)
    _graph_matmul(indptr, columns, graph.data, _padded(rows), product)
    return product[:, : rows.shape[1]]


def _padded(matrix: np.ndarray) -> np.ndarray:
    if matrix.dtype == np.float32 and matrix.flags.c_contiguous and not matrix.shape[1] % LANES:
        return matrix
    values = aligned_zeros(len(matrix), matrix.shape[1])
    values[:, : matrix.shape[1]] = matrix
    return values


@kernel
def _matmul(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    """Overwrite product (D, P) with left (D, K) @ right (K, P).

    It makes four rows at a time. Past the end, it makes the last row again.
    """
    last = len(left) - 1
    width = product.shape[1]
    for i in range(0, len(left), 4):
        j = min(i + 1, last)
        k = min(i + 2, last)
        m = min(i + 3, last)
        for column in range(0, width, LANES):
            a = b = c = d = splat(_ZERO)
            for n in range(len(right)):
                row = load(right, n * width + column)
                a = fma(splat(left[i, n]), row, a)
                b = fma(splat(left[j, n]), row, b)
                c = fma(splat(left[k, n]), row, c)
                d = fma(splat(left[m, n]), row, d)
            store(product, i * width + column, a)
            store(product, j * width + column, b)
            store(product, k * width + column, c)
            store(product, m * width + column, d)


@kernel
def _sparse_matmul(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Add the product of a CSR matrix (D, K) and rows (K, T) to sums (D, T)."""
    for i in range(len(sums)):
        own = sums[i]
        for n in range(indptr[i], indptr[i + 1]):
            value = values[n]
            row = rows[columns[n]]
            for t in range(len(own)):
                own[t] += value * row[t]


@kernel
def _graph_matmul(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Overwrite sums (D, P) with the product of a CSR matrix (D, K) and rows (K, P).

    It makes two vectors at a time. Past the end, it makes the last vector again.
    """
    width = sums.shape[1]
    for i in range(len(sums)):
        for first in range(0, width, 2 * LANES):
            second = min(first + LANES, width - LANES)
            a = b = splat(_ZERO)
            for n in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                value = splat(values[n])
                start = columns[n] * width
                a = add(a, multiply(value, load(rows, start + first)))
                b = add(b, multiply(value, load(rows, start + second)))
            store(sums, i * width + first, a)
            store(sums, i * width + second, b)


@kernel
def _dots(
    left: np.ndarray, ours: np.ndarray, right: np.ndarray, theirs: np.ndarray, products: np.ndarray
) -> None:
    """Overwrite products (N,). left and right have P columns, and ours and theirs are (N,)."""
    width = left.shape[1]
    for i in range(len(products)):
        sums = splat(_ZERO)
        for k in range(0, width, LANES):
            sums = fma(load(left, ours[i] * width + k), load(right, theirs[i] * width + k), sums)
        products[i] = total(sums)
