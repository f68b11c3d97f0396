"""The log-likelihood of a batch."""

import math

import numpy as np

from psartm.kernels.compiler import helper, kernel

_LN_2 = 0.6931471805599453
_SQRT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)


def log_likelihood(
    words: np.ndarray, counts: np.ndarray, p_wd: np.ndarray, backups: np.ndarray
) -> tuple[float, float, float]:
    """Return sum n_dw ln p(w | d), sum n_dw, and the sum of the n_dw whose p(w | d) was 0.

    words, counts, p_wd: (N,), as in the E-step.  backups: (R,), the probability that stands in
    for a 0; a word whose backup is 0 is not scored.
    """
    return _log_likelihood(words, counts, p_wd, backups, np.empty(len(p_wd)))


@kernel
def _log_likelihood(
    words: np.ndarray, counts: np.ndarray, p_wd: np.ndarray, backups: np.ndarray, logs: np.ndarray
) -> tuple[float, float, float]:
    for j in range(len(p_wd)):  # A loop of its own, which the compiler can vectorize.
        logs[j] = _log(p_wd[j])
    likelihood = tokens = unexplained = 0.0
    for j, word in enumerate(words):
        if backups[word] > 0:
            tokens += counts[j]
            if p_wd[j] > 0:
                likelihood += counts[j] * logs[j]
            else:
                likelihood += counts[j] * _log(backups[word])
                unexplained += counts[j]
    return likelihood, tokens, unexplained


@helper
def _log(x: float) -> float:
    """ln x to 1e-9. The score decides when training stops, so it must not depend on a C library."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)  # From sqrt(1/2) to sqrt(2).
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    atanh = s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9)))))
    return 2 * atanh + np.int32(exponent) * _LN_2
