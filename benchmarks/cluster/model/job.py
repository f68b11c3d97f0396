"""The time of each command of a whole job on a cluster, put together from its simulated steps.

The job was traced on a corpus and on a small part of it. That divides each cost into a part that
grows with the documents or the model, and a rest. That is taken to grow with the vocabulary.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from math import ceil, isqrt, sqrt
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cluster.model.costed import Network
from benchmarks.cluster.model.costs import Costs
from benchmarks.cluster.model.dealing import StepLoad, VirtualWorld, places_on
from benchmarks.cluster.model.ghosts import ENTRY_BYTES
from benchmarks.cluster.model.rates import Shape
from benchmarks.cluster.model.tracing import StepTrace, Trace
from benchmarks.cluster.model.training import Cluster, Estimate
from psartm.analysis.effects import regression
from psartm.analysis.report.topic_map import MOST_EMBEDDED
from psartm.models.options import start_for
from psartm.protocol.options import Team
from psartm.storage import spool, stripes
from psartm.storage.model_file import TASKS_FOR_A_CORE
from psartm.training.plan import ranks_for, ranks_for_steps
from psartm.util import splicing

CORES = 32
MEMORY = 256 * 2**30
LINK = 12.5e9  # Bytes per second.
NUMBER_BYTES = 8
PIECE_BYTES = 32  # The name and the offset of a piece of a sort.


class Timed(NamedTuple):
    """A part of a command. All seconds are on the clock."""

    name: str
    seconds: float
    computing: float = 0.0  # The time that its work would take if all cores shared it evenly.
    read: float = 0.0  # Bytes.
    written: float = 0.0


class SimulatedJob:
    """A job of this shape on so many nodes, with the ranks that `psartm launch` starts."""

    def __init__(self, costs: Costs, shape: Shape, n_nodes: int) -> None:
        self._costs = costs
        self._shape = shape
        self._n_nodes = n_nodes
        self._n_cores = n_nodes * CORES
        self._n_ranks = n_nodes * ranks_for(CORES)
        rates = costs.rates
        hosts = [*range(n_nodes)] * ranks_for(CORES)
        self._network = Network(hosts, rates.message, rates.received_byte, True, LINK)
        real = costs.whole.shape
        self._more_words = shape.words / real.words
        self._more_documents = shape.documents / real.documents
        self._more_nonzeros = shape.nonzeros / real.nonzeros
        self._more_topics = shape.topics / real.topics
        entries = rates.entries(real.nonzeros, real.topics)
        self._more_entries = rates.entries(shape.nonzeros, shape.topics) / entries
        self._small_entries = rates.entries(costs.small.shape.nonzeros, real.topics) / entries

    def parts(self, command: str) -> Iterator[Timed]:
        trace = self._costs.whole.traces[command]
        small = self._costs.small.traces[command]
        per_node = self._ranks_on_node(command)
        world = VirtualWorld(places_on(self._n_nodes, CORES, per_node), self._network)
        yield Timed("start", self._costs.launching + trace.start.seconds)
        yield Timed("rank 0: the model", self._of_model(trace, small, "model.seconds"))
        if any(step.holds_gil for step in trace.steps):
            yield Timed("start of the children", trace.start.seconds)
        if command == "train":
            yield from self._training(trace)
        smaller = _by_name(small)
        for name, step in _by_name(trace).items():
            little = smaller.get(name)
            yield Timed(f"rank 0: before {name}", self._serial(step, little, "before.seconds"))
            if step.task_seconds:
                yield self._step(name, step, little, world)
        end = self._grown(trace, small, "end.seconds", self._more_documents)
        yield Timed("rank 0: the end", end)
        more_circles = min(self._shape.topics, MOST_EMBEDDED) / self._costs.whole.shape.topics
        yield Timed("rank 0: the map of the topics", trace.topic_map.seconds * more_circles)

    def _ranks_on_node(self, command: str) -> int:
        if command == "train":
            return ranks_for(CORES)
        entries = self._costs.rates.entries(self._shape.nonzeros, self._shape.topics)
        model_bytes = 0 if command == "import" else int(ENTRY_BYTES * entries)
        return ranks_for_steps(CORES, MEMORY, model_bytes)

    def training(self) -> Estimate:
        """It makes as many passes as the real one."""
        rates = self._costs.rates
        if start_for("auto", self._shape.topics) == "random":
            rates = rates._replace(alone=[0, 0])
        n = self._n_nodes
        n_workers = self._n_ranks - n
        threads = [CORES] * n + [self._n_cores // n_workers] * n_workers
        cluster = Cluster(rates, Team.in_order(n, n_workers), threads, self._network)
        return cluster.estimate(self._shape, rates.passes - self._shape.schedule.warmup_passes)

    def _training(self, trace: Trace) -> Iterator[Timed]:
        own = self.training()
        corpus_bytes = self._costs.corpus_bytes * self._more_nonzeros
        # The other ranks open the corpus and build the family only after rank 0 has.
        yield Timed("start of the family", trace.steps[0].before.seconds * self._more_words)
        yield Timed("rank 0: the first topics and the divisions", own.alone)
        passes = own.warmup + own.offline + own.saving
        yield Timed("the passes", passes, own.computing, read=own.passes * corpus_bytes)

    def _step(
        self,
        name: str,
        step: StepTrace,
        little: StepTrace | None,
        world: VirtualWorld,
    ) -> Timed:
        def of_tasks(quantity: str) -> float:
            if step.subject == "model":
                return self._of_model(step, little, quantity)
            if step.subject == "phi":
                return attrgetter(quantity)(step) * self._more_words * self._more_topics
            return self._grown(step, little, quantity, self._more_nonzeros)

        written = of_tasks("tasks.written")
        work = of_tasks("steady_seconds")
        n_tasks = self._n_tasks(step, written, of_tasks("sorted_bytes"))
        lengths = np.random.default_rng(0).choice(step.steady_tasks, n_tasks)
        wider = 1.0
        # Such a result has some numbers for each topic, however many documents its bundle holds.
        n_numbers = step.result_bytes / len(step.task_seconds) / NUMBER_BYTES
        if step.is_by_bundle and n_numbers > self._costs.whole.shape.topics:
            wider = self._more_topics / sqrt(self._more_documents)
        # Each deal of a sort has a piece for each range.
        listing = (
            PIECE_BYTES * n_tasks if step.sorted_bytes or step.caller == regression.__name__ else 0
        )
        reading = self._of_model(step, little, "loading.seconds")
        # Only a step that has read the model has to prepare it.
        reading += step.warming_seconds * (self._more_entries if reading else self._more_words)
        load = StepLoad(
            tasks=(lengths * (work / lengths.sum())).tolist(),
            locked_share=0 if step.holds_gil else step.locked_share,
            opening=reading + step.opening.seconds * self._more_words,
            combining=self._per_task(step, little, "combining.seconds", wider) / n_tasks,
            function_bytes=step.function_bytes * self._more_words,
            item_bytes=self._per_task(step, little, "item_bytes", 1) / n_tasks + listing,
            result_bytes=self._per_task(step, little, "result_bytes", wider) / n_tasks + listing,
        )
        loaded = self._of_model(step, little, "loading.read") * min(len(world.places), n_tasks)
        read = of_tasks("tasks.read") + loaded
        return Timed(name, world.run(load), work / self._n_cores, read, written)

    def _n_tasks(self, step: StepTrace, written: float, sorted_bytes: float) -> int:
        """As many as the step's own code would make."""
        if step.is_by_bundle:
            return ceil(len(step.task_seconds) * sqrt(self._more_documents))
        if step.is_splice:
            n_blocks = written // splicing.BLOCK_BYTES // (4 * self._n_cores) + 1
            size = min(n_blocks, splicing.MOST_BLOCKS) * splicing.BLOCK_BYTES
            return ceil(written / size) or 1
        if step.sorted_bytes:
            size = isqrt(int(sorted_bytes) * spool.PIECE_BYTES)
            return int(sorted_bytes // np.clip(size, spool.LEAST_BYTES, spool.MOST_BYTES)) + 1
        if step.subject == "model":
            return min(ceil(self._shape.words / stripes.ROWS), TASKS_FOR_A_CORE * self._n_cores)
        if step.subject == "phi":
            return ceil(len(step.task_seconds) * self._more_words * self._more_topics)
        return ceil(len(step.task_seconds) * self._more_documents)

    def _serial(self, step: StepTrace, little: StepTrace | None, quantity: str) -> float:
        if step.subject != "documents":
            return attrgetter(quantity)(step) * self._more_words
        return self._grown(step, little, quantity, self._more_documents)

    def _per_task(
        self, step: StepTrace, little: StepTrace | None, quantity: str, wider: float
    ) -> float:
        """The total of something that rank 0 handles for each task."""
        if step.subject == "documents":
            return self._grown(step, little, quantity, self._more_documents * wider)
        return attrgetter(quantity)(step) * self._more_words * self._more_topics

    def _of_model(self, whole: Any, small: Any, quantity: str) -> float:
        get: Callable[[Any], float] = attrgetter(quantity)
        more = get(whole) - (get(small) if small else 0)
        growing = np.clip(more / (1 - self._small_entries), 0, get(whole))
        return float(growing * self._more_entries + (get(whole) - growing) * self._more_words)

    def _grown(self, whole: Any, small: Any, quantity: str, factor: float) -> float:
        """`factor` is for the part that grows with the documents. In doubt, all of it does."""
        get: Callable[[Any], float] = attrgetter(quantity)
        if small is None:
            return get(whole) * factor
        words = self._costs.small.shape.words / self._costs.whole.shape.words
        documents = self._costs.small.shape.documents / self._costs.whole.shape.documents
        growing = np.clip((words * get(whole) - get(small)) / (words - documents), 0, get(whole))
        return float(growing * factor + (get(whole) - growing) * self._more_words)


def _by_name(trace: Trace) -> dict[str, StepTrace]:
    seen = Counter[str]()
    named = {}
    for step in trace.steps:
        name = f"{step.label or step.caller} ({step.subject})"
        seen[name] += 1
        named[f"{name} {seen[name]}"] = step
    return named
