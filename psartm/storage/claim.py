"""One live job per run folder.

The claim is a file that its holder keeps touching, because cluster file systems often have no
locks. It passes on at once if its holder died on this host, and otherwise when the touching stops.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import SoftFileLease, Timeout

from psartm.errors import InputError, PsartmError

TOUCH_SECONDS, EXPIRY_SECONDS = 1, 30
CLOCK_SKEW_SECONDS = 60


class ClaimLostError(PsartmError):
    """The folder is no longer this job's to write in."""


class Claim:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lease = SoftFileLease(
            path,
            lease_duration=EXPIRY_SECONDS,
            heartbeat_interval=TOUCH_SECONDS,
            thread_local=False,
        )

    def __enter__(self) -> Self:
        first_seen = self._touched()
        while True:
            with suppress(Timeout):
                self._lease.acquire(timeout=TOUCH_SECONDS / 4)
                return self
            if self._touched() not in (first_seen, None) and (owner := self._lease.owner):
                raise InputError(
                    f"{self._path.parent} is in use by process {owner.pid} on {owner.hostname}. "
                    "Stop that job, or choose another folder."
                )

    def __exit__(self, *_: object) -> None:
        self._lease.release()

    def check(self) -> None:
        if self._lease.compromise:
            raise ClaimLostError(f"{self._path.parent} was removed, or another job has taken it.")

    def is_fresh(self) -> bool:
        """Whether somebody has touched the claim lately. It neither waits nor writes."""
        return time.time() - (self._touched() or 0) < EXPIRY_SECONDS + CLOCK_SKEW_SECONDS

    def _touched(self) -> float | None:
        try:
            with self._path.open() as file:  # On NFS, only opening a file refreshes its times.
                return os.fstat(file.fileno()).st_mtime
        except FileNotFoundError:
            return None
