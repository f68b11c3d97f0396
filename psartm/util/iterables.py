"""Going through items in groups, and the type of a parallel `map`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def in_groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while group := list(islice(rest, size)):
        yield group


# A mapper works like the built-in `map`, but it may use other threads or processes.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def lengths_of(starts: np.ndarray) -> np.ndarray:
    """Like `np.diff`, which takes several times as long on the arrays of a single document."""
    return starts[1:] - starts[:-1]


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where items of these lengths start if they follow each other, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=starts[1:])
    return starts


def runs_of(sizes: np.ndarray, most: int) -> Iterator[slice]:
    """Cut items into even runs whose sizes add up to about `most` or less."""
    ends = sizes.cumsum()
    if ends[-1] <= most:
        return iter([slice(0, len(sizes))])
    even = -(-ends[-1] // -(-ends[-1] // most))
    cuts = np.flatnonzero(np.diff(np.maximum(ends - 1, 0) // even)) + 1
    return (slice(a, b) for a, b in pairwise([0, *cuts.tolist(), len(sizes)]))
