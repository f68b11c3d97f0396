"""Temporary files and folders, whose names say which process owns them.

A process removes its own when it ends normally. After a SIGKILL, they are removed by the next
process that makes a temporary file in the same folder.
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from psartm.util.owners import Owner, new_owner

SUFFIX = ".partial"
PULSE_PURPOSE = "psartm-pulse"  # The file through which `psartm launch` watches a job.
# A process cannot ask whether a process on another host is alive. So a file from another host
# counts as abandoned only when it has not changed for this long.
ABANDONED_SECONDS = 3600

_NAME = re.compile(r"\.(.*)\.psartm-(\w{8})-(\d{1,9})-([0-9a-f]{8})\.partial")
_LOCKS: dict[Path, int] = {}  # The descriptor that shows each path of this process to be in use.


class _Temporary(NamedTuple):
    path: Path
    purpose: str
    owner: Owner


def temporary_path(target: Path) -> Path:
    """An unused name beside the target, for its draft or a working file. `remove` it after use."""
    return _new_path(target.parent, target.name)


@contextmanager
def scratch_folder(parent: Path | None = None, purpose: str = "") -> Iterator[Path]:
    """Make a private folder in `parent`, or else in the system's temporary folder.

    `purpose` is the name of the output that the folder is needed for. Without a purpose, other
    hosts remove the folder only together with a draft of the same process.
    """
    parent = parent or Path(tempfile.gettempdir())
    folder = _new_path(parent, purpose)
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
        found = list(_temporaries(folder))
        for own in found:
            has_ended = own.owner.has_ended(folder)
            if has_ended:
                remove(own.path)
            elif has_ended is None and purpose and own.purpose == purpose:
                _remove_if_rested(own, found)


def remove(path: Path) -> None:
    """Remove a file or a folder if possible. A failure to tidy up must not hide another error."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()
    lock = _LOCKS.pop(path, None)
    if lock is not None:
        os.close(lock)


def _new_path(folder: Path, purpose: str) -> Path:
    purpose = os.fsdecode(os.fsencode(purpose)[:100])  # A name may have 255 bytes in all.
    sweep(folder, purpose)
    owner, lock = new_owner(folder)
    path = folder / f".{purpose}.psartm-{owner.scope}-{owner.pid}-{owner.token}{SUFFIX}"
    if lock is not None:
        _LOCKS[path] = lock
    return path


def _temporaries(folder: Path) -> Iterator[_Temporary]:
    for path in folder.glob(f".*{SUFFIX}"):
        if name := _NAME.fullmatch(path.name):
            purpose, scope, pid, token = name.groups()
            yield _Temporary(path, purpose, Owner(scope, int(pid), token))


def _remove_if_rested(draft: _Temporary, others: list[_Temporary]) -> None:
    """A draft may wait for hours while its process works in a scratch folder, so both count."""
    process = draft.owner.scope, draft.owner.pid
    paths = [draft.path]
    paths += (own.path for own in others if not own.purpose and own.owner[:2] == process)
    with suppress(OSError):
        changed = max(own.lstat().st_mtime for path in paths for own in [path, *path.rglob("*")])
        if time.time() - changed > ABANDONED_SECONDS:
            for path in paths:
                remove(path)
