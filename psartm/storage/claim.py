"""The claim, which allows only one running job in each run folder.

The claim is a file that its holder touches regularly, because cluster file systems often have no
locks. If the holder has died on this host, another job may take the claim at once. Otherwise that
job must wait until the claim expires.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLease, Timeout

from psartm.util.atomic import check_writable, errors_naming
from psartm.util.errors import InputError, PsartmError
from psartm.util.messages import warn

TOUCH_SECONDS = 1
EXPIRY_SECONDS = 30
QUIET_SECONDS = 3  # The user is told of a longer wait. A running holder touches the file sooner.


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
        """Whether a job has touched the claim recently. This method never writes.

        The file server's clock may be behind, so a claim that looks old is watched for a moment.
        """
        touched = self._touched()
        if touched is None:
            return False
        return time.time() - touched < EXPIRY_SECONDS or self._changes_from(touched)

    def check_idle(self) -> None:
        """Watch the claim for a moment, and raise an error if some job touches it."""
        touched = self._touched()
        if touched is not None and self._changes_from(touched):
            self._refuse_if_held()

    def evict(self, host: str, pid: int) -> None:
        """Take the claim from a process whose job the caller has ended, so that none waits for it.

        The process may have survived on a host that was cut off. It then needs a moment to notice.
        """
        if host == socket.gethostname():  # A dead process's claim on this host is free anyway.
            return
        with suppress(OSError):
            # In a container, the claim names the namespace of the process after a question mark.
            owner = self._lease.owner
            if owner and (owner.hostname.partition("?")[0], owner.pid) == (host, pid):
                self._lease.force_break()
                time.sleep(QUIET_SECONDS)

    def _acquire(self) -> None:
        folder = self._path.parent
        first_seen = self._touched()
        began = time.monotonic()
        has_warned = False
        while (waited := time.monotonic() - began) < 2 * EXPIRY_SECONDS:
            with suppress(Timeout):
                self._lease.acquire(timeout=TOUCH_SECONDS / 4)
                return
            if self._touched() not in (first_seen, None):
                self._refuse_if_held()
            check_writable(folder)  # On a full disk, taking over a claim fails silently.
            if waited > QUIET_SECONDS and not has_warned:
                warn(f"Waiting up to {EXPIRY_SECONDS} s for an earlier job's claim on {folder}.")
                has_warned = True
        raise PsartmError(f"Cannot take over {self._path}. If no job is running, delete that file.")

    def _refuse_if_held(self) -> None:
        if owner := self._lease.owner:
            raise InputError(
                f"{self._path.parent} is in use by process {owner.pid} on {owner.hostname}. "
                "Stop that job, or choose another folder."
            )

    def _changes_from(self, touched: float) -> bool:
        deadline = time.monotonic() + QUIET_SECONDS
        while time.monotonic() < deadline and self._touched() == touched:
            time.sleep(TOUCH_SECONDS / 10)
        return self._touched() != touched

    def _touched(self) -> float | None:
        try:
            with self._path.open() as file:  # On NFS, only opening a file refreshes its times.
                return os.fstat(file.fileno()).st_mtime
        except FileNotFoundError:
            return None
