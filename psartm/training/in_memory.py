"""Training in this process, with no run folder."""

from collections.abc import Callable
from itertools import chain

from psartm.protocol.effects import Event
from psartm.protocol.interfaces import Checkpoint
from psartm.protocol.stopping import NOT_CONVERGED
from psartm.runtime.node import Node
from psartm.runtime.placement import Place
from psartm.storage.corpus_file import Corpus
from psartm.storage.memory import MemoryStore
from psartm.storage.model_file import Model
from psartm.tables.table import joined
from psartm.training import memory
from psartm.training.config import Config
from psartm.training.corpora import arranged
from psartm.training.job import Job
from psartm.util.errors import PsartmError
from psartm.util.messages import warn


def fit(
    corpus: Corpus,
    config: Config,
    observe: Callable[[Event], None] = lambda _: None,
    is_enough: Callable[[], bool] = lambda: False,
) -> Model:
    with arranged(corpus, config) as own:
        return _fit(Job(own, config, is_enough), observe)


def _fit(job: Job, observe: Callable[[Event], None]) -> Model:
    config, store = job.config, MemoryStore()
    warn(*job.check())
    memory.estimate(job, [Place.here()])
    threads = config.cluster.threads or Place.here().usable
    finish = Node(job.local_roles(threads, store, None), threads, observe).run()
    if finish.kind != "complete" or store.newest is None:
        raise PsartmError(f"Training stopped: {finish.reason}.")
    if finish.reason == NOT_CONVERGED:
        warn(f"Training has {NOT_CONVERGED}.")
    return model_in(job, store.newest)


def model_in(job: Job, checkpoint: Checkpoint) -> Model:
    head, phi, faults = job.model(checkpoint)
    warn(*faults)
    first = next(phi)
    return Model(**vars(head), phi=joined(chain([first], phi), len(head.vocabulary), first))
