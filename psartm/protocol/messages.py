"""Everything that roles and runtimes say to each other."""

from dataclasses import dataclass

import numpy as np

from psartm.models.interface import Scores
from psartm.tables.layout import Parts
from psartm.tables.sums import Delta
from psartm.tables.table import Table
from psartm.tables.update import Blend, Summary

# From the runtime.


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Tick:
    """Time has passed."""

    computing: bool = False  # Whether this process's tasks have used the CPU meanwhile.


@dataclass(frozen=True)
class Interrupt:
    """Stop at a checkpoint."""

    reason: str


@dataclass(frozen=True)
class Lost:
    """The worker's process is dead."""

    worker: int


# Between the scheduler and a worker. A bundle is the batches of one window that one worker adds
# together and pushes as one delta.


@dataclass(frozen=True)
class WorkerAlive:
    """Sent first, and then at intervals."""

    worker: int
    threads: int
    idle: bool
    computing: bool  # Since the last one. It tells a long batch from a stuck thread.


@dataclass(frozen=True)
class SchedulerAlive:
    """The answer to a worker's or a server's sign of life."""


@dataclass(frozen=True)
class Lease:
    bundle: int
    batch: int
    window: int
    reads: int  # The version of the table to compute on. Every server already has it.
    directive: object
    share: float  # How many batches of this window the worker can expect.


@dataclass(frozen=True)
class Full:
    """The bundle takes all the memory that it should: seal it."""

    bundle: int


@dataclass(frozen=True)
class Seal:
    """The bundle gets no more batches: push it when they are done."""

    bundle: int


@dataclass(frozen=True)
class Done:
    worker: int
    bundle: int
    batch: int
    scores: dict[str, int]


@dataclass(frozen=True)
class Retire:
    """The window is closed: drop what is left of it."""

    window: int
    keep_from: int  # The oldest version that a later window reads.


# Between a worker and a server.


@dataclass(frozen=True)
class Pull:
    worker: int
    cache: int
    version: int
    places: np.ndarray | None  # In the shard. None: all of it.


@dataclass(frozen=True)
class Rows:
    server: int
    cache: int
    table: Table


@dataclass(frozen=True)
class Fetch:
    """Ask for a batch's state, as it is before this window."""

    worker: int
    bundle: int
    batch: int
    window: int


@dataclass(frozen=True)
class State:
    bundle: int
    batch: int
    state: Table | None  # None before its first pass.


@dataclass(frozen=True)
class Push:
    """Goes to every server, even with no rows for it."""

    bundle: int
    delta: Delta | None
    states: dict[int, Table]  # By batch, the new ones that this server keeps.


# Between the scheduler and a server.


@dataclass(frozen=True)
class ServerAlive:
    server: int


@dataclass(frozen=True)
class Staged:
    """The server holds the bundle's delta, and has not added it."""

    server: int
    bundle: int


@dataclass(frozen=True)
class Commit:
    bundle: int
    window: int


@dataclass(frozen=True)
class Discard:
    bundle: int


@dataclass(frozen=True)
class Advance:
    """Turn the window's sums into the next version."""

    window: int
    version: int
    blend: Blend | None  # None: the window was only scored, and the table stays as it is.
    pass_number: int
    ends_pass: bool
    summary: Summary  # Of the version before.
    keep_from: int


@dataclass(frozen=True)
class Subtotals:
    server: int
    parts: Parts


@dataclass(frozen=True)
class Totals:
    totals: np.ndarray


@dataclass(frozen=True)
class Published:
    """The server answers pulls for its newest version. Only server 0 describes it, if it is new."""

    server: int
    summary: Summary | None = None
    scores: Scores | None = None


@dataclass(frozen=True)
class Snapshot:
    """Save the state as it is when this arrives."""

    checkpoint: int


@dataclass(frozen=True)
class Saved:
    server: int
    receipt: object  # What the store returned, or the OSError that it raised.


# Between two servers.


@dataclass(frozen=True)
class Parcel:
    server: int
    content: object
