"""How the runner takes the steps of an import that kernels do for the most part."""

from functools import partial
from typing import NamedTuple

from psartm.util.iterables import Mapper
from psartm.util.runner import Runner

# A quarter of their work still holds the GIL. So more threads than this would wait for each other.
MOST_THREADS = 3
WORTH_PROCESSES = 2**27  # Fewer bytes than this are done before a new process has started.


class Steps(NamedTuple):
    runner: Runner
    n_bytes: int  # Those of the documents.

    @property
    def need_processes(self) -> bool:
        return self.runner.size > MOST_THREADS and self.n_bytes > WORTH_PROCESSES

    def mapper(self, label: str) -> Mapper:
        return partial(self.runner.map, label=label, holds_gil=self.need_processes)
