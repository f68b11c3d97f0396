"""psartm in one process: reading, pulling, pushing, scores and the M-step are all on the clock."""

from copy import copy
from typing import Any, Self

import numpy as np
from psartm.protocol.events import PassDone
from psartm.storage.memory import MemoryStore
from psartm.training.in_memory import model_in

from psartm.protocol.effects import Event
from psartm.runtime.node import Node
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.config import Config
from psartm.training.job import Job


class Psartm:
    def __init__(
        self, corpus: Corpus, topics: int, threads: int, settings: dict[str, Any] | None = None
    ) -> None:
        self._corpus, self.threads, self._store = corpus, threads, MemoryStore()
        self.settings = {"model.n_topics": topics, **(settings or {})}
        self.pass_seconds: list[float] = []

    def train(self, steps: int | None) -> float:
        """None trains until converged."""
        done = len(self.pass_seconds)
        config = Config.of({}, self.settings | {"train.passes": steps and done + steps})
        self._job = Job(self._corpus, config)
        roles = self._job.local_roles(self.threads, self._store, self._store.newest)
        Node(roles, self.threads, self._observe).run()
        return sum(self.pass_seconds[done:])

    def model(self) -> Model:
        return model_in(self._job, self._store.newest)

    def fork(self, settings: dict[str, Any]) -> Self:
        """A copy that goes on from here with other settings."""
        other = copy(self)
        other._store, other.pass_seconds = copy(self._store), list(self.pass_seconds)
        other.settings = self.settings | settings
        return other

    def phi(self) -> np.ndarray:
        return (model := self.model()).matrix(model.main_modality)

    def _observe(self, event: Event) -> None:
        if isinstance(event, PassDone):
            self.pass_seconds.append(event.seconds)
