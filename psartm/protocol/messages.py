"""Everything that roles and runtimes say to each other."""

from dataclasses import dataclass

import numpy as np

from psartm.models.interface import Scores
from psartm.protocol.stopwatch import Spent
from psartm.tables.layout import Parts
from psartm.tables.sums import Delta
from psartm.tables.table import Table
from psartm.tables.update import Blend, Summary

# From the runtime.


@dataclass(frozen=True)
class Start:
    """The first message that every role gets."""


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


@dataclass(frozen=True)
class Compiling:
    """Some process has begun to compile a kernel."""


# Between the scheduler and a worker. A bundle is the set of batches of one window that one worker
# sums and pushes as one delta. It gets them in runs.


@dataclass(frozen=True)
class WorkerAlive:
    """A worker's sign of life. It is sent at the start, and then at intervals."""

    worker: int
    threads: int
    idle: bool
    # Whether it used the CPU since its last sign. This tells a long batch from a stuck thread.
    computing: bool
    spent: Spent  # Since its last sign.


@dataclass(frozen=True)
class SchedulerAlive:
    """The answer to a worker's or a server's sign of life."""


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What a worker must know for all batches of a bundle."""

    window: int
    pass_number: int
    is_test: bool
    is_repeatable: bool  # Whether each copy of a batch has the same result. `async` has not.
    reads: int  # The version of the table to compute on. Every server already has it.
    keep_from: int  # The oldest version that any open window reads.
    table_bytes: int
    directive: object
    expected_batches: float  # How many batches of this window the receiver can expect.


@dataclass(frozen=True)
class Lease:
    """Compute this run of batches, and add their counts to this bundle."""

    bundle: int
    batches: list[int]
    brief: Brief | None  # Only a bundle's first lease has one.


@dataclass(frozen=True)
class Full:
    """The worker asks to seal a bundle, because its sums have reached the memory budget."""

    bundle: int


@dataclass(frozen=True)
class Seal:
    """The bundle gets no more batches: push it when they are done."""

    bundle: int


@dataclass(frozen=True)
class Done:
    """The worker has computed a run. Its counts are not pushed yet."""

    worker: int
    bundle: int
    first: int  # The run's first batch.
    n_batches: int
    batch_seconds: float  # What one thread has lately needed for one batch.


@dataclass(frozen=True)
class Pushed:
    """Every server has staged the bundle."""

    bundle: int
    scores: dict[str, int]  # The sums of its batches' score parts.


@dataclass(frozen=True)
class Drop:
    """The window has closed without this bundle, so the worker drops what is left of it."""

    bundle: int


# Between a worker and a server.


@dataclass(frozen=True)
class Pull:
    """Ask for rows of one version. `number` is the worker's own name for this request."""

    worker: int
    number: int
    version: int
    places: np.ndarray | None  # The rows' places in the shard, or None for the whole shard.


@dataclass(frozen=True)
class Pulled:
    """The answer to a `Pull`."""

    number: int
    table: Table


@dataclass(frozen=True)
class Fetch:
    """Ask for the state that a batch has before this window."""

    worker: int
    bundle: int
    batch: int
    window: int


@dataclass(frozen=True)
class State:
    """The answer to a `Fetch`."""

    bundle: int
    batch: int
    state: Table | None  # It is None before the batch's first pass.


@dataclass(frozen=True)
class Push:
    """A bundle's sums for one server. Every server gets one, even if it has none of the rows."""

    worker: int
    bundle: int
    window: int
    delta: Delta | None
    states: dict[int, Table]  # The new states of the batches that this server keeps.


@dataclass(frozen=True)
class Staged:
    """The answer to a `Push`. The server holds the bundle's delta, and has not added it."""

    bundle: int


# Between the scheduler and a server.


@dataclass(frozen=True)
class ServerAlive:
    """A server's sign of life."""

    server: int


@dataclass(frozen=True)
class Commit:
    """Add these staged bundles to the sums of their windows."""

    bundles: tuple[int, ...]


@dataclass(frozen=True)
class Advance:
    """Turn the window's sums into the next version."""

    window: int
    version: int
    blend: Blend | None  # It is None if the window was only scored. The table then stays as it is.
    pass_number: int
    ends_pass: bool
    keep_from: int


@dataclass(frozen=True)
class Subtotals:
    """A server's parts of a total that an update needs."""

    server: int
    parts: Parts


@dataclass(frozen=True)
class Totals:
    """The answer to `Subtotals`: each group's total over all servers."""

    totals: np.ndarray


@dataclass(frozen=True)
class Published:
    """The server's newest version is ready. Only server 0 sends a new summary and scores."""

    server: int
    nbytes: int  # The size of its shard of that version.
    summary: Summary | None = None
    scores: Scores | None = None


@dataclass(frozen=True)
class Snapshot:
    """Save the server's state as it is when this message arrives."""

    checkpoint: int


@dataclass(frozen=True)
class Saved:
    """The answer to a `Snapshot`."""

    server: int
    receipt: object  # What the store returned, or the OSError that it raised.


# Between two servers.


@dataclass(frozen=True)
class Parcel:
    """One server's value for another, in an exchange."""

    server: int
    content: object
