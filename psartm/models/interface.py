"""What the engine needs of a model family. The scheduler, servers and workers know only this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from psartm.models.options import Pace
from psartm.tables.cache import Rows
from psartm.tables.layout import Layout, Shard
from psartm.tables.sums import Accumulator
from psartm.tables.table import Table
from psartm.tables.update import Blend, Rounds, Summary, Update, Version

Scores = dict[str, Any]  # The values are those that JSON can hold.


class WorkBatch(Protocol):
    """A batch of documents, as far as a worker looks into it."""

    # If the family has states, the worker puts the old one here, and the batch step replaces it.
    state: Table | None

    @property
    def rows(self) -> np.ndarray:
        """The rows of the table that the batch reads and adds to."""

    @property
    def nbytes(self) -> int:
        """The memory that it takes, if the worker keeps it for the next pass."""


BatchT = TypeVar("BatchT", bound=WorkBatch)
DirectiveT = TypeVar("DirectiveT")
SumsT = TypeVar("SumsT")


class Family(ABC, Generic[BatchT, DirectiveT, SumsT]):
    """The training of one kind of model on one corpus.

    Every rank builds an equal object, and none of its methods changes it. The type parameters are
    its batches, the directive that the scheduler sends with each, and the sums that a step adds to.
    """

    layout: Layout
    width: int  # The number of columns in the table.
    pace = Pace()
    has_states = False  # Whether each batch keeps a state from one pass to the next.
    batch_masses: Sequence[float]  # How much data each batch holds.
    enough_batches: int  # So many batches hold enough data for a good update.
    n_test_batches: int  # Held-out batches are numbered after the others, and are only scored.

    @property
    def steady_from(self) -> int:
        """On the scheduler: the first pass from which the objective no longer changes."""
        return 1

    def warmup_passes(self, history: Sequence[Scores]) -> int:
        """On the scheduler, if the pace `is_watched`: the warm-up's passes, as far as is known."""
        raise NotImplementedError

    @abstractmethod
    def directive(
        self, pass_number: int, summary: Summary, history: Sequence[Scores]
    ) -> DirectiveT:
        """On the scheduler: what `batch_step` must know of the pass and of the table's version."""

    @abstractmethod
    def batch(self, index: int) -> BatchT:
        """On a worker: read a batch."""

    @abstractmethod
    def accumulator(self) -> Accumulator[SumsT]:
        """On a worker: make empty sums."""

    @abstractmethod
    def batch_step(
        self, batch: BatchT, table: Rows, sums: SumsT, directive: DirectiveT
    ) -> Mapping[str, float]:
        """On a worker: add the batch's counts to the sums, and return score parts that add up."""

    @abstractmethod
    def start(self, shard: Shard) -> Update:
        """On a server: make version 0 of the shard."""

    @abstractmethod
    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        """On a server: make the next version from a window's sums. Raise if that is hopeless."""

    def after_test(self, version: Version) -> Version:
        """On a server: the version that follows one on which held-out batches were scored."""
        return version

    @abstractmethod
    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        """On a server: the scores of the version that a pass ends with."""

    @abstractmethod
    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        """On the scheduler: the scores of a pass. Its "loss" decides when training ends."""
