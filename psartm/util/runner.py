"""The one way to run a step: a function is mapped over items, and the results come in order.

The runners with threads and with MPI ranks are in `psartm.runtime`.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from psartm.util.iterables import in_groups
from psartm.util.scratch import remove, scratch_folder

T = TypeVar("T")
R = TypeVar("R")

FILES_AT_ONCE = 4

# It passes a step's results on, and may show their progress. It also gets the step's label, and
# the number of the results if that is known.
Watch = Callable[[Iterator[Any], str, int | None], Iterator[Any]]


def unwatched(results: Iterator[R], _label: str, _total: int | None) -> Iterator[R]:
    return results


class Runner:
    """Runs each task in the caller's thread.

    A task is one call of a step's function. It may run twice if a rank is lost, even at the same
    time. So it must not remove what it reads, and must always write the same bytes.
    """

    size = 1  # How many tasks can run at once. No result may depend on this number.
    has_ranks = False

    def __init__(self, watch: Watch = unwatched) -> None:
        self._watch = watch
        self.held = ExitStack()  # What later tasks will read. A command closes it at its end.

    def map(
        self,
        function: Callable[[T], R],
        items: Iterable[T],
        label: str = "",
        *,
        holds_gil: bool = False,
    ) -> Iterator[R]:
        """Like the built-in `map`. It never runs far ahead of its reader.

        The function may be a closure. It is sent to each other process once, with all that it
        refers to. A task's error and warnings come at the place of its result. A step with a
        `label` shows its progress. If a function `holds_gil`, child processes replace the threads.
        """
        results = self._results(function, items, holds_gil)
        if not label:
            return results
        return self._watch(results, label, len(items) if isinstance(items, Sized) else None)

    def share(self, value: object, load: Callable[[], object]) -> None:
        """Have the other processes get a large value by calling `load`, and not in a message."""

    @contextmanager
    def scratch(self, parent: Path | None = None, purpose: str = "") -> Iterator[Path]:
        """A temporary folder that all tasks can see. Other hosts cannot see the system's own."""
        if parent is None and self.has_ranks:
            parent = Path.cwd()
        with scratch_folder(parent and parent.absolute(), purpose) as folder:
            yield folder
            self.remove([Path(at, name) for at, _, names in os.walk(folder) for name in names])

    def remove(self, files: Sequence[Path]) -> None:
        """Ranks share the work, since freeing a file's room takes time too."""
        mapper = self.map if self.has_ranks and len(files) > FILES_AT_ONCE else map
        list(mapper(_remove_all, list(in_groups(files, FILES_AT_ONCE))))

    def close(self) -> None:
        """End any child processes."""

    def _results(
        self, function: Callable[[T], R], items: Iterable[T], holds_gil: bool
    ) -> Iterator[R]:
        return map(function, items)


def _remove_all(files: Sequence[Path]) -> None:
    for file in files:
        remove(file)


IN_TURN = Runner()
