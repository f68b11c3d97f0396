"""psartm in one thread, with a record of the CPU time that would fall to rank 0 and to the tasks.

`python -m benchmarks.cluster.model.tracing TRACE.json COMMAND ...` runs a command. Its runner takes
the paths of a job with ranks, and pickles what such a job would send.
"""

import json
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

import psutil
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from benchmarks.cluster.model.gil import GilSampler
from psartm import cli
from psartm.analysis import collection, export
from psartm.analysis.effects import regression, survey
from psartm.analysis.report import topic_map
from psartm.runtime.tasks import Parcel, Shares
from psartm.runtime.world import World
from psartm.storage import model_file
from psartm.storage.checkpoints import CheckpointFolder
from psartm.storage.spool import Pile, Range, Spool
from psartm.training.job import Job
from psartm.training.ranks import Leader
from psartm.util import splicing
from psartm.util.runner import Runner

BY_BUNDLE = survey.__name__, regression.__name__


@dataclass
class Account:
    """Some CPU time, and the bytes that went to and from files in it."""

    seconds: float = 0.0
    read: int = 0
    written: int = 0


@dataclass
class StepTrace:
    """One call of `Runner.map`."""

    label: str
    caller: str  # The module that has asked for it.
    holds_gil: bool
    subject: str  # "documents", "model" for its nonzeros, or "phi" for all its cells.
    before: Account  # Rank 0's work since the last step.
    loading: Account = field(default_factory=Account)  # Each rank reads the model.
    opening: Account = field(default_factory=Account)  # Each rank unpickles the function.
    tasks: Account = field(default_factory=Account)
    combining: Account = field(default_factory=Account)  # Rank 0 makes items and takes results.
    task_seconds: list[float] = field(default_factory=list)
    function_bytes: int = 0
    item_bytes: int = 0
    result_bytes: int = 0
    locked_samples: int = 0  # Of the samples in tasks, these found the GIL held.
    samples: int = 0
    sorted_bytes: int = 0  # If the tasks are the deals or the ranges of a sort, the size of that.
    is_splice: bool = False
    is_by_bundle: bool = False  # Those are as many as the root of the documents.

    @property
    def locked_share(self) -> float:
        return self.locked_samples / self.samples if self.samples else 1

    @property
    def warming_seconds(self) -> float:
        """The first task opens files and prepares the model, as each rank's first task does."""
        later = self.task_seconds[1:]
        return max(self.task_seconds[0] - max(later), 0) if len(later) > 2 else 0

    @property
    def steady_tasks(self) -> list[float]:
        return [self.task_seconds[0] - self.warming_seconds, *self.task_seconds[1:]]

    @property
    def steady_seconds(self) -> float:
        return sum(self.steady_tasks) if self.task_seconds else 0


@dataclass
class Trace:
    """One command."""

    start: Account = field(default_factory=Account)  # Loading Python, modules and kernels.
    model: Account = field(default_factory=Account)  # Rank 0 reads and hashes the model.
    topic_map: Account = field(default_factory=Account)  # It grows with neither corpus nor words.
    steps: list[StepTrace] = field(default_factory=list)
    end: Account = field(default_factory=Account)  # Rank 0's work after the last step.

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        def restored(own: dict[str, Any]) -> dict[str, Any]:
            return {name: Account(**v) if isinstance(v, dict) else v for name, v in own.items()}

        steps = [StepTrace(**restored(step)) for step in stored["steps"]]
        return cls(**restored(stored) | {"steps": steps})


