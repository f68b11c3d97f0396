"""Training in this process, with no run folder."""

import warnings
from collections.abc import Callable
from itertools import chain

from psartm.config import Config
from psartm.corpus.file import Corpus
from psartm.errors import PsartmError, PsartmWarning
from psartm.protocol.effects import Event
from psartm.protocol.seams import Checkpoint
from psartm.protocol.stopping import NOT_CONVERGED
from psartm.runtime.node import Node
from psartm.runtime.placement import Place
from psartm.storage.memory import MemoryStore
from psartm.storage.model_file import Model
from psartm.tables.table import joined
from psartm.training import memory
from psartm.training.cast import Cast
from psartm.training.corpora import arranged


def fit(
    corpus: Corpus,
    config: Config,
    observe: Callable[[Event], None] = lambda _: None,
    is_enough: Callable[[], bool] = lambda: False,
) -> Model:
    with arranged(corpus, config) as own:
        return _fit(Cast(own, config, is_enough), observe)


def _fit(cast: Cast, observe: Callable[[Event], None]) -> Model:
    config, store = cast.config, MemoryStore()
    _warn(*cast.check())
    memory.estimate(cast, [Place.here()])
    threads = config.cluster.threads or Place.here().usable
    finish = Node(cast.local_roles(threads, store, None), threads, observe).run()
    if finish.kind != "complete" or store.newest is None:
        raise PsartmError(f"Training stopped: {finish.reason}.")
    if finish.reason == NOT_CONVERGED:
        _warn(f"Training has {NOT_CONVERGED}.")
    return model_in(cast, store.newest)


def model_in(cast: Cast, checkpoint: Checkpoint) -> Model:
    head, phi, faults = cast.model(checkpoint)
    _warn(*faults)
    first = next(phi)
    return Model(**vars(head), phi=joined(chain([first], phi), len(head.vocabulary), first))


def _warn(*messages: str) -> None:
    for message in messages:
        warnings.warn(message, PsartmWarning, stacklevel=4)
