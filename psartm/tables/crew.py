"""The threads among which a server divides the rows of its shard."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

LEAST_ENTRIES = 2**16  # With fewer, handing the work to a thread takes as long as doing it.


class Crew(NamedTuple):
    """A number of threads, and the `map` that runs on them. The runtime supplies both."""

    size: int = 1
    map: Callable[..., Iterator[Any]] = map

    def over(
        self, function: Callable[[slice], T], starts: np.ndarray, rows: slice = slice(None)
    ) -> list[T]:
        """Cut the rows into spans of about equal work, and return `function` of each, in order.

        Row r has the entries starts[r] : starts[r + 1]. There is always at least one span.
        """
        first, end, _ = rows.indices(len(starts) - 1)
        n_spans = min(self.size, (starts[end] - starts[first]) // LEAST_ENTRIES)
        if n_spans < 2:
            return [function(slice(first, end))]
        cuts = np.searchsorted(starts, np.linspace(starts[first], starts[end], n_spans + 1)[1:-1])
        ends = np.unique([first, *cuts, end]).tolist()
        return list(self.map(function, map(slice, ends, ends[1:])))


ALONE = Crew()
