"""Marking an HDF5 file with its kind and version, and refusing a wrong or damaged file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import h5py

from psartm.storage.hdf5.writer import Writer
from psartm.util.errors import DamageError, InputError, NewerFormatError


@dataclass(frozen=True)
class FileFormat:
    """A kind of file, and its newest version. `made_by` is the command that writes one."""

    kind: str
    version: int
    made_by: str
    has_digest: bool = False

    @contextmanager
    def create(self, stream: BinaryIO) -> Iterator[Writer]:
        with Writer(stream, self.has_digest) as writer:
            writer.set_attribute("format", f"psartm {self.kind}")
            writer.set_attribute("version", self.version)
            yield writer

    def open(self, source: Path) -> h5py.File:
        if not source.exists():
            raise InputError(f"{source} does not exist.")
        if not h5py.is_hdf5(source):
            raise self._foreign(source)
        with damage_reported(source):
            file = opened(source)
            try:
                self._check_marks(source, file)
            except BaseException:
                file.close()
                raise
        return file

    def check_replaceable(self, path: Path) -> None:
        if path.exists():
            try:
                self.open(path).close()
            except InputError:
                raise InputError(f"{path} holds other data. Choose another name.") from None

    def _check_marks(self, source: Path, file: h5py.File) -> None:
        if file.attrs.get("format") != f"psartm {self.kind}".encode():
            raise self._foreign(source)
        version = file.attrs["version"]
        if version > self.version:
            raise NewerFormatError(source, self.kind, version, self.version)

    def _foreign(self, source: object) -> InputError:
        return InputError(f"{source} is not a psartm {self.kind}. {self.made_by} makes one.")


@contextmanager
def damage_reported(source: object) -> Iterator[None]:
    """Turn the many kinds of errors from a damaged file into one error that names the file."""
    try:
        yield
    except InputError:
        raise
    except (OSError, LookupError, RuntimeError, ValueError, TypeError) as error:
        if number := getattr(error, "errno", None):  # The system failed, and not the contents.
            raise InputError(f"Cannot read {source}: {os.strerror(number)}.") from error
        raise DamageError(source, error) from error


def opened(source: Path) -> h5py.File:
    """Open the file without locks, because Lustre and NFS often have none."""
    try:
        return h5py.File(source, "r", locking=False)
    except OSError as error:
        if "locking" in str(error):  # This process has it open, and HDF5 wants the same flags.
            return h5py.File(source, "r")
        if "already open for write" in str(error):
            raise InputError(
                f"Another program has {source} open for writing, or did not close it. Close it "
                "there, or run HDF5's `h5clear -s` on it."
            ) from error
        raise
