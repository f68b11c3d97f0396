"""Running the tasks of a step on the cores of one process."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import chain, islice
from typing import Any

from psartm.runtime.children import Children
from psartm.runtime.placement import usable_cores
from psartm.runtime.tasks import Function, Outcome, Parcel, Shares, attempt, results_of
from psartm.util.runner import Runner, Watch, unwatched

# A stream of fewer items than this is finished before a new process has started.
WORTH_CHILDREN = 6


class Cores:
    """The threads of one process, each of which may hand its tasks to a child."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.shares = Shares()
        self._threads = ThreadPoolExecutor(size)
        self._children = Children()

    def starter(self, function: Function, holds_gil: bool) -> Callable[[Any], Future[Outcome]]:
        """A function that starts the task of an item."""
        if holds_gil and self.size > 1:
            parcel = Parcel.of(function, self.shares)
            return lambda item: self._threads.submit(self._children.attempt, parcel, item)
        return lambda item: self._threads.submit(attempt, function, item)

    def close(self, waits: bool = True) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._children.close()
        self._threads.shutdown(waits)


class LocalRunner(Runner):
    """Runs tasks on threads. A user's program may be unsafe to import, so it gets no children."""

    def __init__(
        self, cores: int | None, watch: Watch = unwatched, *, has_children: bool = False
    ) -> None:
        super().__init__(watch)
        self.size = cores or usable_cores()
        self._has_children = has_children
        self._cores = Cores(self.size)

    def share(self, value: object, load: Callable[[], object]) -> None:
        self._cores.shares.add(value, load)

    def close(self) -> None:
        self._cores.close()

    def _results(self, function: Function, items: Iterable[Any], holds_gil: bool) -> Iterator[Any]:
        return results_of(self._outcomes(function, items, holds_gil))

    def _outcomes(
        self, function: Function, items: Iterable[Any], holds_gil: bool
    ) -> Generator[Outcome, None, None]:
        fewest = WORTH_CHILDREN if holds_gil and not isinstance(items, Sized) else 2
        rest = iter(items)
        first = []
        if self.size > 1 and (self._has_children or not holds_gil):
            first = list(islice(rest, fewest))
        if len(first) < fewest:
            yield from map(partial(attempt, function), chain(first, rest))
            return
        start = self._cores.starter(function, holds_gil)
        pending = deque[Future[Outcome]]()
        try:
            for item in chain(first, rest):
                pending.append(start(item))
                if len(pending) > 2 * self.size:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for task in pending:
                task.cancel()
            if not holds_gil:  # The caller may be about to remove what the tasks are using.
                wait(pending)
