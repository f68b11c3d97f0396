"""Taking checkpoints while training goes on.

Servers change only on the scheduler's orders, and get them in order. So a `Snapshot` sent between
two updates finds every server in exactly the state that the scheduler's `Progress` describes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf, sqrt
from typing import Any

from psartm.protocol import messages as m
from psartm.protocol.effects import CheckpointDone, Compute, Effect, Pool, Trouble, to_servers
from psartm.protocol.interfaces import CheckpointStore
from psartm.protocol.ledger import Ledger
from psartm.protocol.options import CheckpointOptions
from psartm.protocol.progress import Progress
from psartm.util.errors import PsartmError, error_message

# A checkpoint waits at most this long for workers to push. Later pushes are not in it.
FLUSH_SECONDS = 20
# Unless the user sets an interval, the first checkpoint comes soon after the first results. Then
# writing takes this share of the time, but the interval stays within these limits.
FIRST_SECONDS = 2
WRITING_SHARE = 0.02
SHORTEST_SECONDS = 2
LONGEST_SECONDS = 900


@dataclass
class _Attempt:
    began: float
    last: bool
    awaited: list[int]  # The snapshot waits for these bundles.
    progress: dict[str, Any] | None = None  # It is set when the snapshot is ordered.
    ordered: float = 0.0
    receipts: dict[int, object] = field(default_factory=dict)


@dataclass(frozen=True)
class _Ended:
    error: OSError | None


class Checkpointer:
    """The part of the scheduler that orders snapshots, and commits them as checkpoints."""

    def __init__(
        self, store: CheckpointStore, newest: int, n_servers: int, options: CheckpointOptions
    ) -> None:
        self._store = store
        self._number = newest + 1
        self._n_servers = n_servers
        self._every_seconds = options.every_seconds
        self._failure_seconds = options.failure_seconds or inf
        self._due = inf if options.every_seconds is None else options.every_seconds
        self._attempt: _Attempt | None = None
        self.last_is_saved = False

    def proceed(
        self, progress: Progress, ledger: Ledger, *, updating: bool, last: bool, now: float
    ) -> Iterator[Effect]:
        """Begin a checkpoint when one is due, and take the snapshot as soon as that is possible."""
        if self._attempt is None and (last or now >= self._due):
            self._attempt = _Attempt(now, last, ledger.awaited())
            yield from ledger.flush(now)
        attempt = self._attempt
        if attempt is None or attempt.progress is not None or updating:
            return
        while attempt.awaited and not ledger.awaits(attempt.awaited[-1]):
            attempt.awaited.pop()
        if attempt.awaited and now < attempt.began + FLUSH_SECONDS:
            return
        attempt.progress = progress.model_dump(mode="json")
        attempt.ordered = now
        yield from ledger.commit()
        yield from to_servers(self._n_servers, m.Snapshot(self._number))

    def handle(self, message: object, now: float) -> Iterator[Effect]:
        if self._due == inf and self._every_seconds is None and isinstance(message, m.Done):
            self._due = now + FIRST_SECONDS
        attempt = self._attempt
        if attempt is None or attempt.progress is None:
            return
        match message:
            case m.Saved(server, receipt):
                attempt.receipts[server] = receipt
                if len(attempt.receipts) == self._n_servers:
                    receipts = [attempt.receipts[server] for server in range(self._n_servers)]
                    yield Compute(Pool.WRITES, partial(self._commit, receipts, attempt.progress))
            case _Ended(error):
                if error is None:
                    self.last_is_saved = attempt.last
                    yield CheckpointDone(self._number, now - attempt.ordered)
                    self._number += 1
                elif attempt.last:
                    raise PsartmError(f"Cannot write the checkpoint. {error_message(error)}")
                else:  # A full disk may have room later, so training goes on.
                    yield Trouble(
                        f"Cannot write a checkpoint, and training goes on. {error_message(error)}"
                    )
                self._due = now + self._interval(now - attempt.ordered, now)
                self._attempt = None

    def _interval(self, writing_seconds: float, now: float) -> float:
        if self._every_seconds is not None:
            return self._every_seconds
        # Young's interval loses the least time to writing and to failures together. A job that
        # outlives the usual time between failures shows that they have become rarer.
        young = sqrt(2 * max(self._failure_seconds, now) * (writing_seconds or inf))
        interval = min(writing_seconds / WRITING_SHARE, young)
        return min(max(interval, SHORTEST_SECONDS), LONGEST_SECONDS)

    def _commit(self, receipts: Sequence[object], progress: dict[str, Any]) -> _Ended:
        try:
            for receipt in receipts:
                if isinstance(receipt, OSError):
                    raise receipt
            self._store.commit(self._number, receipts, progress)
        except OSError as error:
            self._store.abandon(self._number)
            return _Ended(error)
        return _Ended(None)
