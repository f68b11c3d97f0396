"""Rounding the numbers of a report, since their digits are most of its size."""

import numpy as np


def short(value: float) -> float:
    return float(f"{value:.4g}")


def millionths(shares: np.ndarray) -> list[int]:
    return np.rint(1e6 * shares).astype(int).tolist()
