"""The arrays in a user's HDF5 file. They can be sent to any process, which reads its own slices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from psartm.storage.hdf5.file_format import opened
from psartm.util.errors import InputError


@contextmanager
def open_file(path: Path) -> Iterator[h5py.File]:
    try:
        with opened(path) as file:
            yield file
    except (OSError, KeyError, RuntimeError, TypeError) as error:
        cause = str(error.args[-1] if error.args else error)
        if "plugin" in cause or "filter" in cause:
            cause += ". If it is compressed with neither gzip nor lzf, write it again with gzip"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def text_of(value: Any) -> str:
    """The value of an attribute, which some programs write as bytes or in an array of one."""
    value = np.ravel(value)[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


@dataclass(frozen=True)
class Hdf5Array:
    path: Path
    name: str
    shape: tuple[int, ...]
    file_size: int  # It shows whether another host sees the same file.

    @classmethod
    def of(cls, dataset: h5py.Dataset) -> Self:
        if not isinstance(dataset, h5py.Dataset) or not dataset.shape:
            raise ValueError(f"{dataset.name} is no array")
        path = Path(dataset.file.filename).absolute()
        return cls(path, dataset.name, dataset.shape, path.stat().st_size)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        with open_file(self.path) as file:
            if self.path.stat().st_size != self.file_size:
                raise InputError(f"{self.path} has changed, or is not the same file on all hosts.")
            dataset = file[self.name]
            if h5py.check_string_dtype(dataset.dtype):
                dataset = dataset.asstr("utf-8", "replace")
            return dataset[index]
