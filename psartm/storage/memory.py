"""Checkpoints that stay in memory, for a training that has no run folder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psartm.tables.table import Table

Pieces = Mapping[tuple[str, int], Table]


@dataclass(frozen=True)
class MemoryCheckpoint:
    number: int
    progress: dict[str, Any]
    pieces: Pieces

    @property
    def arrays(self) -> set[str]:
        return {name for name, _ in self.pieces}

    def blocks(self, array: str) -> list[int]:
        return [block for name, block in self.pieces if name == array]

    def read(self, array: str, blocks: Iterable[int]) -> Iterator[Table]:
        return (self.pieces[array, block] for block in blocks)


class MemoryStore:
    def __init__(self) -> None:
        self.newest: MemoryCheckpoint | None = None

    def write(self, number: int, server: int, pieces: Pieces) -> Pieces:
        return pieces

    def commit(self, number: int, receipts: Sequence[Pieces], progress: dict[str, Any]) -> None:
        pieces = {key: rows for receipt in receipts for key, rows in receipt.items()}
        self.newest = MemoryCheckpoint(number, progress, pieces)

    def abandon(self, number: int) -> None:
        """Only receipts hold what was written, so there is nothing to free."""
