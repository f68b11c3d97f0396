"""What the roles need of a model family, a corpus and a place for checkpoints."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from psartm.tables.cache import Rows
from psartm.tables.layout import Layout, Shard
from psartm.tables.table import Table
from psartm.tables.update import Blend, Pace, Rounds, Summary, Update, Version

Scores = dict[str, Any]  # What JSON can hold.


class Batch(Protocol):
    state: Table | None  # If the family has states: the old one, which its batch step replaces.

    @property
    def rows(self) -> np.ndarray:
        """The rows of the table that the batch reads and adds to."""


class Family(Protocol):
    """A kind of model. Every rank builds an equal one, and none of its methods changes it."""

    layout: Layout
    width: int
    pace: Pace
    has_states: bool
    batch_masses: Sequence[float]  # How much data each batch holds.
    n_test_batches: int  # They are numbered after the others, and only scored.

    @property
    def steady_from(self) -> int:
        """On the scheduler: the first pass from which the objective no longer changes."""

    def directive(self, pass_number: int, summary: Summary, history: Sequence[Scores]) -> Any:
        """On the scheduler: what `batch_step` needs to know of the pass, and of its version."""

    def batch(self, index: int) -> Batch:
        """On a worker: read a batch."""

    def accumulator(self) -> Any:
        """On a worker: empty sums, with the methods of `tables.sums.Accumulator`."""

    def batch_step(self, batch: Any, table: Rows, sums: Any, directive: Any) -> Mapping[str, float]:
        """On a worker: add the batch's counts to the sums, and return score parts that add up."""

    def start(self, shard: Shard) -> Update:
        """On a server: make version 0."""

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        """On a server: make the next version from a window's sums. Raise if that is hopeless."""

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        """On a server: the scores of the version that a pass ends with."""

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        """On the scheduler: the scores of a pass. Its "loss" decides when training ends."""


class Checkpoint(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def progress(self) -> dict[str, Any]: ...

    @property
    def arrays(self) -> Collection[str]: ...

    def blocks(self, array: str) -> list[int]:
        """Those that it has. Of states, they are batches."""

    def read(self, array: str, blocks: Iterable[int]) -> Iterator[Table]: ...


class CheckpointStore(Protocol):
    def write(self, number: int, server: int, pieces: Mapping[tuple[str, int], Table]) -> Any:
        """Save one server's blocks, and return a receipt for them."""

    def commit(self, number: int, receipts: Sequence[Any], progress: dict[str, Any]) -> None:
        """Make the checkpoint exist."""

    def abandon(self, number: int) -> None:
        """Free what was written for a checkpoint that will not be committed."""
