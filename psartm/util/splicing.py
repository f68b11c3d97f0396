"""Joining pieces of files into one file, with the copying spread over all ranks."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from psartm.util.atomic import errors_naming
from psartm.util.runner import Runner

# Each task fills whole blocks of the target. On NFS, two hosts that write into one page can undo
# each other's work, and on Lustre they fight over its lock.
BLOCK_BYTES = 2**20
MOST_BLOCKS = 256  # In one task.


class Piece(NamedTuple):
    """Some bytes of a file that all ranks can see."""

    path: Path
    offset: int
    size: int


class _Extent(NamedTuple):
    """What one task writes."""

    offset: int
    pieces: list[Piece]


def write_in_order(
    target: BinaryIO,
    produce: Callable[[Any], Sequence[bytes]],
    items: Iterable[Any],
    runner: Runner,
) -> None:
    """Append the bytes that a step makes of each item. None of them pass through rank 0."""
    if not runner.has_ranks:
        for contents in runner.map(produce, items, "Writing"):
            target.writelines(contents)
        return
    with runner.scratch(Path(target.name).parent) as folder:
        pieces = runner.map(lambda item: saved_piece(folder, produce(item)), items, "Writing")
        splice(list(pieces), target, runner)


def saved_piece(folder: Path, contents: Iterable[Any]) -> Piece:
    """Write some bytes or arrays end to end into a new file of a scratch folder."""
    path = folder / secrets.token_hex(12)
    with errors_naming(folder.parent, instead_of=path), path.open("xb") as file:
        file.writelines(contents)
        return Piece(path, 0, file.tell())


def splice(pieces: Sequence[Piece], target: BinaryIO, runner: Runner) -> None:
    """Write the pieces end to end at the target's position, and move that to their end."""
    start = target.tell()
    size = sum(piece.size for piece in pieces)
    if target.seek(0, os.SEEK_END) < start + size:
        target.truncate(start + size)
    target.flush()
    n_blocks = min(size // BLOCK_BYTES // (4 * runner.size) + 1, MOST_BLOCKS)
    extents = list(_extents(pieces, start, n_blocks * BLOCK_BYTES))
    fill = partial(_fill, Path(target.name).absolute(), runner.has_ranks)
    for _ in runner.map(fill, extents, "Writing"):
        pass
    target.seek(start + size)


def _extents(pieces: Sequence[Piece], start: int, length: int) -> Iterator[_Extent]:
    """Cut the pieces wherever the target's offset is a multiple of `length`."""
    extent = _Extent(start, [])
    position = start
    for piece in pieces:
        done = 0
        while done < piece.size:
            size = min(piece.size - done, length - position % length)
            extent.pieces.append(Piece(piece.path, piece.offset + done, size))
            done += size
            position += size
            if position % length == 0:
                yield extent
                extent = _Extent(position, [])
    if extent.pieces:
        yield extent


def _fill(path: Path, must_sync: bool, extent: _Extent) -> None:
    """Syncing the target on rank 0 would not reach what another host still holds in memory."""
    with errors_naming(path), path.open("r+b") as target:
        target.seek(extent.offset)
        for piece in extent.pieces:
            with piece.path.open("rb") as source:
                source.seek(piece.offset)
                for done in range(0, piece.size, BLOCK_BYTES):
                    wanted = min(piece.size - done, BLOCK_BYTES)
                    if target.write(source.read(wanted)) < wanted:
                        raise OSError(f"{piece.path} has been cut short")
        if must_sync:
            target.flush()
            os.fsync(target.fileno())
