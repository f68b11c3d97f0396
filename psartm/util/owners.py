"""Telling whether the process that owns a temporary file is still alive.

A process id would not do on Linux, where containers may share a host name and a folder, and each
number their own processes. So the owner locks one byte of the file's *folder*, which it can do
before the file exists. The kernel keeps such a lock itself, even if NFS or Lustre offer no locks,
and drops it when the process dies. Only processes on the same kernel and the same mount see it.

Where a folder cannot be locked, the process id decides. An owner's `scope` says who can ask.
"""

import fcntl
import os
import secrets
import socket
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_PID_NAMESPACE = Path("/proc/self/ns/pid")
_FLOCK = struct.Struct("hhqqi4x")  # The type, the origin, the start, the length and a process id.


class Owner(NamedTuple):
    """The owner of one temporary file, as the file's name gives it."""

    scope: str
    pid: int
    token: str  # It is random, and is also the number of the locked byte.

    def has_ended(self, folder: Path) -> bool | None:
        """None if that cannot be known here."""
        if self.scope == process_scope():
            return is_gone(self.pid)
        with suppress(OSError):
            if self.scope == _lock_scope(folder):
                return not _is_locked(folder, self.token)
        return None


def new_owner(folder: Path) -> tuple[Owner, int | None]:
    """This process as an owner in `folder`, and any descriptor that holds its lock."""
    token = secrets.token_hex(4)
    with suppress(OSError):
        return Owner(_lock_scope(folder), os.getpid(), token), _lock(folder, token)
    return Owner(process_scope(), os.getpid(), token), None


def process_scope() -> str:
    """A value that is equal for the processes that know each other by their ids."""
    with suppress(OSError):
        return _scope("processes", _BOOT_ID.read_text(), _PID_NAMESPACE.stat().st_ino)
    return _scope()


def is_gone(pid: int) -> bool:
    """Whether a process of this scope has ended."""
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _lock_scope(folder: Path) -> str:
    if not hasattr(fcntl, "F_OFD_SETLK"):
        raise OSError("Only Linux has locks that belong to a descriptor.")
    return _scope("locks", _BOOT_ID.read_text(), folder.stat().st_dev)


def _scope(*facts: object) -> str:
    text = " ".join(map(str, [socket.gethostname(), *facts]))
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def _lock(folder: Path, token: str) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _request(fcntl.F_RDLCK, token))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _is_locked(folder: Path, token: str) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        answer = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _request(fcntl.F_WRLCK, token))
    finally:
        os.close(descriptor)
    return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)


def _request(kind: int, token: str) -> bytes:
    return _FLOCK.pack(kind, os.SEEK_SET, int(token, 16), 1, 0)
