"""Writing HDF5 files so that a failed write raises one ordinary error.

HDF5 cannot recover from a failed write: it may crash, or close the file silently. So here HDF5
never writes to the disk. It writes to pages in memory, and we save those between its calls.
"""

import io
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Self

import h5py
import numpy as np

from psartm.storage.hdf5.contents import ContentDigest, block_slices, rows_in, to_json
from psartm.util.atomic import errors_naming

CHUNK_BYTES = 2**16
PAGE_BYTES = 2**18
MOST_PAGES = 32


class Writer:
    """A new HDF5 file of checksummed datasets, which grow by rows."""

    def __init__(self, stream: BinaryIO, with_digest: bool) -> None:
        self._pages = _HeldPages(stream)
        self._digest = ContentDigest() if with_digest else None
        self._datasets: dict[str, h5py.Dataset] = {}
        with _signals_deferred():
            # From the 1.10 layout on, HDF5 checksums its own indexes too.
            self._file = h5py.File(self._pages, "w", libver=("v110", "v110"), rdcc_nbytes=2**18)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with _signals_deferred():
            if self._digest:
                self.set_attribute("digest", self._digest.hexdigest())
            self._file.close()
        if not failure:
            self._pages.save()

    def set_attribute(self, name: str, value: str | int) -> None:
        with _signals_deferred():
            self._file.attrs[name] = np.bytes_(value) if isinstance(value, str) else value

    def append(self, name: str, values: np.ndarray) -> None:
        """Add rows to a dataset, which the first call creates."""
        for rows in block_slices(values):
            with _signals_deferred():
                dataset = self._dataset(name, values)
                block = np.ascontiguousarray(values[rows], dataset.dtype)
                start = len(dataset)
                dataset.resize(start + len(block), axis=0)
                dataset[start:] = block
            if self._digest:
                self._digest.add(name, block)
            if self._pages.n_held > MOST_PAGES:
                self._pages.save()

    def json(self, name: str, value: object) -> None:
        self.append(name, to_json(value))

    def reserve(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> int:
        """Make room for a contiguous dataset without checksums, and return where it begins.

        Any process may write its bytes there, once this writer has been closed.
        """
        with _signals_deferred():
            settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            settings.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            settings.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
            dataset = self._file.create_dataset(name, shape, dtype, dcpl=settings)
            return dataset.id.get_offset() or 0

    def _dataset(self, name: str, like: np.ndarray) -> h5py.Dataset:
        if name not in self._datasets:
            row = like.shape[1:]
            self._datasets[name] = self._file.create_dataset(
                name,
                (0, *row),
                like.dtype,
                maxshape=(None, *row),
                chunks=(rows_in(CHUNK_BYTES, like), *row),
                fletcher32=True,
            )
        return self._datasets[name]


class _HeldPages(io.RawIOBase):
    """A file whose changes stay in memory until `save` writes them to the real one."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._pages: dict[int, bytearray] = {}
        self._position = self._size = self._saved_size = 0
        self._read_error: OSError | None = None

    @property
    def n_held(self) -> int:
        return len(self._pages)

    def save(self) -> None:
        with errors_naming(Path(self._stream.name)):
            if self._read_error:
                raise self._read_error
            for number, page in sorted(self._pages.items()):
                start = self._stream.seek(number * PAGE_BYTES)
                self._stream.write(memoryview(page)[: max(0, self._size - start)])
            self._stream.truncate(self._size)
        self._pages = {}
        self._saved_size = self._size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        return self._size

    def write(self, content: Any) -> int:
        for held, own in self._overlaps(content):
            held[:] = own
        self._size = max(self._size, self._position)
        return len(content)

    def readinto(self, buffer: Any) -> int:
        for held, own in self._overlaps(buffer):
            own[:] = held
        return len(buffer)

    def _overlaps(self, buffer: Any) -> Iterator[tuple[memoryview, memoryview]]:
        """Advance the position by the buffer's length, and pair the buffer's parts with pages."""
        rest = memoryview(buffer).cast("B")
        while rest:
            number, offset = divmod(self._position, PAGE_BYTES)
            held = memoryview(self._page(number))[offset : offset + len(rest)]
            yield held, rest[: len(held)]
            self._position = self._position + len(held)
            rest = rest[len(held) :]

    def _page(self, number: int) -> bytearray:
        if number not in self._pages:
            page = bytearray(PAGE_BYTES)
            self._pages[number] = page
            if number * PAGE_BYTES < self._saved_size:
                try:
                    self._stream.seek(number * PAGE_BYTES)
                    saved = self._stream.read(PAGE_BYTES)
                    page[: len(saved)] = saved
                except OSError as error:
                    self._read_error = error
        return self._pages[number]


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Delay signal handlers, because HDF5 would take their exceptions for a failed write."""
    if threading.current_thread() is not threading.main_thread():  # Handlers run only there.
        yield
        return
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    arrived: list[int] = []
    handlers = {
        number: signal.signal(number, lambda own, _frame: arrived.append(own))
        for number in numbers
        if callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for own in arrived:
            signal.raise_signal(own)
