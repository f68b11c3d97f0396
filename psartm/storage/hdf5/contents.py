"""Reading the datasets of a file, and the digest that proves them to be unchanged.

HDF5's own checksums are not enough. A chunk that never reached the disk reads as zeros, and the
checksum of zeros is zero.
"""

import hashlib
import json
from collections.abc import Collection, Iterator
from typing import Any

import h5py
import numpy as np

BLOCK_BYTES = 2**23  # A large array is written and read in blocks of about this size.


class ContentDigest:
    """A SHA-256 of named arrays. It does not depend on how the arrays are cut into blocks."""

    def __init__(self) -> None:
        self._arrays: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def add(self, name: str, block: np.ndarray) -> None:
        layout = f"{block.dtype.str} {block.shape[1:]}".encode()
        self._arrays.setdefault(name, hashlib.sha256(layout)).update(np.ascontiguousarray(block))

    def hexdigest(self) -> str:
        listed = sorted((name, own.hexdigest()) for name, own in self._arrays.items())
        return hashlib.sha256(json.dumps(listed).encode()).hexdigest()


class Reader:
    """Reads each dataset once, and computes the file's digest while it reads."""

    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self._digest = ContentDigest()

    def array(self, name: str) -> np.ndarray:
        values = self.file[name][:]
        self._digest.add(name, values)
        return values

    def json(self, name: str) -> Any:
        return from_json(self.array(name))

    def group(self, name: str) -> dict[str, np.ndarray]:
        # The group's own `items` would give None for a damaged member.
        return {member: self.array(f"{name}/{member}") for member in list(self.file[name])}

    def blocks(self, name: str) -> Iterator[np.ndarray]:
        """Read a dataset in blocks of rows."""
        dataset = self.file[name]
        for rows in block_slices(dataset):
            values = dataset[rows]
            self._digest.add(name, values)
            yield values

    def check_digest(self, reserved: Collection[str] = ()) -> None:
        """Read whatever has not been read yet. Raise ValueError if the file is not as written.

        The digest leaves out the datasets that were `reserved`.
        """
        names: list[str] = []
        self.file.visit(names.append)
        for name in names:
            is_due = name not in self._digest and name not in reserved
            if is_due and isinstance(self.file[name], h5py.Dataset):
                for _ in self.blocks(name):
                    pass
        if self._digest.hexdigest().encode() != self.file.attrs["digest"]:
            raise ValueError("its contents do not match its digest")


def block_slices(array: Any) -> list[slice]:
    """The slices that cut an array into blocks. An empty array has one block."""
    step = rows_in(BLOCK_BYTES, array)
    return [slice(start, start + step) for start in range(0, len(array) or 1, step)]


def rows_in(n_bytes: int, array: Any) -> int:
    """How many of the array's rows fit into `n_bytes`. The result is at least 1."""
    return max(1, n_bytes // max(1, array.dtype.itemsize * int(np.prod(array.shape[1:]))))


def to_json(value: object) -> np.ndarray:
    """Text is stored as JSON bytes, because HDF5 cannot checksum strings of varying length."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_json(stored: np.ndarray) -> Any:
    return json.loads(stored.tobytes())
