"""Whole trainings in the simulated runtime."""

import warnings
from copy import copy
from itertools import count
from typing import NamedTuple

from psartm import PsartmWarning
from psartm.protocol.effects import Finish
from psartm.protocol.messages import Interrupt
from psartm.runtime.simulated import Kill, Simulation
from psartm.storage.checkpoints import MemoryStore
from psartm.training.job import Job


class Outcome(NamedTuple):
    finish: Finish | None
    store: MemoryStore
    job: Job
    simulation: Simulation
    events: list

    @property
    def phi(self):
        with warnings.catch_warnings(action="ignore", category=PsartmWarning):
            return self.job.model_in(self.store.newest).phi.array()

    @property
    def bits(self):
        assert self.finish.kind == "complete"
        return self.phi.tobytes(), self.store.newest.progress["history"]

    def messages(self, kind):
        return [d.message for d in self.simulation.log if d.source and isinstance(d.message, kind)]


def simulate(corpus, config, threads=(1,), seed=0, faults=(), store=None, observe=None):
    """`threads` has an entry per worker. A store that holds a checkpoint is resumed from."""
    return simulate_job(Job(corpus, config), threads, seed, faults, store, observe)


def simulate_job(job, threads=(1,), seed=0, faults=(), store=None, observe=None):
    store = store or MemoryStore()
    events = []
    roles = job.all_roles(list(threads), store, store.newest)
    simulation = Simulation(roles, seed, faults, observe or events.append)
    return Outcome(simulation.run(), store, job, simulation, events)


def interrupted_and_resumed(corpus, configs):
    """A job for each configuration. All but the last stop inside a pass, after losing a worker."""
    store = MemoryStore()
    for seed, config in enumerate(configs[:-1]):
        for steps in count(40, 15):
            trial = copy(store)
            faults = [(steps - 20, Kill(0)), (steps, Interrupt("a test"))]
            outcome = simulate(corpus, config, (1, 2, 1), seed, faults, trial)
            assert outcome.finish.kind == "requested"
            before, after = (s.newest.progress if s.newest else {} for s in (store, trial))
            if after["score_parts"] and after["version"] > before.get("version", 0):
                store = trial
                break
    return simulate(corpus, configs[-1], (2, 1), store=store)
