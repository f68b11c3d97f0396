"""The claim, which allows only one running job in each run folder.

The claim is a file that its holder touches regularly, because cluster file systems often have no
locks. If the holder has died on this host, another job may take the claim at once. Otherwise that
job must wait until the claim expires.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLease, Timeout

from psartm.util.atomic import check_writable, errors_naming
from psartm.util.errors import InputError, PsartmError
from psartm.util.messages import warn

TOUCH_SECONDS, EXPIRY_SECONDS = 1, 30
QUIET_SECONDS = 3  # The user is told of a longer wait. A running holder touches the file sooner.
CLOCK_SKEW_SECONDS = 60


class ClaimLostError(PsartmError):
    """This job may no longer write in the run folder."""


class Claim:
    """A job's sole right to write in a run folder."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lease = SoftFileLease(
            path,
            lease_duration=EXPIRY_SECONDS,
            heartbeat_interval=TOUCH_SECONDS,
            thread_local=False,
        )

    @contextmanager
    def held(self) -> Iterator[None]:
        with errors_naming(self._path):
            self._acquire()
        try:
            yield
        finally:
            with suppress(OSError):  # A claim that stays behind expires.
                self._lease.release()

    def check(self) -> None:
        if self._lease.compromise:
            raise ClaimLostError(f"{self._path.parent} was removed, or another job has taken it.")

    def is_fresh(self) -> bool:
        """Whether a job has touched the claim recently. This method neither waits nor writes."""
        return time.time() - (self._touched() or 0) < EXPIRY_SECONDS + CLOCK_SKEW_SECONDS

    def _acquire(self) -> None:
        folder, first_seen = self._path.parent, self._touched()
        began, has_warned = time.monotonic(), False
        while (waited := time.monotonic() - began) < 2 * EXPIRY_SECONDS:
            with suppress(Timeout):
                self._lease.acquire(timeout=TOUCH_SECONDS / 4)
                return
            if self._touched() not in (first_seen, None) and (owner := self._lease.owner):
                raise InputError(
                    f"{folder} is in use by process {owner.pid} on {owner.hostname}. "
                    "Stop that job, or choose another folder."
                )
            check_writable(folder)  # On a full disk, taking over a claim fails silently.
            if waited > QUIET_SECONDS and not has_warned:
                warn(f"Waiting up to {EXPIRY_SECONDS} s for an earlier job's claim on {folder}.")
                has_warned = True
        raise PsartmError(f"Cannot take over {self._path}. If no job is running, delete that file.")

    def _touched(self) -> float | None:
        try:
            with self._path.open() as file:  # On NFS, only opening a file refreshes its times.
                return os.fstat(file.fileno()).st_mtime
        except FileNotFoundError:
            return None
