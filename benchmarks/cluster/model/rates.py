"""What each step of a sparse training costs, measured on a real one."""

import json
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.common.jobs import run
from psartm.models.artm import found, repairs
from psartm.models.artm.sparse.e_step import GRAINS
from psartm.models.artm.sparse.m_step import LEAST_COUNT
from psartm.models.artm.sparse.training import SparseArtm
from psartm.models.base import enough_batches
from psartm.models.batches import LoadedBatch
from psartm.models.options import TrainOptions
from psartm.protocol.progress import Progress
from psartm.protocol.schedule import Schedule
from psartm.runtime.launcher import Launcher
from psartm.storage.batch import Batch
from psartm.storage.checkpoints import CheckpointFolder
from psartm.storage.corpus_file import Corpus
from psartm.storage.run_folder import RunFolder
from psartm.tables.cache import Rows
from psartm.tables.crew import ALONE, Crew
from psartm.tables.layout import Shard, Sharding
from psartm.tables.sums import Delta, PackedSums
from psartm.tables.table import Packed
from psartm.tables.update import Blend, Exchange, Version, from_one
from psartm.training import start
from psartm.training.config import Config
from psartm.training.job import Job

THREADS = 32  # The M-step is cut for so many, to see how much of it stays on one thread.
PUSHES = 8


class Shape(NamedTuple):
    """The size of a corpus and of its model."""

    documents: int
    words: int
    nonzeros: float
    batches: int
    topics: int

    @classmethod
    def of(cls, corpus: Corpus, topics: int) -> "Shape":
        nonzeros = int(corpus.vocabulary.document_frequency.sum())
        return cls(corpus.n_documents, len(corpus.vocabulary), nonzeros, corpus.n_batches, topics)

    @property
    def schedule(self) -> Schedule:
        enough = enough_batches(self.topics, self.batches, self.documents)
        return Schedule(TrainOptions(), np.ones(self.batches), 0, enough)


