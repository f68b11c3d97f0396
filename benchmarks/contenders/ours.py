"""psartm in one process. Its times include the start, reading, pulling, pushing and the M-step."""

import time
from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

from benchmarks.common.report import speed_up
from psartm.protocol.effects import Event, PassDone
from psartm.runtime.node import Node
from psartm.storage.checkpoints import MemoryStore
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.config import Config
from psartm.training.job import Job


class Psartm:
    """A Contender that resumes from a checkpoint in memory at each call of `train`."""

    def __init__(
        self, corpus: Corpus, topics: int, threads: int, settings: dict[str, Any] | None = None
    ) -> None:
        self._corpus = corpus
        self.threads = threads
        self._store = MemoryStore()
        self.settings = {"model.n_topics": topics, **(settings or {})}
        self.pass_seconds: list[float] = []

    def train(self, steps: int | None) -> float:
        """Do more passes, or with None train until convergence. Return their seconds."""
        done = len(self.pass_seconds)
        config = Config.of({}, self.settings | {"train.passes": steps and done + steps})
        self._job = Job(self._corpus, config)
        roles = self._job.all_roles([self.threads], self._store, self._store.newest, local=True)
        self._began = time.perf_counter()
        Node(roles, self.threads, self._observe).run()
        return sum(self.pass_seconds[done:])

    def model(self) -> Model:
        return self._job.model_in(self._store.last())

    def reaching(self, score: Callable[[np.ndarray], float], level: float, seconds: float) -> str:
        """How soon this training's phi had the score for which a peer took so many seconds."""
        again = type(self)(self._corpus, 0, self.threads, self.settings)
        for elapsed in np.cumsum(self.pass_seconds):
            again.train(1)
            if score(again.phi()) <= level:
                return f"after {elapsed:.1f} s, {speed_up(elapsed, seconds)} sooner"
        return "never"

    def fork(self, settings: dict[str, Any]) -> Self:
        """A copy that continues from here with other settings."""
        other = copy(self)
        other._store = copy(self._store)
        other.pass_seconds = list(self.pass_seconds)
        other.settings = self.settings | settings
        return other

    def phi(self) -> np.ndarray:
        model = self.model()
        return model.phi.array(model.main_modality)

    def table(self) -> sparse.csr_array:
        """The table that workers would pull next. A sampler's holds its last sample."""
        checkpoint = self._store.last()
        blocks = range(len(self._job.family.layout.blocks))
        parts = checkpoint.read(f"table.{checkpoint.progress['version']}", blocks)
        return sparse.vstack([part.packed().matrix() for part in parts], "csr")

    def _observe(self, event: Event) -> None:
        if not isinstance(event, PassDone):
            return
        if self.pass_seconds:
            self.pass_seconds.append(event.seconds)
        else:  # The first pass also pays for finding the first topics.
            self.pass_seconds.append(time.perf_counter() - self._began)
