"""The programs that the benchmarks compare, behind one interface."""

import time
from collections.abc import Callable
from typing import Protocol

import numpy as np


class Contender(Protocol):
    """A model that can be trained in steps, and scored between them."""

    def train(self, steps: int) -> float:
        """Do more passes or sweeps, and return the seconds that they took."""

    def phi(self) -> np.ndarray:
        """The model's phi so far (words, topics)."""


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
