"""Temporary files and folders, whose names say which process owns them.

A process removes its own when it ends normally. After a SIGKILL, they are removed by the next
process that makes a temporary file in the same folder.
"""

import os
import re
import secrets
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

SUFFIX = ".partial"
PULSE_PURPOSE = (
    "psartm-pulse"  # Such a file belongs to `psartm launch`, and outlives the job's start.
)
# A process cannot ask whether a process on another host is alive. So a file from another host
# counts as abandoned only when it has not changed for this long.
ABANDONED_SECONDS = 3600

_NAME = re.compile(r"\.(?P<purpose>.*)\.psartm-(?P<host>\w{8})-(?P<pid>\d{1,9})-\w{8}\.partial")


def temporary_path(target: Path) -> Path:
    """An unused name beside the target, for a draft of the target or for a working file."""
    purpose = os.fsdecode(os.fsencode(target.name)[:100])  # A name may have 255 bytes in all.
    sweep(target.parent, purpose)
    owner = f"{_host()}-{os.getpid()}-{secrets.token_hex(4)}"
    return target.with_name(f".{purpose}.psartm-{owner}{SUFFIX}")


@contextmanager
def scratch_folder(parent: Path | None = None, purpose: str = "") -> Iterator[Path]:
    """Make a private folder in `parent`, or else in the system's temporary folder.

    `purpose` is the name of the output that the folder is needed for. Without a purpose, other
    hosts never remove the folder.
    """
    parent = parent or Path(tempfile.gettempdir())
    folder = temporary_path(parent / (purpose or secrets.token_hex(4)))
    try:
        try:
            folder.mkdir(mode=0o700)
        except OSError as error:
            error.filename = str(parent)
            raise
        yield folder
    finally:
        remove(folder)


def is_temporary(name: str) -> bool:
    return name.startswith(".") and name.endswith(SUFFIX)


def sweep(folder: Path, purpose: str = "") -> None:
    """Remove the files of this host's dead processes, and other hosts' old files for `purpose`."""
    with suppress(OSError):
        for path in list(folder.glob(f".*{SUFFIX}")):
            if (name := _NAME.fullmatch(path.name)) is None:
                continue
            if name["host"] == _host():
                is_left = is_gone(int(name["pid"]))
            else:
                is_left = name["purpose"] == purpose and _has_rested(path)
            if is_left:
                remove(path)


def remove(path: Path) -> None:
    """Remove a file or a folder if possible. A failure to tidy up must not hide another error."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def is_gone(pid: int) -> bool:
    """Whether a process of this host has ended."""
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _host() -> str:
    return f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"


def _has_rested(path: Path) -> bool:
    changed = max(own.lstat().st_mtime for own in [path, *path.rglob("*")])
    return time.time() - changed > ABANDONED_SECONDS
