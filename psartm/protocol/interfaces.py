"""What the roles need of the place where checkpoints are kept."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from psartm.tables.table import Table


class Checkpoint(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def progress(self) -> dict[str, Any]: ...

    @property
    def arrays(self) -> Collection[str]: ...

    def blocks(self, array: str) -> list[int]:
        """Those that it has. Of states, they are batches."""

    def read(self, array: str, blocks: Iterable[int]) -> Iterator[Table]: ...


class CheckpointStore(Protocol):
    def write(self, number: int, server: int, pieces: Mapping[tuple[str, int], Table]) -> Any:
        """Save one server's blocks, and return a receipt for them."""

    def commit(self, number: int, receipts: Sequence[Any], progress: dict[str, Any]) -> None:
        """Make the checkpoint exist."""

    def abandon(self, number: int) -> None:
        """Free what was written for a checkpoint that will not be committed."""
