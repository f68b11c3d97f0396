"""Small dense matrix algebra in float64. Unlike LAPACK, it gives the same bits on every CPU."""

import math

import numpy as np

from psartm.kernels.compiler import helper, kernel

# A direction is rounding noise if its square is below this fraction of the largest square.
NEGLIGIBLE = 1e-12
MOST_SWEEPS = 40


def gram(rows: np.ndarray) -> np.ndarray:
    """rows.T @ rows"""
    found = np.zeros((rows.shape[1], rows.shape[1]))
    _gram(np.ascontiguousarray(rows, np.float64), found)
    return found


def cholesky(square: np.ndarray) -> np.ndarray:
    """The upper R with R.T @ R = square. A negligible direction has a row of zeros."""
    found = np.triu(square)
    _cholesky(found, NEGLIGIBLE * square.diagonal().max())
    return found


def divided(rows: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Solve Q @ upper = rows for Q. A zero on the diagonal gives a column of zeros."""
    found = np.array(rows, np.float64, order="C")
    _divide(found, upper)
    return found


def left_singular(square: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values in falling order, and the left singular vectors as columns."""
    columns = np.array(square.T, np.float64, order="C")
    _orthogonalize(columns)
    values = np.sqrt((columns * columns).sum(axis=1))
    order = np.argsort(-values, kind="stable")
    return values[order], (columns / np.maximum(values, 1e-300)[:, None])[order].T


@helper
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for j in range(len(target)):
        target[j] += factor * source[j]


@kernel
def _gram(rows: np.ndarray, found: np.ndarray) -> None:
    """Add rows.T @ rows to found (T, T), which must start as zeros. rows is (R, T)."""
    for i in range(len(found)):
        for row in rows:
            _add(found[i, i:], row[i], row[i:])
        for j in range(i):
            found[i, j] = found[j, i]


@kernel
def _cholesky(upper: np.ndarray, least: float) -> None:
    """Factor the upper triangle (T, T) in place. A pivot up to `least` gives a row of zeros."""
    for i, row in enumerate(upper):
        scale = 1 / math.sqrt(row[i]) if row[i] > least else 0.0
        for j in range(i, len(row)):
            row[j] *= scale
        for j in range(i + 1, len(row)):
            _add(upper[j, j:], -row[j], row[j:])


@kernel
def _divide(rows: np.ndarray, upper: np.ndarray) -> None:
    """Overwrite rows (R, T) with rows @ inverse(upper), by substitution."""
    for row in rows:
        for i in range(len(row)):
            row[i] = row[i] / upper[i, i] if upper[i, i] else 0.0
            _add(row[i + 1 :], -row[i], upper[i, i + 1 :])


@kernel
def _orthogonalize(vectors: np.ndarray) -> None:
    """Rotate pairs of rows of vectors (T, T) in place until all are orthogonal.

    This is the one-sided Jacobi method.
    """
    for _ in range(MOST_SWEEPS):
        turned = False
        for i, a in enumerate(vectors):
            for b in vectors[i + 1 :]:
                aa = bb = ab = 0.0
                for k in range(len(a)):
                    aa = aa + a[k] * a[k]
                    bb = bb + b[k] * b[k]
                    ab = ab + a[k] * b[k]
                if ab * ab <= 1e-20 * aa * bb:
                    continue
                ratio = (bb - aa) / (2 * ab)
                turned = True
                tangent = math.copysign(1, ratio) / (abs(ratio) + math.sqrt(1 + ratio * ratio))
                cosine = 1 / math.sqrt(1 + tangent * tangent)
                for k in range(len(a)):
                    a[k], b[k] = cosine * (a[k] - tangent * b[k]), cosine * (b[k] + tangent * a[k])
        if not turned:
            return
