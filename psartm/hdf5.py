"""What the corpus file and the model file share: a kind, a version and checksummed contents."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from psartm.errors import InputError

CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class FileFormat:
    kind: str
    version: int
    made_by: str

    def create(self, stream: BinaryIO) -> h5py.File:
        # From the 1.10 layout on, HDF5 checksums its own indexes too.
        file = h5py.File(stream, "w", libver=("v110", "v110"))
        file.attrs["format"] = np.bytes_(f"psartm {self.kind}")
        file.attrs["version"] = self.version
        return file

    def open(self, source: Path) -> h5py.File:
        """Open for reading without file locks, which Lustre and NFS often lack."""
        if not source.exists():
            raise InputError(f"{source} does not exist.")
        if not h5py.is_hdf5(source):
            raise self._foreign(source)
        with damage_reported(source):
            file = h5py.File(source, "r", locking=False)
            kind, version = file.attrs.get("format"), file.attrs.get("version")
        if kind != f"psartm {self.kind}".encode():
            raise self._foreign(source)
        if version > self.version:
            raise InputError(
                f"{source} has {self.kind} format {version}, and this psartm reads up to "
                f"{self.version}. Upgrade psartm."
            )
        return file

    def check_replaceable(self, path: Path) -> None:
        if path.exists():
            try:
                self.open(path).close()
            except InputError:
                raise InputError(f"{path} holds other data. Choose another name.") from None

    def _foreign(self, source: object) -> InputError:
        return InputError(f"{source} is not a psartm {self.kind}. {self.made_by} makes one.")


@contextmanager
def damage_reported(source: object) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(f"{source} is damaged or cannot be read: {error}") from error


def append(group: h5py.Group, name: str, values: np.ndarray) -> None:
    """Add rows to a checksummed dataset, which the first call creates."""
    if name not in group:
        row = values.shape[1:]
        rows_per_chunk = max(1, CHUNK_BYTES // (values.itemsize * int(np.prod(row))))
        group.create_dataset(
            name,
            (0, *row),
            values.dtype,
            maxshape=(None, *row),
            chunks=(rows_per_chunk, *row),
            fletcher32=True,
        )
    dataset = group[name]
    start = len(dataset)
    dataset.resize(start + len(values), axis=0)
    dataset[start:] = values


def to_json(value: object) -> np.ndarray:
    """Text is stored as JSON bytes, because HDF5 cannot checksum strings of varying length."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_json(stored: np.ndarray) -> Any:
    return json.loads(stored.tobytes())


def read_all(group: h5py.Group) -> dict[str, np.ndarray]:
    """Not by `items`, which gives None for a damaged member."""
    return {name: group[name][:] for name in list(group)}
