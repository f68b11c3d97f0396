"""Logarithm, exponential and gamma functions that give the same bits on every CPU.

The C library's results differ between systems. Here `log` and `exp` are accurate to 1e-9.
"""

import math

import numpy as np

from psartm.kernels.compiler import helper, kernel

_LN_2 = 0.6931471805599453
_LN_ROOT_TAU = 0.9189385332046728
_SHIFT = 6
_SQRT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)


@helper
def log(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    # It lies between sqrt(1/2) and sqrt(2).
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    atanh = s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9)))))
    return 2 * atanh + np.int32(exponent) * _LN_2


@helper
def exp(x: float) -> float:
    """e ** x, with x clipped to the range from -700 to 700."""
    x = min(max(np.float64(x), -700.0), 700.0)
    twos = np.floor(x * (1 / _LN_2) + 0.5)
    r = x - twos * _LN_2
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))))
    return series * np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)


def logs(values: np.ndarray) -> np.ndarray:
    """The logarithms of positive numbers, in float64."""
    result = np.array(values, np.float64, order="C")
    _logs(result.reshape(-1))
    return result


def exps(values: np.ndarray) -> np.ndarray:
    result = np.array(values, np.float64, order="C")
    _exps(result.reshape(-1))
    return result


def powers(values: np.ndarray, exponent: float) -> np.ndarray:
    """values ** exponent, for values that are not negative. 0 stays 0."""
    return np.where(values > 0, exps(exponent * logs(values)), 0)


@kernel
def _logs(values: np.ndarray) -> None:
    """Replace each of the values (N,) by its logarithm."""
    for i in range(len(values)):
        values[i] = log(values[i])


@kernel
def _exps(values: np.ndarray) -> None:
    """Replace each of the values (N,) by its exponential."""
    for i in range(len(values)):
        values[i] = exp(values[i])


def digammas(values: np.ndarray) -> np.ndarray:
    """psi(x) for positive x, by psi(x) = psi(x + 1) - 1 / x and the series for large x."""
    x = np.asarray(values, np.float64)
    y = x + _SHIFT
    steps = sum(1 / (x + i) for i in range(_SHIFT))
    q = 1 / (y * y)
    return logs(y) - 0.5 / y - q * (1 / 12 - q * (1 / 120 - q / 252)) - steps


def log_gammas(values: np.ndarray) -> np.ndarray:
    """ln Gamma(x) for positive x, by a shift to larger x and Stirling's series."""
    x = np.asarray(values, np.float64)
    y = x + _SHIFT
    steps = math.prod(x + i for i in range(_SHIFT))
    q = 1 / (y * y)
    series = (1 / 12 - q * (1 / 360 - q / 1260)) / y
    return (y - 0.5) * logs(y) - y + _LN_ROOT_TAU + series - logs(np.asarray(steps))
