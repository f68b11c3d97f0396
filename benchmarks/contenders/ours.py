"""psartm in one process: reading, pulling, pushing, scores and the M-step are all on the clock."""

from typing import Any

import numpy as np

from psartm.config import Config
from psartm.corpus.file import Corpus
from psartm.protocol.effects import Event
from psartm.protocol.events import PassDone
from psartm.runtime.node import Node
from psartm.storage.memory import MemoryStore
from psartm.training.cast import Cast
from psartm.training.in_memory import model_in


class Psartm:
    def __init__(
        self, corpus: Corpus, topics: int, threads: int, settings: dict[str, Any] | None = None
    ) -> None:
        self._corpus, self._threads, self._store = corpus, threads, MemoryStore()
        self._settings = {"model.n_topics": topics, **(settings or {})}
        self.pass_seconds: list[float] = []

    def train(self, steps: int | None) -> float:
        """None trains until converged."""
        done = len(self.pass_seconds)
        config = Config.of({}, self._settings | {"train.passes": steps and done + steps})
        self._cast = Cast(self._corpus, config)
        roles = self._cast.all_roles([self._threads], self._store, self._store.newest)
        Node(roles, self._threads, self._observe).run()
        return sum(self.pass_seconds[done:])

    def phi(self) -> np.ndarray:
        return model_in(self._cast, self._store.newest).phi.array()

    def _observe(self, event: Event) -> None:
        if isinstance(event, PassDone):
            self.pass_seconds.append(event.seconds)
