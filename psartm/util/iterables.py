"""Going through items in groups, and the type of a parallel `map`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")


def in_groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while group := list(islice(rest, size)):
        yield group


# A mapper works like the built-in `map`, but it may use other threads or processes.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
