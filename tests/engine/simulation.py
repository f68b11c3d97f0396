"""Whole trainings in the simulated runtime."""

from typing import NamedTuple

import numpy as np

from psartm.protocol.effects import Finish
from psartm.runtime.simulated import Simulation
from psartm.storage.memory import MemoryStore
from psartm.training.cast import Cast


class Outcome(NamedTuple):
    finish: Finish | None
    store: MemoryStore
    cast: Cast
    simulation: Simulation
    events: list

    @property
    def phi(self):
        return np.concatenate([block.array() for block in self.cast.model(self.store.newest)[1]])

    @property
    def bits(self):
        assert self.finish.kind == "complete"
        return self.phi.tobytes(), self.store.newest.progress["history"]

    def messages(self, kind):
        return [d.message for d in self.simulation.log if d.source and isinstance(d.message, kind)]


def simulate(corpus, config, threads=(1,), seed=0, faults=(), store=None, observe=None):
    """`threads` has an entry per worker. A store that holds a checkpoint is resumed from."""
    cast, store, events = Cast(corpus, config), store or MemoryStore(), []
    roles = cast.all_roles(list(threads), store, store.newest)
    simulation = Simulation(roles, seed, faults, observe or events.append)
    return Outcome(simulation.run(), store, cast, simulation, events)