class Rates(NamedTuple):
    """CPU seconds, unless a comment says otherwise. An entry is a nonzero of a table."""

    message: float
    received_byte: float
    nonzero: float  # The batch step, for each nonzero count of the corpus.
    early_nonzero: (
        float  # The same before the topics have settled, when documents have fewer slots.
    )
    read_nonzero: float
    interpreter: float  # The part of a batch step in which no other thread can run Python.
    packed_nonzero: float  # A worker's sum of its batches.
    added_entry: float  # A server's sum of the deltas.
    updated_entry: float
    serial_share: float  # The fraction of those two that a server's threads cannot share.
    saving: list[float]  # Writing a checkpoint: for each row, and for each entry.
    # Server 0 alone makes the start and the divisions. Its threads share only the second part.
    alone: list[float]
    passes: int  # How many the training made.
    # The mean size of the table in the warm-up, over the size of the counts that have not decayed.
    # It is above 1 because topics start from noise, and are divided.
    swelling: float
    # A topic with x of the corpus's nonzeros has y different words. These are ln x and ln y.
    growth: tuple[list[float], list[float]]

    def entries(self, nonzeros: float, topics: int) -> float:
        """The size of the sum of so many nonzeros. Beyond what was measured, the slope goes on."""
        xs, ys = self.growth
        x = np.log(max(nonzeros, 1) / topics)
        beyond = max(0, x - xs[-1]) * (ys[-1] - ys[-2]) / (xs[-1] - xs[-2]) + min(0, x - xs[0])
        return topics * float(np.exp(np.interp(x, xs, ys) + beyond))

    def early_entries(self, shape: Shape) -> float:
        """The size of the table in the warm-up. A count stays until it has decayed too far."""
        schedule = shape.schedule
        windows = schedule.windows(1)
        decay, gain, *_ = schedule.blend(windows[0], len(windows) * schedule.warmup_passes // 2, 1)
        share = min(1, windows[0].share * np.log(LEAST_COUNT * GRAINS / gain) / np.log(decay))
        return self.swelling * self.entries(shape.nonzeros * share, shape.topics)


def cpu_seconds(action: Callable[[], object]) -> float:
    began = time.process_time()
    action()
    return time.process_time() - began


def measure_rates(corpus: Corpus, topics: int, folder: Path | None = None) -> Rates:
    """With a `folder`, the run stays there."""
    probe = [sys.executable, "-m", "benchmarks.cluster.model.wire_probe"]
    wire = json.loads(run(Launcher.find(ulfm=False).command(2, [], probe)))
    config = Config.of({}, {"model.n_topics": topics, "cluster.threads": 1})
    spy = patch.object(SparseArtm, "directive", autospec=True, side_effect=SparseArtm.directive)
    alone = _Alone()
    with TemporaryDirectory() as scratch:
        folder = folder or Path(scratch, "run")
        with (
            spy as directives,
            patch.object(found, "from_one", alone.from_one),
            patch.object(repairs, "from_one", alone.from_one),
        ):
            start.train(corpus, config, folder=folder)
        trained = _Trained(Job(corpus, config), RunFolder(folder))
        costs = wire | trained.of_workers() | trained.of_servers() | trained.of_files(Path(scratch))
    costs["alone"] = [alone.whole - alone.shared, alone.shared]
    rates = Rates(**costs, swelling=1)
    shape = Shape.of(corpus, topics)
    calls = (call.args for call in directives.call_args_list)
    early = [own["nonzeros"].sum() for _, n, own, _ in calls if n <= shape.schedule.warmup_passes]
    return rates._replace(swelling=fmean(early) / rates.early_entries(shape))


class _Alone:
    """Times what server 0 does while all others wait."""

    def __init__(self) -> None:
        self.whole = 0.0
        self.shared = 0.0

    def from_one(self, shard: Shard, make: Callable[[Any], Any]) -> Any:
        def timed(_mapper: object) -> Any:
            began = time.thread_time()
            made = make(self._map)
            self.whole += time.thread_time() - began
            return made

        return from_one(shard, timed)

    def _map(self, function: Callable[..., Any], *items: Iterable[Any]) -> list[Any]:
        """A map with few items is shared among as few threads."""
        began = time.thread_time()
        results = list(map(function, *items))
        n_threads = np.clip(len(results), 1, THREADS)
        self.shared += (time.thread_time() - began) * (1 - 1 / n_threads) / (1 - 1 / THREADS)
        return results


class _Trained:
    """Repeats the steps of one more pass on a finished run, and times each."""

    def __init__(self, job: Job, run: RunFolder) -> None:
        self._job = job
        self._family = job.family
        self._run = run
        self._checkpoint = run.checkpoints.newest()
        progress = Progress.model_validate(self._checkpoint.progress)
        self._shard = Sharding(job.family.layout, 1).shards[0]
        table, counts = (
            self._shard.join(partial(self._checkpoint.read, name))
            for name in (f"table.{progress.version}", "private.counts")
        )
        self._version = Version(table, {"counts": counts}, progress.summaries[progress.version])
        self._directive = job.family.directive(progress.pass_number, self._version.summary, [])
        self._entries = len(counts.values)
        self._batches = list[LoadedBatch]()
        self._counts: list[list[Delta]] = []  # What each batch has added to its sums.

    def of_workers(self) -> dict[str, Any]:
        family = self._family
        batches = self._batches
        read = cpu_seconds(
            lambda: batches.extend(map(family.batch, range(len(family.batch_masses))))
        )
        step = cpu_seconds(lambda: self._counts.extend(map(self._step, batches)))
        early = cpu_seconds(lambda: [self._step(batch, generosity=1) for batch in batches])
        word = Batch.from_entries(np.arange(2), np.zeros(1, int), np.ones(1))
        interpreter = median(
            cpu_seconds(lambda: self._step(LoadedBatch(0, word, list))) for _ in range(99)
        )
        nonzeros = np.cumsum([len(batch.batch.words) for batch in batches])
        sizes = np.unique(np.geomspace(1, len(batches), 8).astype(int))
        entries = [len(self._pushed(self._counts[:n]).table.values) for n in sizes]
        growth = np.log(np.array([nonzeros[sizes - 1], entries]) / family.n_topics).tolist()
        return {
            "nonzero": step / nonzeros[-1],
            "early_nonzero": early / nonzeros[-1],
            "read_nonzero": read / nonzeros[-1],
            "interpreter": interpreter,
            "packed_nonzero": cpu_seconds(lambda: self._pushed(self._counts)) / nonzeros[-1],
            "growth": tuple(growth),
            "passes": len(self._checkpoint.progress["history"]),
        }

    def of_servers(self) -> dict[str, float]:
        pushes = [self._pushed(self._counts[n::PUSHES]) for n in range(PUSHES)]
        shared = []

        def timed_map(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
            results: list[Any] = []
            shared.append(cpu_seconds(lambda: results.extend(map(function, items))))
            return results

        added, updated = self._update(pushes, ALONE)
        whole = sum(self._update(pushes, Crew(THREADS, timed_map)))
        return {
            "added_entry": added / sum(len(push.table.values) for push in pushes),
            "updated_entry": updated / self._entries,
            "serial_share": 1 - sum(shared) / whole,
        }

    def of_files(self, scratch: Path) -> dict[str, list[float]]:
        """Two tables of different density separate the cost of a row from that of an entry."""
        whole = self._version.table
        tables = whole, whole.only(whole.topics % 16 == 0)
        store = CheckpointFolder(scratch / "checkpoints")
        sizes = [[len(table), len(table.values)] for table in tables]
        seconds = [min(self._written(table, store) for _ in range(3)) for table in tables]
        return {"saving": np.maximum(np.linalg.solve(sizes, seconds), 0).tolist()}

    def _written(self, table: Packed, store: CheckpointFolder) -> float:
        """These are seconds on the clock, because the disk's time counts too."""
        pieces = self._shard.split(dict.fromkeys(self._checkpoint.arrays, table))
        began = time.perf_counter()
        store.commit(1, [store.write(1, 0, pieces)], self._checkpoint.progress)
        return time.perf_counter() - began

    def _step(self, batch: LoadedBatch, **changes: object) -> list[Delta]:
        directive = self._directive._replace(**changes)
        counts = []
        rows = Rows.of(self._version.table, batch.rows)
        self._family.batch_step(
            batch, rows, lambda table: counts.append(Delta(batch.rows, table)), directive
        )
        return counts

    def _pushed(self, counts: list[list[Delta]]) -> Delta:
        sums = self._family.accumulator()
        for own in counts:
            for rows, table in own:
                sums.sums_for(rows)(table)
        return sums.deltas([self._shard.rows], True)[0]

    def _update(self, pushes: list[Delta], crew: Crew) -> tuple[float, float]:
        """The seconds to add the pushes, and those of the M-step."""
        family = self._family
        totals = []
        shard = Sharding(family.layout, 1, crew).shards[0]
        sums = PackedSums(shard.n_rows, family.width, pushes[0].table.values.dtype, crew)
        added = cpu_seconds(lambda: ([sums.add(*p) for p in pushes], totals.append(sums.total())))
        rounds = family.update(shard, self._version, totals[0], Blend(0.5, 0.5, 0), 1)

        def drive() -> None:
            answer = None
            with suppress(StopIteration):
                while True:
                    request = rounds.send(answer)
                    is_exchange = isinstance(request, Exchange)
                    answer = request.parcels if is_exchange else family.layout.add_up(request)

        return added, cpu_seconds(drive)
