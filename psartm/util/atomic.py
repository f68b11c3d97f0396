"""Files that appear whole or not at all."""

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
    """Give a draft that takes the place of `path`, durably, if the block raises nothing.

    `check` gets the draft once it is on the disk, and may raise to keep it from taking that place.
    """
    draft = temporary_path(path)
    try:
        with errors_naming(path, instead_of=draft):
            with draft.open("xb+") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                if check and hasattr(os, "posix_fadvise"):  # Or it would read the page cache.
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            if check:
                check(draft)
            _publish(draft, path)
    finally:
        remove(draft)


def atomic_move(source: Path, path: Path) -> None:
    """Move a file that is on the disk already, also to another file system."""
    try:
        with errors_naming(path, instead_of=source):
            _publish(source, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with source.open("rb") as original, atomic_file(path) as copy:
            shutil.copyfileobj(original, copy)


def check_writable(folder: Path) -> None:
    """Raise the error that a small write in the folder meets, such as a full disk."""
    probe = temporary_path(folder / "probe")
    try:
        with errors_naming(folder, instead_of=probe):
            probe.write_bytes(bytes(2**14))
    finally:
        remove(probe)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut."""
    with suppress(PermissionError), errors_naming(folder):  # A drop box cannot be opened.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot.
                raise
        finally:
            os.close(descriptor)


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
        if is_new:  # It would stand in the way of the same command.
            remove(path)
        raise
