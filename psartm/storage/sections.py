"""Large arrays of an HDF5 file, which many tasks write together, and a reader reads in part.

HDF5's own checksums need chunks, which only one process can write. So each *section* is a
contiguous dataset, and `checksums/NAME` has a CRC-32 of each of its blocks.
"""

import os
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import h5py
import numpy as np

from psartm.storage import hdf5
from psartm.util.atomic import errors_naming
from psartm.util.runner import Runner
from psartm.util.splicing import Piece, saved_piece, splice

BLOCK_BYTES = 2**13  # A block is the most rows that fit into so many bytes.
TASK_BLOCKS = 2**10
MOST_READ = 2**30  # The system cuts a much longer read short.
CHECKSUM = np.dtype("<u4")

Pieces = Mapping[str, Piece]  # Some rows for each of some sections, by the sections' names.


class _Blocks(NamedTuple):
    """Consecutive blocks of a section. The last one may be short."""

    offset: int
    size: int
    block_size: int


def saved_arrays(folder: Path, arrays: Mapping[str, np.ndarray]) -> dict[str, Piece]:
    """Write the arrays into one new file of a scratch folder."""
    path = saved_piece(folder, map(np.ascontiguousarray, arrays.values())).path
    pieces = {}
    offset = 0
    for name, array in arrays.items():
        pieces[name] = Piece(path, offset, array.nbytes)
        offset += array.nbytes
    return pieces


def write_sections(
    stream: BinaryIO,
    file_format: hdf5.FileFormat,
    attributes: Mapping[str, str],
    rows: Mapping[str, np.dtype],
    contents: Sequence[Pieces],
    runner: Runner,
) -> None:
    """Write a file. `rows` has the type of each section's rows, whose bytes are in `contents`."""
    pieces = {name: [own[name] for own in contents if name in own] for name in rows}
    blocks = {}
    checksum_offsets = {}
    with file_format.create(stream) as file:
        for name, value in attributes.items():
            file.set_attribute(name, value)
        for name, row in rows.items():
            size = sum(piece.size for piece in pieces[name])
            offset = file.reserve(name, (size // row.itemsize, *row.shape), row.base)
            block_size = _rows_in_block(row.itemsize) * row.itemsize
            blocks[name] = _Blocks(offset, size, block_size)
        for name, own in blocks.items():
            n_blocks = -(-own.size // own.block_size)
            checksum_offsets[name] = file.reserve(f"checksums/{name}", (n_blocks,), CHECKSUM)
    for name, own in blocks.items():
        stream.seek(own.offset)
        splice(pieces[name], stream, runner)
    tasks = [(name, run) for name, own in blocks.items() for run in _runs_of(own)]
    check = partial(_checksums, Path(stream.name).absolute())
    found = runner.map(check, [run for _, run in tasks], "Checking")
    checksums: dict[str, list[np.ndarray]] = {name: [] for name in rows}
    for (name, _), values in zip(tasks, found, strict=True):
        checksums[name].append(values)
    for name, offset in checksum_offsets.items():
        stream.seek(offset)
        stream.writelines(values.data for values in checksums[name])


class Section:
    """Reading some rows checks the blocks that hold them.

    It reads the file itself, since a call of HDF5 takes longer than most of these reads.
    """

    def __init__(self, file: h5py.File, name: str, row: np.dtype) -> None:
        self._file = file  # It owns the descriptor.
        self._descriptor = file.id.get_vfd_handle()
        self._name = name
        self._row = row
        self._n_rows = len(file[name])
        self._offset = file[name].id.get_offset() or 0
        self._checksums = file[f"checksums/{name}"][:]
        self._step = _rows_in_block(row.itemsize)
        if self._offset + self._n_rows * row.itemsize > os.fstat(self._descriptor).st_size:
            raise ValueError(f"{name} has been cut short")

    def __len__(self) -> int:
        return self._n_rows

    def all(self) -> np.ndarray:
        return self.between(0, len(self))

    def row(self, number: int) -> np.ndarray:
        return self.between(number, number + 1)[0]

    def between(self, start: int, stop: int) -> np.ndarray:
        step = self._step
        blocks = range(start // step, -(-stop // step))
        first = blocks.start * step
        rows = np.empty(max(min(blocks.stop * step, len(self)) - first, 0), self._row)
        content = rows.reshape(-1).view(np.uint8)
        offset = self._offset + first * self._row.itemsize
        for done in range(0, len(content), MOST_READ):
            os.preadv(self._descriptor, [content[done : done + MOST_READ].data], offset + done)
        found = [zlib.crc32(rows[at : at + step].data) for at in range(0, len(rows), step)]
        if stop > len(self) or found != self._checksums[blocks.start : blocks.stop].tolist():
            raise ValueError(f"a part of {self._name} is not as it was written")
        return rows[start - first : stop - first]


def _rows_in_block(row_size: int) -> int:
    return max(BLOCK_BYTES // row_size, 1)


def _runs_of(blocks: _Blocks) -> list[_Blocks]:
    step = TASK_BLOCKS * blocks.block_size
    return [
        blocks._replace(offset=blocks.offset + done, size=min(step, blocks.size - done))
        for done in range(0, blocks.size, step)
    ]


def _checksums(path: Path, blocks: _Blocks) -> np.ndarray:
    step = blocks.block_size
    with errors_naming(path), path.open("rb") as file:
        file.seek(blocks.offset)
        sizes = (min(step, blocks.size - done) for done in range(0, blocks.size, step))
        return np.array([zlib.crc32(file.read(size)) for size in sizes], CHECKSUM)
