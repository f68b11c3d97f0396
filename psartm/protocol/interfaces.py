"""What the roles need of the place where checkpoints are kept."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from psartm.tables.table import Table


class Checkpoint(Protocol):
    """A complete checkpoint: the scheduler's progress, and named arrays in blocks."""

    @property
    def number(self) -> int: ...

    @property
    def progress(self) -> dict[str, Any]: ...

    @property
    def arrays(self) -> Collection[str]: ...

    def blocks(self, array: str, server: int, n_servers: int) -> list[int]:
        """The stored blocks b with b % n_servers == server. A state array has one per batch."""

    def read(self, array: str, blocks: Iterable[int]) -> Iterator[Table]: ...


class CheckpointStore(Protocol):
    """The place that checkpoints are written to: a folder, or memory."""

    def write(self, number: int, server: int, pieces: Mapping[tuple[str, int], Table]) -> Any:
        """Save one server's blocks, and return a receipt for them."""

    def commit(self, number: int, receipts: Sequence[Any], progress: dict[str, Any]) -> None:
        """Complete the checkpoint, atomically. Until then, no resume can find it."""

    def abandon(self, number: int) -> None:
        """Free what was written for a checkpoint that will not be committed."""
