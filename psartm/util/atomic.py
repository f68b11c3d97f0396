"""Writing files so that each appears either complete or not at all."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from psartm.util.scratch import remove, temporary_path


@contextmanager
def atomic_file(path: Path, check: Callable[[Path], None] | None = None) -> Iterator[BinaryIO]:
    """Open a draft file, which replaces `path` durably if the block raises no exception.

    `check` gets the draft once it is on the disk. If `check` raises, `path` is not replaced.
    """
    draft = temporary_path(path)
    try:
        with errors_naming(path, instead_of=draft):
            with draft.open("xb+") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                # Empty the page cache, so that `check` reads what is really on the disk.
                if check and hasattr(os, "posix_fadvise"):
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            if check:
                check(draft)
            _publish(draft, path)
    finally:
        remove(draft)


def atomic_move(source: Path, path: Path) -> None:
    """Move a file that is already on the disk. The target may be on another file system."""
    try:
        with errors_naming(path, instead_of=source):
            _publish(source, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with source.open("rb") as original, atomic_file(path) as copy:
            shutil.copyfileobj(original, copy)


def check_writable(folder: Path) -> None:
    """Try a small write in the folder, so that an error such as a full disk is raised."""
    probe = temporary_path(folder / "probe")
    try:
        with errors_naming(folder, instead_of=probe):
            probe.write_bytes(bytes(2**14))
    finally:
        remove(probe)


def is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK | os.X_OK)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    # A user may be allowed to write in a folder, but not to open it.
    with suppress(PermissionError), errors_naming(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            # Some file systems cannot sync a folder.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def refresh(*folders: Path) -> None:
    """Make the changes of other hosts in these folders visible here.

    NFS remembers for up to a minute that a name was missing, unless its folder is opened again.
    """
    for folder in folders:
        with suppress(OSError):
            os.close(os.open(folder, os.O_RDONLY | os.O_DIRECTORY))


@contextmanager
def errors_naming(path: Path, instead_of: Path | None = None) -> Iterator[None]:
    """Put the path into an OSError that names no file, or only a temporary one."""
    try:
        yield
    except OSError as error:
        if error.filename in (None, str(instead_of)):
            error.filename = str(path)
            del error.filename2
        raise


def _publish(draft: Path, path: Path) -> None:
    is_new = not path.exists()
    draft.replace(path)
    try:
        sync_folder(path.parent)
    except OSError:
        if is_new:  # The file would make a second try of the same command fail.
            remove(path)
        raise
