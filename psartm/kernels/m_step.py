"""The M-step of ARTM on one block of rows. All tables are (rows, T); totals are (T,) float64."""

import numpy as np

from psartm.kernels.compiler import kernel

_TINY_PROBABILITY = np.float32(1e-16)
_TINY_COUNT = 1e-30  # A count that decays for ever would become denormal, which is slow.
# Topics that start nearly alike split along the data's own lines, and not along the noise.
_CONTRAST = 0.3


@kernel
def random_rows(keys: np.ndarray, rows: np.ndarray) -> None:
    """Overwrite each row with a distribution drawn from its key (uint64) alone, by SplitMix64."""
    for w, state in enumerate(keys):
        total = 0.0
        for t in range(rows.shape[1]):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            uniform = ((bits >> np.uint64(40)) + 0.5) / 2**24
            rows[w, t] = 1 + _CONTRAST * uniform
            total += rows[w, t]
        for t in range(rows.shape[1]):
            rows[w, t] /= total


@kernel
def blend(
    old: np.ndarray,
    decay: float,
    sums: np.ndarray,
    gains: np.ndarray,
    new: np.ndarray,
    totals: np.ndarray,
) -> None:
    """new = decay * old + gains * sums, with one gain per row; add its columns to totals."""
    for w in range(len(new)):
        gain = gains[w]
        for t in range(new.shape[1]):
            count = decay * old[w, t] + gain * sums[w, t]
            new[w, t] = count if count >= _TINY_COUNT else 0
            totals[t] += new[w, t]


@kernel
def clip(terms: np.ndarray, smoothing: float, clipped: np.ndarray, totals: np.ndarray) -> None:
    """clipped = max(terms + smoothing, 0); add its columns to totals."""
    for w in range(len(clipped)):
        for t in range(clipped.shape[1]):
            clipped[w, t] = max(terms[w, t] + smoothing, 0.0)
            totals[t] += clipped[w, t]


@kernel
def normalize(phi: np.ndarray, inverses: np.ndarray, nonzeros: np.ndarray) -> None:
    """Multiply each column by the inverse of its total, and add its nonzeros to their count."""
    for w in range(len(phi)):
        for t in range(phi.shape[1]):
            share = np.float32(phi[w, t] * inverses[t])
            kept = share >= _TINY_PROBABILITY
            phi[w, t] = share if kept else np.float32(0)
            nonzeros[t] += kept