class Tracer:
    """It charges all time to one account at a time."""

    def __init__(self) -> None:
        self.trace = Trace()
        self.gil: GilSampler
        self.subject = "documents"
        self.sorted_bytes = 0  # Those of the latest sort.
        self._account = self.trace.start
        self._last = Account()
        self._process = psutil.Process()

    def switch(self, account: Account) -> Account:
        """Return the account that was charged until now."""
        seconds = time.thread_time()
        files = self._process.io_counters()
        now = Account(seconds, files.read_chars, files.write_chars)
        old = self._account
        old.seconds += now.seconds - self._last.seconds
        old.read += now.read - self._last.read
        old.written += now.written - self._last.written
        self._account = account
        self._last = replace(now, seconds=time.thread_time())  # Its own time is left out.
        return old

    @contextmanager
    def on(self, account: Account) -> Iterator[None]:
        old = self.switch(account)
        try:
            yield
        finally:
            self.switch(old)

    def as_start(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self._charged(function, lambda: self.trace.start)

    def as_topic_map(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self._charged(function, lambda: self.trace.topic_map)

    def as_model(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def account() -> Account:
            step = self.trace.steps[-1] if self.trace.steps else None
            return step.loading if step and self._account is step.opening else self.trace.model

        return self._charged(function, account)

    def apart(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self._charged(function, Account)

    def turning_to(self, subject: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def turned(*arguments: Any) -> Any:
            self.subject = subject
            return function(*arguments)

        return turned

    def sorting(self, ranges: Callable[..., Any]) -> Callable[..., Any]:
        def noted(spool: Spool, piles: Sequence[Pile], *mapper: Any) -> Any:
            self.sorted_bytes = sum(int(pile.n_bytes) for pile in piles)
            return ranges(spool, piles, *mapper)

        return noted

    def _charged(
        self, function: Callable[..., Any], account: Callable[[], Account]
    ) -> Callable[..., Any]:
        def charged(*arguments: Any, **options: Any) -> Any:
            with self.on(account()):
                return function(*arguments, **options)

        return charged


class TracingRunner(Runner):
    """Runs each task here, from the bytes that another rank would get."""

    has_ranks = True

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer
        self._shares = Shares()

    def share(self, value: object, load: Callable[[], object]) -> None:
        self._shares.add(value, load)

    def map(
        self,
        function: Callable[[Any], Any],
        items: Iterable[Any],
        label: str = "",
        *,
        holds_gil: bool = False,
    ) -> Iterator[Any]:
        caller = sys._getframe(1).f_globals["__name__"]
        step = StepTrace(label, caller, holds_gil, self._tracer.subject, Account())
        return self._traced(function, items, step)

    def _traced(
        self, function: Callable[[Any], Any], items: Iterable[Any], step: StepTrace
    ) -> Iterator[Any]:
        tracer = self._tracer
        trace = tracer.trace
        parcel = Parcel.of(function, self._shares)
        step.function_bytes = len(pickle.dumps(parcel))
        step.before = trace.end
        trace.end = Account()
        trace.steps.append(step)
        outer = tracer.switch(step.opening)
        received = parcel._function
        tracer.switch(step.combining)
        try:
            for item in items:
                if isinstance(item, Range) or step.caller == Spool.__module__:
                    step.sorted_bytes = tracer.sorted_bytes
                step.is_splice = isinstance(item, splicing._Extent)
                step.is_by_bundle = step.caller in BY_BUNDLE
                sent = pickle.dumps(item, protocol=5)
                with tracer.on(Account()):
                    result = self._result(received, sent, step)
                step.item_bytes += len(sent)
                step.result_bytes += len(result)
                yield pickle.loads(result)
        finally:
            is_nested = outer is not step.before
            tracer.switch(outer if is_nested else trace.end)

    def _result(self, function: Callable[[Any], Any], item: bytes, step: StepTrace) -> bytes:
        tracer = self._tracer
        seconds = step.tasks.seconds
        start_seconds = tracer.trace.start.seconds
        before = tracer.gil.counts()
        with tracer.on(step.tasks):
            result = pickle.dumps(function(pickle.loads(item)), protocol=5)
        step.task_seconds.append(step.tasks.seconds - seconds)
        if tracer.trace.start.seconds == start_seconds:  # Loading holds the GIL, but only once.
            after = tracer.gil.counts()
            step.samples += after.all - before.all
            step.locked_samples += after.locked - before.locked
        return result


def main() -> None:
    path = Path(sys.argv.pop(1))
    tracer = Tracer()
    cpu_target.target_context.refresh()  # Every command does this, and the sampler would hide it.
    with tracer.on(Account()):
        tracer.gil = GilSampler()
    importing = sys.modules["_frozen_importlib"]
    with ExitStack() as stack:
        for owner, name, value in [
            (World, "runner", lambda *_, **__: TracingRunner(tracer)),
            (collection, "FEWEST_TASKS", 1),  # Tasks are as large as in a huge corpus.
            (collection, "digest_of", tracer.as_model(collection.digest_of)),
            (model_file, "read_model", tracer.as_model(model_file.read_model)),
            (Job, "conclusion_of", tracer.turning_to("model", Job.conclusion_of)),
            (export, "_phi_table", tracer.turning_to("phi", export._phi_table)),
            # The training itself has a simulation of its own, and a new one reads no checkpoint.
            (Leader, "run", tracer.apart(Leader.run)),
            (CheckpointFolder, "newest", tracer.apart(CheckpointFolder.newest)),
            (topic_map, "_laid_out", tracer.as_topic_map(topic_map._laid_out)),
            (Spool, "ranges", tracer.sorting(Spool.ranges)),
            (Dispatcher, "_compile_for_args", tracer.as_start(Dispatcher._compile_for_args)),
            (importing, "_find_and_load", tracer.as_start(importing._find_and_load)),
        ]:
            stack.enter_context(patch.object(owner, name, value))
        tracer.switch(tracer.trace.end)
        try:
            cli.main()
        finally:
            tracer.switch(Account())
            tracer.gil.stop()
            path.write_text(json.dumps(asdict(tracer.trace)))


if __name__ == "__main__":
    main()
