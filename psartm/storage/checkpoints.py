"""Storing checkpoints, on disk or in memory.

On disk, each checkpoint is a folder with a file for each server and a manifest. The manifest is
written last, so a folder without one is incomplete.
"""

import hashlib
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import gcd
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psartm.storage.records import RecordFormat
from psartm.tables.table import PACKED_PARTS, Table, restored
from psartm.util.atomic import atomic_file, sync_folder
from psartm.util.errors import DamageError, InputError
from psartm.util.messages import warn

FORMAT = RecordFormat("checkpoint", version=1)
MANIFEST = "manifest.json"
KEPT = 2  # The number of checkpoints that are kept.
# NumPy parses an array's header with `ast`, which can fail in Python 3.11 if two threads use it.
_READING = threading.Lock()


class Receipt(NamedTuple):
    """What a server reports after it has written its file. The manifest is made from these."""

    sha256: str
    widths: dict[str, int]


@dataclass(frozen=True)
class StoredCheckpoint:
    """A complete checkpoint on disk. Its arrays are read on demand."""

    folder: Path
    number: int
    progress: dict[str, Any]
    widths: dict[str, int]  # The number of columns of each array.
    checksums: list[str]  # One for each server's file. Block b is in the file b % len(checksums).

    @property
    def arrays(self) -> list[str]:
        return list(self.widths)

    def blocks(self, array: str, server: int, n_servers: int) -> list[int]:
        """The stored blocks b with b % n_servers == server. Only some files can hold these."""
        found: set[int] = set()
        step = gcd(n_servers, len(self.checksums))
        for writer in range(server % step, len(self.checksums), step):
            with np.load(_file(self.folder, writer)) as archive:
                members = (member.split("/") for member in archive.files)
                found.update(int(block) for name, block, _ in members if name == array)
        return sorted(block for block in found if block % n_servers == server)

    def read(self, array: str, blocks: Iterable[int]) -> Iterator[Table]:
        with ExitStack() as stack:
            archives: dict[int, Any] = {}
            for block in blocks:
                server = block % len(self.checksums)
                if server not in archives:
                    archives[server] = stack.enter_context(np.load(_file(self.folder, server)))
                archive = archives[server]
                prefix = f"{array}/{block}/"
                is_packed = f"{prefix}topics.npy" in archive.zip.NameToInfo
                parts = PACKED_PARTS if is_packed else ["values"]
                with _READING:
                    stored = {part: archive[prefix + part] for part in parts}
                yield restored(stored, self.widths[array])

    def verify(self) -> None:
        for server, checksum in enumerate(self.checksums):
            path = _file(self.folder, server)
            try:
                with path.open("rb") as file:
                    found = _sha256(file)
            except OSError as error:
                raise DamageError(path, error) from error
            if found != checksum:
                raise DamageError(path, "its checksum is wrong")


class CheckpointFolder:
    """The checkpoints of one run. Each server writes its own file, and rank 0 the manifest."""

    def __init__(self, path: Path, check_claim: Callable[[], None] = lambda: None) -> None:
        """`check_claim` raises an error if another job has taken the run folder."""
        self.path = path
        self._check_claim = check_claim

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """Pickle the folder without its claim, because only rank 0 holds the claim."""
        return type(self), (self.path.absolute(),)

    def write(self, number: int, server: int, pieces: Mapping[tuple[str, int], Table]) -> Receipt:
        self._folder(number).mkdir(parents=True, exist_ok=True)
        members: dict[str, Any] = {
            f"{name}/{block}/{part}": array
            for (name, block), rows in pieces.items()
            for part, array in rows.stored().items()
        }
        with atomic_file(_file(self._folder(number), server)) as file:
            np.savez(file, **members)
            return Receipt(_sha256(file), {name: rows.width for (name, _), rows in pieces.items()})

    def commit(self, number: int, receipts: Sequence[Receipt], progress: dict[str, Any]) -> None:
        """Complete a checkpoint by writing its manifest, and remove the old checkpoints."""
        self._check_claim()
        checksums = [receipt.sha256 for receipt in receipts]
        widths = {name: width for receipt in receipts for name, width in receipt.widths.items()}
        manifest = {"widths": widths, "checksums": checksums, "progress": progress}
        FORMAT.write(self._folder(number) / MANIFEST, manifest)
        sync_folder(self.path)
        for old in self._numbers():
            if old <= number - KEPT:
                self.abandon(old)

    def abandon(self, number: int) -> None:
        shutil.rmtree(self._folder(number), ignore_errors=True)

    def open(self, number: int) -> StoredCheckpoint:
        folder = self._folder(number).absolute()  # Other ranks may work in another folder.
        return StoredCheckpoint(folder, number, **FORMAT.read(folder / MANIFEST))

    def committed(self) -> list[int]:
        """The numbers of the checkpoints that have a manifest, the newest first."""
        return [n for n in self._numbers() if (self._folder(n) / MANIFEST).exists()]

    def newest(self) -> StoredCheckpoint | None:
        """The newest checkpoint that is not damaged, or None if none was ever completed."""
        faults: list[DamageError] = []
        for number in self.committed():
            try:
                checkpoint = self.open(number)
                checkpoint.verify()
            except DamageError as fault:
                faults.append(fault)
                continue
            for earlier in faults:
                warn(f"{earlier} The checkpoint before it is used instead.")
            return checkpoint
        if faults:
            causes = " ".join(map(str, faults))
            raise InputError(f"{causes} No checkpoint is whole. To start anew, delete {self.path}.")
        return None

    def drop_after(self, number: int) -> None:
        """Remove all later checkpoints. They are unfinished or damaged, and their numbers recur."""
        for later in self._numbers():
            if later > number:
                self.abandon(later)

    def _numbers(self) -> list[int]:
        names = (folder.name for folder in self.path.glob("*"))
        return sorted((int(name) for name in names if name.isdecimal()), reverse=True)

    def _folder(self, number: int) -> Path:
        return self.path / f"{number:06}"


def _file(folder: Path, server: int) -> Path:
    return folder / f"server-{server}.npz"


def _sha256(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


Pieces = Mapping[tuple[str, int], Table]  # Each key is an array's name and a block's number.


@dataclass(frozen=True)
class MemoryCheckpoint:
    """A checkpoint that exists only in memory."""

    number: int
    progress: dict[str, Any]
    pieces: Pieces

    @property
    def arrays(self) -> set[str]:
        return {name for name, _ in self.pieces}

    def blocks(self, array: str, server: int, n_servers: int) -> list[int]:
        return [b for name, b in self.pieces if name == array and b % n_servers == server]

    def read(self, array: str, blocks: Iterable[int]) -> Iterator[Table]:
        return (self.pieces[array, block] for block in blocks)


class MemoryStore:
    """Keeps the newest checkpoint in memory, for a training that has no run folder."""

    def __init__(self) -> None:
        self.newest: MemoryCheckpoint | None = None

    def last(self) -> MemoryCheckpoint:
        """The checkpoint that a finished training has left."""
        assert self.newest
        return self.newest

    def write(self, number: int, server: int, pieces: Pieces) -> Pieces:
        return pieces

    def commit(self, number: int, receipts: Sequence[Pieces], progress: dict[str, Any]) -> None:
        pieces = {key: rows for receipt in receipts for key, rows in receipt.items()}
        self.newest = MemoryCheckpoint(number, progress, pieces)

    def abandon(self, number: int) -> None:
        """Do nothing. The written blocks are held only by the receipts."""
